#!/usr/bin/env bash
# Set up, play a short run in the real window, and fit the models to its log.
set -euo pipefail
cd "$(dirname "$0")/.."
bash scripts/setup.sh requirements.txt

folder=demo/$(date +%Y%m%d-%H%M%S)
task=(.venv/bin/vending-task run --participant demo --protocol demo --data "$folder/data" --windowed)
if [[ $OSTYPE == linux* && -z ${DISPLAY:-} ]]; then
    echo "There is no display, so a simulated participant plays on a virtual one."
    xvfb-run --auto-servernum --server-args="-screen 0 1280x800x24" "${task[@]}" --rehearse
else
    "${task[@]}" "$@"
fi
echo "Fitting. The first fit also compiles the models."
.venv/bin/vending-analysis fit "$folder/data" --pilots --out "$folder/results"
