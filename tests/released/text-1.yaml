# Every word that a participant sees. Any language works, right-to-left too; save it as UTF-8.
# Keep the words in {braces} as they are. Put quotes around a line that starts with a brace.

font: Noto Sans
snacks:
  sweets: chocolate sweets
  crackers: crackers
  cookies: cookies

# One entry is one page.
instructions_two_actions:
  - |
    This vending machine is full of snacks.

    Tilt it with the left and right buttons, whenever and as often as you like.
    A tilt may shake a snack loose.
  - |
    Sometimes a snack also falls for free.

    Find the best action for releasing snacks.
    Every snack that falls is yours to keep.
  - |
    After each round, you will rate how much each tilt caused a snack to fall.

    The buttons move a marker along the scale.
instructions_one_action:
  - |
    This vending machine is full of snacks.

    Tilt it with the left button, whenever and as often as you like.
    A tilt may shake a snack loose.
  - |
    Sometimes a snack also falls for free.

    Find out how well tilting releases snacks.
    Every snack that falls is yours to keep.
  - |
    After each round, you will rate how much tilting caused the snack to fall.

    Both buttons move a marker along the scale.
instructions_practice:
  - |
    First, a short practice.

    Press a button to tilt the vending machine.
    A tilt may shake a snack loose.
next_page: Press a button to go on

press_left: Press the left button
press_right: Press the right button
arm: Please lie still. We will begin shortly.
arm_operator: "Operator: press Space, then start the scanner"
armed: Waiting for the scanner
next_block: Round {block} of {blocks}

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
scale_confirm: Move the marker with the buttons, then press Space
scale_timed: |
  Move the marker to your answer before the dots run out.
  It counts only once you have moved it.

closing: Thank you! These snacks are yours.
snack_total: "{count} × {snack}"

lost_focus: "Operator: the task's window is not in front"
lost_device: "Operator: a device is disconnected"
lost_pulses: "Operator: no pulse from the scanner"
lost_markers: "Operator: markers cannot be sent"
lost_disk: "Operator: the log cannot be written"
