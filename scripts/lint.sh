#!/usr/bin/env bash
# ruff on all code, and mypy on the source.
set -euo pipefail
cd "$(dirname "$0")/.."
.venv/bin/ruff check .
.venv/bin/ruff format --check .
.venv/bin/mypy -p vending.task -p vending.analysis -m run_experiment
