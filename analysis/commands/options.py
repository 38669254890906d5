"""Options that several subcommands share."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias

Subcommands: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"
_READING = {
    "pilots": "pilot and practice runs",
    "simulated": "simulated logs that lie among real ones",
    "dropouts": "dropouts who were replaced",
    "damaged": "blocks with a lost device or a frozen screen",
    "pool_designs": "different designs under one protocol's name, as one",
}


def add_command(
    subcommands: Subcommands, name: str, run: Callable[[argparse.Namespace], None]
) -> argparse.ArgumentParser:
    """Add a subcommand with ``--out``. The docstring of ``run`` is its help."""
    parser = subcommands.add_parser(name, help=run.__doc__, description=run.__doc__)
    parser.add_argument("--out", type=Path, required=True, help="the folder to write to")
    parser.set_defaults(run=run)
    return parser


def add_logs(parser: argparse.ArgumentParser) -> None:
    """Add the data folder, and the options that ``reading`` gives to ``read_logs``."""
    parser.add_argument("data", type=Path, metavar="DIR", help="a folder of logs")
    asked = parser.add_argument_group("what counts only if you ask")
    for name, what in _READING.items():
        asked.add_argument(f"--{name.replace('_', '-')}", action="store_true", help=what)


def reading(arguments: argparse.Namespace) -> dict[str, Any]:
    """The keyword arguments for ``read_logs``."""
    return {name: getattr(arguments, name) for name in _READING}


def add_models(parser: argparse.ArgumentParser, default: str = "all") -> None:
    """Add ``--models``, a list or ``None``."""
    parser.add_argument(
        "--models",
        type=lambda text: [name.strip() for name in text.split(",") if name.strip()],
        help=f"names or .py files, with commas between them (default: {default})",
    )


def add_design(parser: argparse.ArgumentParser) -> None:
    """Add ``--protocol`` and ``--pressing``, for commands that simulate."""
    parser.add_argument("--protocol", default="exp1", help="a name or a path (default: exp1)")
    parser.add_argument(
        "--pressing",
        choices=["steady", "bursts"],
        default="steady",
        help="for the paper's models: at most once a bin, or in runs (default: steady)",
    )


def add_jobs(parser: argparse.ArgumentParser) -> None:
    """Add ``--jobs``, a number or ``None``."""
    parser.add_argument("--jobs", type=count, help="cores to use (default: all)")


def add_seed(parser: argparse.ArgumentParser) -> None:
    """Add ``--seed``."""
    parser.add_argument(
        "--seed", type=whole, default=1, help="fixes every random draw (default: 1)"
    )


def add_values(parser: argparse._ActionsContainer, what: str) -> None:
    """Add ``--set``, a list of names with their values."""
    parser.add_argument(
        "--set",
        type=_setting,
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help=f"{what}, such as nu=5; may be repeated",
    )


def whole(text: str) -> int:
    """A whole number from 0."""
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text} must be a whole number")
    return int(text)


def count(text: str) -> int:
    """A whole number from 1."""
    if whole(text) == 0:
        raise argparse.ArgumentTypeError("it must be at least 1")
    return int(text)


def _setting(text: str) -> tuple[str, float]:
    name, _, value = text.partition("=")
    try:
        return name.strip(), float(value)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text} must look like nu=5") from None
