#!/usr/bin/env bash
# ruff on all code, and mypy on the source.
set -euo pipefail
cd "$(dirname "$0")/.."
.venv/bin/ruff check .
.venv/bin/ruff format --check .

# mypy has to see the checkout under its import name.
root=$PWD
links=$(mktemp -d)
trap 'rm -r "$links"' EXIT
mkdir "$links/vending"
ln -s "$root"/{analysis,conditions,stimuli,task} "$links/vending"
ln -s "$root/run_experiment.py" "$links"
cd "$links"
MYPYPATH=. "$root/.venv/bin/mypy" --config-file "$root/pyproject.toml" --cache-dir "$root/.mypy_cache" \
    -p vending.task -p vending.analysis -m run_experiment
