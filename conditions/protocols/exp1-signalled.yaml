# The follow-up to Experiment 1: a yellow light comes before each free snack.
blocks: exp1-signalled.csv
actions: 2
bin: 1
