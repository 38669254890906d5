# An ordinary computer: the arrow keys tilt the machine.
left: left
right: right
