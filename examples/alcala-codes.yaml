# The code map for the MED-PC files of "Increased Generalization in a Peak Procedure after
# Delayed Reinforcement" (github.com/jealcalat/Generalization_decrement_data-analysis).
packing: time.code      # 368.110 is code 110 at time 368
array: C
tick: 0.1               # seconds per unit of time
press: [100, 110]       # both levers; some files of that study also use 130 and 140
visit: [120]
reward: [200, 210]
