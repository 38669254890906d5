# The design that tells the learners apart. It has no ratings.
extends: en

pages:
  discriminate:
    - |
      This vending machine is full of snacks.

      Tilt it with {left}, whenever and as often as you like.
      A tilt may shake a snack loose.
    - |
      Sometimes snacks also fall for free, and the machine can change with no warning.

      Try both tilting and waiting, to find out when tilting is worth it.
      Every snack that falls is yours to keep.
