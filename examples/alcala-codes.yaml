# The code map for the MED-PC files of "Increased Generalization in a Peak Procedure after
# Delayed Reinforcement" (github.com/jealcalat/Generalization_decrement_data-analysis).
packing: time.code      # 368.110 is code 110 at time 368
array: C
tick: 0.1               # seconds per unit of time
press: {left: [100], right: [110]}    # which side was which is not recorded; some files of
reward: {left: [200], right: [210]}   # that study also use 130 and 140 for presses
visit: [120]
length:                 # by program: no event comes later, though the headers run on for minutes
  RF1_DOS PALANCAS: 1800
  IF_ACO_MULTIPLE_PICO: 4200
