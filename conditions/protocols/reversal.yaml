# One action pays better than the other, and twice in each round they swap with no warning.
blocks: reversal.csv
snacks: [apple, grapes]
liking: no
contrast: now_better vs was_better
text: reversal
phases:
  - instructions: reversal
  - blocks
