"""The ``vending-task`` command. Each subcommand imports what it needs only when it runs."""

import argparse
import sys
from collections.abc import Callable, Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from .errors import InputError, plain_errors
from .operator.terminal import flush, messages


def main(argv: Sequence[str] | None = None) -> None:
    """Parse the command line and run the subcommand."""
    arguments = parser().parse_args(argv)
    with plain_errors(), messages():
        arguments.command(arguments)


def run(arguments: argparse.Namespace) -> None:
    """Run a participant. Without --participant, a dialog asks."""
    try:
        from .operator import dialog
        from .operator.launch import launch
        from .operator.preflight import Request, admit
    except ModuleNotFoundError as error:
        raise InputError(f"{error}. To run the task, install vending-task[task].") from None

    values = {field.name: getattr(arguments, field.name) for field in fields(Request)}
    given = {name: value for name, value in values.items() if value is not None}
    request = replace(Request(""), **given)
    ask = _ask if sys.stdin and sys.stdin.isatty() else None
    named = "participant" in given or request.rehearse
    admitted = (request, admit(request, ask)) if named else dialog.plan_by_dialog(request, given)
    if admitted:
        why, summary = launch(*admitted)
        flush()
        print(f"\nThe run ended: {why}.", *summary, sep="\n", flush=True)
        if why not in ("finished", "escape", "closed"):
            sys.exit(1)


def check(arguments: argparse.Namespace) -> None:
    """Test a room, learn its buttons, trigger and TR, and save its rig."""
    from .flow.materials import load_materials
    from .hardware.rig import load_rig
    from .hardware.room import open_room
    from .operator.room_check import check_room
    from .operator.study import save_rig
    from .protocol import load_protocol

    names = ("screen", "box_port", "box_protocol", "box_baud")
    given = {name: value for name in names if (value := getattr(arguments, name))}
    rig = load_rig(arguments.rig).model_copy(update=given)
    with open_room(rig, load_materials(load_protocol("demo")), arguments.windowed) as room:
        rig, notes = check_room(room, rig)
    path = save_rig(rig, notes, arguments.out)
    print(*notes, f"Saved. Run with: --rig {path}", sep="\n")
    if rig.trigger:
        print("Set dummy_pulses and dummies_stored in that file: no check can measure them.")


def status(arguments: argparse.Namespace) -> None:
    """Show who has done what, the balance of cells, and the snacks and money owed."""
    from .operator.history import read_history
    from .operator.status import status

    data = arguments.folder or arguments.data
    if not data.is_dir():
        raise InputError(f"{data}: no such folder.")
    print(status(read_history(data)) or f"{data} holds no log.")


def correct(arguments: argparse.Namespace) -> None:
    """Put right a run's ID, session or group, or rule out a block. The logs stay untouched."""
    from .operator.correcting import correct

    given = {name: value for name in _CORRECTIONS if (value := vars(arguments)[name]) is not None}
    print(*correct(arguments.logs, given), sep="\n")


def init(arguments: argparse.Namespace) -> None:
    """Copy the protocols, rigs, text and artwork into a study folder, to change them."""
    from .operator.study import init_study

    copied = init_study(arguments.folder)
    print(
        f"Copied {len(copied)} files. Run vending-task from inside {arguments.folder} to use them."
    )


def plan(arguments: argparse.Namespace) -> None:
    """Check a protocol and a rig, and show its phases, blocks, cells and length."""
    from .flow.materials import load_materials
    from .hardware.rig import load_rig
    from .operator.outline import describe_protocol
    from .protocol import load_protocol

    protocol = load_protocol(arguments.protocol)
    load_materials(protocol)
    print(describe_protocol(protocol, load_rig(arguments.rig)))


def parser() -> argparse.ArgumentParser:
    """The command line's grammar."""
    top = argparse.ArgumentParser(prog="vending-task", description="The vending-machine task.")
    subcommands = top.add_subparsers(required=True, metavar="COMMAND")

    def add(command: Callable[[argparse.Namespace], None], *shared: str) -> Callable[..., object]:
        sub = subcommands.add_parser(
            command.__name__, help=command.__doc__, description=command.__doc__
        )
        sub.set_defaults(command=command)
        for name in shared:
            sub.add_argument(f"--{name}", **_SHARED[name])
        return sub.add_argument

    option = add(run, "windowed")
    for name in ("protocol", "rig", "data"):  # left unset, for the dialog to remember
        option(f"--{name}", **_SHARED[name] | {"default": None})
    option("--participant", metavar="ID", help="letters, digits, - and _")
    option("--session", default="", metavar="NAME", help="names a repeat visit")
    option("--group", default="", metavar="NAME", help="cells are balanced within each group")
    option("--seed", type=_whole, help="fixes the draws (default: a new one, which is logged)")
    option("--cell", type=_whole, help="set the counterbalancing by hand; plan lists the cells")
    option("--snacks", default="", metavar="A,B", help="set the snacks by hand")
    option("--replaces", default="", metavar="ID", help="take over this dropout's cell")
    option("--redo", default="", metavar="N,M", help="play these finished blocks again")
    option("--resume", action="store_true", help="go on with an interrupted participant, unasked")
    option("--yes", action="store_true", help="an unusual ID, session, rig or design is meant")
    option("--pilot", action="store_true", help="take no cell, and stay out of analyses")
    option("--rehearse", action="store_true", help="a pilot by a simulated participant and scanner")
    option("--skip-intro", action="store_true", help="go straight to the first block or pulse")

    option = add(check, "rig", "windowed")
    option("--out", type=Path, default=Path("rigs/room.yaml"), help="(default: %(default)s)")
    option("--screen", type=_whole, help="the participant's screen, counted from 1")
    option("--box-port", metavar="PORT", help="a serial button box, such as COM3 or /dev/ttyUSB0")
    option("--box-protocol", choices=("xid", "ascii"), help="(default: xid)")
    option(
        "--box-baud",
        type=int,
        choices=(9600, 19200, 38400, 57600, 115200),
        help="(default: 115200)",
    )

    add(status, "data")("folder", nargs="?", type=Path, metavar="DIR", help="the same as --data")
    option = add(correct)
    option("logs", type=Path, metavar="PATH", help="a log, or a participant's folder")
    for name, (metavar, meaning) in _CORRECTIONS.items():
        option(f"--{name}", metavar=metavar, help=meaning)
    add(init)("folder", type=Path, metavar="DIR", help="the new study folder")
    add(plan, "protocol", "rig")
    return top


_SHARED: dict[str, dict[str, Any]] = {
    "protocol": {"default": "exp1", "help": "a name or a YAML file (default: exp1)"},
    "rig": {"default": "desk", "help": "a name or a YAML file (default: desk)"},
    "data": {"type": Path, "default": Path("data"), "help": "the folder of logs (default: data)"},
    "windowed": {"action": "store_true", "help": "do not fill the screen"},
}
_CORRECTIONS = {
    "participant": ("ID", "the right ID"),
    "session": ("NAME", "the right session"),
    "protocol": ("NAME", "another name for the design"),
    "group": ("NAME", "the right group"),
    "replaces": ("ID", "the dropout whom this participant replaced"),
    "pilot": ("yes|no", "whether it was a pilot"),
    "spoilt": ("N,M", "blocks that must not count"),
    "reason": ("TEXT", "why they are spoilt"),
}


def _whole(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text} must be a whole number")
    return int(text)


def _ask(question: str) -> bool:
    try:
        return input(f"{question} [y/n] ").strip().lower() in ("y", "yes")
    except EOFError:
        return False
