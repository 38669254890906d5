# Experiment 1: two actions, one of them degraded in each block.
blocks: exp1.csv
actions: 2
bin: 1
