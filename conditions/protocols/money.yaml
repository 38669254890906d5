# One key and coins: three chances of a coin with a press, by three chances of one without.
blocks: money.csv
actions: 1
snacks: [coin]
liking: no
worth: {coin: 0.05}
lock: no
order: shuffled
rating_min: -100
rating_max: 100
ask: [cause, confidence]
contrast: positive vs negative
text: money
phases:
  - instructions: money
  - quiz: money
  - blocks
