"""Run the vending-machine task. With no arguments, a dialog asks for what it needs."""

import sys

from vending.task.cli import main

if __name__ == "__main__":
    main(["run", *sys.argv[1:]])
