# The code map for rat-events.csv, a made-up event table.
press: [lever]
visit: [magazine]
reward: [pellet]
length: 60              # seconds in a session
