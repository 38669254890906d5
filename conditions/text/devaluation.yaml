# The devaluation example.
extends: en
machine: cinema_machine

pages:
  devaluation:
    - |
      This vending machine holds popcorn and pretzels.

      Tilt it with {left} and {right}, whenever and as often as you like.
      It may take several tilts to shake a snack loose.
    - |
      Each way of tilting releases its own snack.
      Learn which is which.

      Every snack that falls is yours to keep.
  devaluation_test:
    - |
      The machine works as before, but a curtain now hides what falls.

      Tilt it as you like, to get the snacks that you want.
      Whatever falls is still yours.

quizzes:
  devaluation:
    - question: What do the two ways of tilting release?
      right: Each releases its own snack
      wrong: Both release the same snack
    - question: Does every tilt release a snack?
      right: No, it may take several
      wrong: Yes, every one does

# Each goes under a picture or a video.
captions:
  spoilt: This is what has happened to one snack in the machine.
