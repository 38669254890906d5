# A taste of the task, with generous odds so that there is something to see and to fit.
blocks: demo.csv
actions: 2
bin: 1
liking: no
rating_seconds: 8
pause_seconds: 1
closing_seconds: 3
