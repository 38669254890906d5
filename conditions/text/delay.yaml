# The delay example. Its words do not give the delays away.
extends: en
machine: popcorn_machine

pages:
  delay:
    - |
      This machine is full of popcorn.

      Tilt it with {left}, whenever and as often as you like.
      A tilt may shake some loose, and some may also fall by itself.
    - |
      The machine may work differently in each round.
      Try both tilting and waiting, to find out how much tilting matters.

      All the popcorn that falls is yours.
    - |
      After each round, you will rate how much tilting caused popcorn to fall.

      To answer, move a marker along the scale with {left} and {right}.

rating_left: How much did tilting cause {snack} to fall?
closing: Thank you! This popcorn is yours.
