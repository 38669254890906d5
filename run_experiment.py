"""Run the vending-machine task. With no arguments, a dialog asks for what it needs."""

import sys

try:
    from vending.task.cli import main
except ModuleNotFoundError:
    sys.exit("error: this Python lacks vending-task. Activate its environment; see the README.")

if __name__ == "__main__":
    main(["run", *sys.argv[1:]])
