"""``vending-analysis simulate``."""

import argparse

from .options import Subcommands, add_command, add_design, add_seed, add_values, count


def register(subcommands: Subcommands) -> None:
    """Add the subcommand."""
    parser = add_command(subcommands, "simulate", run)
    add_design(parser)
    parser.add_argument("--model", default="kalman", help="a name or a .py file (default: kalman)")
    parser.add_argument("--participants", type=count, default=30, help="how many (default: 30)")
    add_values(parser, "a parameter's value")
    add_seed(parser)


def run(arguments: argparse.Namespace) -> None:
    """Write the logs of model participants."""
    from ..planning.simulation import simulate

    a = arguments
    logs = simulate(a.protocol, a.model, a.participants, a.seed, a.out, dict(a.set), a.pressing)
    print(f"Wrote {len(logs)} logs to {a.out}")
