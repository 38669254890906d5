# One short block to learn the buttons and the rating scale. No snack is free.
blocks: practice.csv
actions: 2
bin: 1
practice: yes
