"""``vending-analysis report``."""

import argparse
import gc
from pathlib import Path

from .options import Subcommands, add_command, add_jobs, add_logs, add_models


def register(subcommands: Subcommands) -> None:
    """Add the subcommand."""
    parser = add_command(subcommands, "report", run)
    add_logs(parser)
    parser.add_argument(
        "--participants",
        type=Path,
        metavar="TABLE",
        help="a CSV or xlsx table with participant, and any of group, exclude and reason",
    )
    add_models(parser)
    add_jobs(parser)


def run(arguments: argparse.Namespace) -> None:
    """Write a page of results, with its tables as CSV and its figures as SVG."""
    from ..reporting.report import PAGE, report

    gc.freeze()  # figures make much garbage; spare the collector the libraries' objects
    a = arguments
    report(a.data, a.out, a.participants, a.models, pilots=a.pilots, jobs=a.jobs)
    print(f"Wrote {a.out / PAGE}")
