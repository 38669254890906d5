# The money example. Whatever this file leaves unsaid comes from the one that it extends.
extends: en
machine: coin_machine

# Each list is a phase of instructions, and one entry is one page.
pages:
  money:
    - |
      This machine is full of coins.

      Tilt it with {left}, whenever and as often as you like.
      Each tilt costs a little money, and each coin that falls is worth more.
    - |
      Coins may also fall when you do nothing.

      In some rounds tilting helps, in some it makes no difference, and in some it keeps coins from falling.
      Try both tilting and waiting, to find out.
    - |
      After each round, you will rate what tilting did, and how sure you are.

      Move the marker with {left} and {right}.
      At the end, you are paid your total.

quizzes:
  money:
    - question: Can a coin fall when you do not tilt?
      right: Yes, it can
      wrong: No, never
    - question: What does a tilt cost?
      right: A little money
      wrong: Nothing
    - question: Does tilting always bring more coins?
      right: No, it can even bring fewer
      wrong: Yes, in every round

rating_left: What did tilting do to the chance of a coin?
confidence: How sure are you of that rating?
