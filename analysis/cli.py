"""The ``vending-analysis`` command."""

import argparse
import logging
import os
from collections.abc import Sequence

from ..task.errors import plain_errors
from .commands import dcm, export, fit, glm, importing, planning, rats, reporting, simulate

COMMANDS = (importing, simulate, fit, reporting, export, glm, dcm, planning, rats)


def main(argv: Sequence[str] | None = None) -> None:
    """Parse the command line and run the subcommand."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # we share out the cores ourselves
    arguments = parser().parse_args(argv)
    logging.basicConfig(format="%(message)s")
    with plain_errors():
        from .outputs import check_folder

        check_folder(arguments.out)
        arguments.run(arguments)


def parser() -> argparse.ArgumentParser:
    """The command line's grammar."""
    top = argparse.ArgumentParser(
        prog="vending-analysis", description="Fit models to the vending-machine task's logs."
    )
    subcommands = top.add_subparsers(required=True, metavar="COMMAND")
    for command in COMMANDS:
        command.register(subcommands)
    return top
