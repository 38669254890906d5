# Experiment 2: one action. The free snack is its own (A) or a different one (B).
blocks: exp2.csv
actions: 1
bin: 1
counterbalance_p_free: yes
