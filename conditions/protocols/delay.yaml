# One key and one contingency, with the earned snack 0, 2, 4 or 8 s late.
blocks: delay.csv
actions: 1
snacks: [popcorn]
liking: no
order: balanced
rating_seconds: 10
baseline_seconds: 10
jitter_seconds: 1.5
contrast: 0s vs 8s
text: delay
phases:
  - instructions: delay
  - blocks: 1-4
  - blocks: 5-8
