# The transfer example.
extends: en

pages:
  transfer:
    - |
      This vending machine is full of snacks.

      Tilt it with {left} and {right}, whenever and as often as you like.
      A tilt may shake a snack loose.
    - |
      Each way of tilting releases its own snack.
      Learn which is which.

      Every snack that falls is yours to keep.
  transfer_cues:
    - |
      For a while, the machine cannot be tilted. Just watch.

      Coloured lights will come on, and snacks may fall by themselves.
      Learn which snack goes with which light.
  transfer_test:
    - |
      You can tilt the machine again, but a curtain now hides what falls.

      The lights will come on from time to time.
      Tilt as you like. Whatever falls is still yours.
