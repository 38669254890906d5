"""``vending-analysis simulate``."""

import argparse

from .options import Subcommands, add_command, add_design, add_seed, add_values, count
from .planning import add_people


def register(subcommands: Subcommands) -> None:
    """Add the subcommand."""
    parser = add_command(subcommands, "simulate", run)
    add_design(parser)
    add_people(parser)
    parser.add_argument("--participants", type=count, default=30, help="how many (default: 30)")
    add_values(parser, "a parameter's value")
    add_seed(parser)


def run(arguments: argparse.Namespace) -> None:
    """Write the logs of model participants."""
    from ..planning.simulated_study import simulate

    a = arguments
    people = {name: getattr(a, name) for name in ("fits", "difference", "correlation")}
    logs = simulate(
        a.protocol, a.model, a.participants, a.seed, a.out, dict(a.set), a.pressing, **people
    )
    print(f"Wrote {len(logs)} logs to {a.out}")
