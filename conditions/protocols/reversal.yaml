# One action pays better than the other, and part-way through each round they swap with no warning.
blocks: reversal.csv
snacks: [apple, grapes]
liking: no
contrast: better, now_better vs worse, now_worse
text: reversal
phases:
  - instructions: reversal
  - blocks
