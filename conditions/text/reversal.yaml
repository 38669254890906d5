# The reversal example. Its words do not say when, or whether, the machine changes.
extends: en
machine: fruit_machine

pages:
  reversal:
    - |
      This machine is full of fruit.

      Tilt it with {left} and {right}, whenever and as often as you like.
      A tilt may shake some fruit loose.
    - |
      One way of tilting may work better than the other, so keep watching what falls.

      Win as much fruit as you can. It is yours to keep.
    - |
      After each round, you will rate how well each tilt was working by the end.

      To answer, move a marker along the scale with {left} and {right}.

rating_left: |
  By the end, how much did tilting LEFT
  cause {snack} to fall?
rating_right: |
  By the end, how much did tilting RIGHT
  cause {snack} to fall?
closing: Thank you! This fruit is yours.
