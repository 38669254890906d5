"""``vending-analysis report``."""

import argparse
import gc
from pathlib import Path

from .options import Subcommands, add_command, add_jobs, add_logs, add_models, add_seed, reading


def register(subcommands: Subcommands) -> None:
    """Add the subcommand."""
    parser = add_command(subcommands, "report", run)
    add_logs(parser)
    parser.add_argument(
        "--participants",
        type=Path,
        metavar="TABLE",
        help="a table with participant, and any of group, exclude, reason and columns of your own",
    )
    for name, what in (("adjust", "adjust every effect for"), ("relate", "relate to each measure")):
        parser.add_argument(
            f"--{name}", default="", metavar="A,B", help=f"that table's columns to {what}"
        )
    parser.add_argument(
        "--full",
        action="store_true",
        help="add cross-validation, intervals and predictive checks of the paper's fits (slow)",
    )
    add_models(parser)
    add_jobs(parser)
    parser.add_argument("--cluster", metavar="ADDRESS", help="a Dask scheduler to run --full on")
    add_seed(parser)


def run(arguments: argparse.Namespace) -> None:
    """Write a page of results, with its tables as CSV and its figures as SVG."""
    from ..reporting.report import PAGE, report

    gc.freeze()  # figures make much garbage; spare the collector the libraries' objects
    a = arguments
    options = {
        name: getattr(a, name) for name in ("adjust", "relate", "full", "jobs", "cluster", "seed")
    }
    report(a.data, a.out, a.participants, a.models, **options, **reading(a))
    print(f"Wrote {a.out / PAGE}")
