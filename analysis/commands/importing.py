"""``vending-analysis import``."""

import argparse
from pathlib import Path

from .options import Subcommands, add_command


def register(subcommands: Subcommands) -> None:
    """Add the subcommand."""
    parser = add_command(subcommands, "import", run)
    parser.add_argument("source", type=Path, metavar="SOURCE", help="a file, or a folder of them")
    parser.add_argument(
        "--codes", type=Path, metavar="MAP", help="the code map, for MED-PC files and event tables"
    )


def run(arguments: argparse.Namespace) -> None:
    """Turn the original study's .mat files, or rats' MED-PC files and event tables, into logs."""
    if arguments.codes:
        from ..rats import import_rats

        counts = import_rats(arguments.source, arguments.out, arguments.codes)
        print(counts.drop(columns="ignored").to_string(index=False))
        print("Ignored codes, with their counts:")
        for row in counts.to_dict("records"):
            print(f"  {row['animal']} {row['session']}: {row['ignored'] or 'none'}")
        written = len(counts)
    else:
        from ..data.morris import import_morris

        written = len(import_morris(arguments.source, arguments.out))
    print(f"Wrote {written} logs to {arguments.out}")
