# Made to tell the learners apart, in the time that exp1 takes. A short burst of free snacks moves a
# tally for good, a Kalman filter for a while, and a prediction-error learner only briefly. A long
# spell of them then adds little to the tally, and moves the other two at different speeds.
blocks: discriminate.csv
actions: 1
outcomes: 1
liking: no
lock: no
order: shuffled
contrast: earning vs free
text: discriminate
phases:
  - instructions: discriminate
  - blocks
