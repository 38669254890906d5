# Each action earns its own snack. One snack is then spoilt, and a choice follows in extinction.
blocks: devaluation.csv
snacks: [popcorn, pretzel]
contrast: valued vs devalued
text: devaluation
phases:
  - rating: hunger
  - instructions: devaluation
  - quiz: devaluation
  - blocks: 1-4
  - video: spoilt_{a}
    seconds: 6
    caption: spoilt
  - rating: liking
    seconds: 16
  - instructions: devaluation_test
  - rest: 4
    jitter: 1
  - blocks: 5-6
