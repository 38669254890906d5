#!/usr/bin/env bash
# Set up, play a short run in the real window, and fit the models to its log.
exec bash "$(dirname "$0")/setup.sh" --demo "$@"
