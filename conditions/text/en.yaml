# Every word that a participant sees. Any language works, right-to-left too; save it as UTF-8.
# Keep the words in {braces} as they are. Put quotes around a line that starts with a brace.
# Any text may hold {left}, {right} and {confirm}, which become the names of the rig's keys.
# money.yaml shows how to extend this file with a design's own pages, quiz and machine.

font: Noto Sans
snacks:
  sweets: chocolate sweets
  crackers: crackers
  cookies: cookies
  popcorn: popcorn
  pretzel: pretzels
  apple: apples
  grapes: grapes
  coin: coins

# The names of keys, and of the buttons of a box or a scanner.
key: the {key} key
keys:
  left: the left arrow key
  right: the right arrow key
  up: the up arrow key
  down: the down arrow key
  space: Space
  return: Enter
left_button: the left button
right_button: the right button

welcome: |
  Welcome, and thank you for taking part.

  You will use {left} and {right}.
go_on: Press {right} to go on
go_back: Press {left} to go back

# One entry is one page.
instructions_two_actions:
  - |
    This vending machine is full of snacks.

    Tilt it with {left} and {right}, whenever and as often as you like.
    A tilt may shake a snack loose.
  - |
    Sometimes a snack also falls for free.

    Find the best action for releasing snacks.
    Every snack that falls is yours to keep.
  - |
    After each round, you will rate how much each tilt caused a snack to fall.

    To answer, move a marker along the scale with {left} and {right}.
instructions_one_action:
  - |
    This vending machine is full of snacks.

    Tilt it with {left}, whenever and as often as you like.
    A tilt may shake a snack loose.
  - |
    Sometimes a snack also falls for free.

    Find out how well tilting releases snacks.
    Every snack that falls is yours to keep.
  - |
    After each round, you will rate how much tilting caused the snack to fall.

    To answer, move a marker along the scale with {left} and {right}.
instructions_practice:
  - |
    First, a short practice.

    Press {left} or {right} to tilt the vending machine.
    A tilt may shake a snack loose.
next_page: Press {left} or {right} to begin

press_left: Press {left}
press_right: Press {right}
arm: Please lie still. We will begin shortly.
arm_operator: "Operator: press {confirm}, then start the scanner"
armed: Waiting for the scanner
next_block: Round {block} of {blocks}
paused: There is a short break. Please wait.
round_over: The round is over.
let_go: Please stop pressing for a moment.
ask_again: |
  Please think back to round {block},
  and finish its ratings.

liking: How much do you like {snack}?
liking_low: Not at all
liking_high: Very much
rating_left: |
  How much did tilting LEFT
  cause {snack} to fall?
rating_right: |
  How much did tilting RIGHT
  cause {snack} to fall?
rating_low: Not at all
rating_high: Very causal
scale_confirm: |
  Move the marker with {left} and {right},
  then press {confirm}
move_first: |
  Please move the marker first.
  If it is on your answer already, move it away and back.
scale_timed: |
  Move the marker to your answer before the dots run out.
  It counts only once you have moved it.
hunger: How hungry are you right now?
hunger_low: Not at all
hunger_high: Very hungry
confidence: How sure are you of your rating of this tilt?
confidence_low: Just guessing
confidence_high: Completely sure

# For scales of more than 21 points. The last three are for a cause, if the scale spans 0.
slider_hint: Quick presses move the marker further.
slider_prevents: Always prevents
slider_zero: No effect
slider_causes: Always causes

quiz_hint: Choose an answer with {left} or {right}
quiz_right: That is right.
quiz_wrong: That is not right.
quiz_again: |
  Not every answer was right.

  Please think it over, and then try the questions again.

closing: Thank you! These snacks are yours.
snack_total: "{count} × {snack}"

money: ${amount}
money_decimal_mark: .
money_total: Total
money_thanks: Thank you!
money_owed: You have won {amount}.
