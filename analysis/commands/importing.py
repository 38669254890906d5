"""``vending-analysis import``."""

import argparse
from pathlib import Path

from .options import Subcommands, add_command


def register(subcommands: Subcommands) -> None:
    """Add the subcommand."""
    parser = add_command(subcommands, "import", run)
    parser.add_argument("source", type=Path, metavar="SOURCE", help="a file, or a folder of them")


def run(arguments: argparse.Namespace) -> None:
    """Turn the original study's .mat files into logs."""
    from ..morris import import_morris

    logs = import_morris(arguments.source, arguments.out)
    print(f"Wrote {len(logs)} logs to {arguments.out}")
