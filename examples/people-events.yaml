# The code map for people-events.csv, a made-up event table.
species: human
press: {left: [L], right: [R]}
reward: {left: [juice], right: [water]}
length: 20
