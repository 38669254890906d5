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
    """Turn the original study's .mat files, or any MED-PC files and event tables, into logs."""
    if not arguments.codes:
        from ..data.morris import import_morris

        written = import_morris(arguments.source, arguments.out)
        print(f"Wrote {len(written)} logs to {arguments.out}")
        return
    from ..data.operant.importing import import_events

    counts = import_events(arguments.source, arguments.out, arguments.codes)
    names = [name for name in ("animal", "participant", "session", "block") if name in counts]
    print(counts.drop(columns=["new", "ignored"]).to_string(index=False))
    ignoring = counts[counts["ignored"] != ""]
    print(f"Ignored codes, with their counts:{' none' if ignoring.empty else ''}")
    for row in ignoring.to_dict("records"):
        print(f"  {' '.join(str(row[name]) for name in names if row[name])}: {row['ignored']}")
    new = counts.drop_duplicates(names[:2])["new"]
    held = "" if new.all() else f", which already held {(~new).sum()} of these sessions"
    print(f"Wrote {new.sum()} logs to {arguments.out}{held}")
