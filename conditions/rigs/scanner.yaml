# A button box that types digits, and the original study's TR.
# `vending-task check` measures your own room and saves a rig like this one.
left: 1
right: 2
trigger: 5
tr: 2.91
dummy_pulses: 0
dummies_stored: no
