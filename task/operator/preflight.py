"""Turn the operator's request into a plan, or refuse it, before any window or log exists."""

import logging
import os
import re
import secrets
import shutil
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from datetime import datetime, timezone
from itertools import count
from pathlib import Path
from typing import Any

import psutil

from ..errors import InputError
from ..flow.materials import load_materials
from ..flow.plan import Plan, run_seconds, volumes
from ..hardware.rig import Rig, load_rig
from ..log import Header
from ..protocol import Cell, Protocol, cells, load_protocol
from .assignment import cell_by_hand, cell_of, choose_cell, kept_snacks, replacements
from .history import History, PastRun, blocks_done, read_history, snacks_won

LOW_DISK_BYTES = 50_000_000
logger = logging.getLogger(__name__)

Ask = Callable[[str], bool]


@dataclass(frozen=True)
class Request:
    """What the operator typed. ``vending-task run --help`` explains each field."""

    participant: str
    protocol: str = "exp1"
    rig: str = "desk"
    data: Path = Path("data")
    session: str = ""
    seed: int | None = None
    cell: int | None = None
    snacks: str = ""
    replaces: str = ""
    pilot: bool = False
    resume: bool = False
    rehearse: bool = False
    skip_intro: bool = False
    windowed: bool = False


def admit(request: Request, ask: Ask | None = None) -> Plan:
    """Check everything that can be checked, and plan the run.

    ``ask`` puts a yes-or-no question to the operator, if there is a way to.
    """
    protocol = load_protocol(request.protocol)
    rig = load_rig(request.rig)
    materials = load_materials(protocol)
    header = Header(
        request.participant or (_rehearsal_name(request.data) if request.rehearse else ""),
        protocol.name,
        request.session,
        blocks=len(protocol.blocks),
        started=datetime.now(timezone.utc).isoformat(timespec="milliseconds"),
        pilot=request.pilot or request.rehearse,
        practice=protocol.settings.practice,
    )
    _check_folder(request.data, header.path(request.data).parent)
    history = read_history(request.data)
    _check_identity(header, history, request.data)
    _check_replacement(header, request.replaces, history)

    own = [run for run in history.of(header.participant) if run.header.pilot == header.pilot]
    earlier = history.visits().get((header.participant, header.session, header.protocol), [])
    begun = [run for run in earlier if run.began]
    done = blocks_done(earlier)
    blocks = tuple(block for block in range(1, header.blocks + 1) if block not in done)
    if not blocks:
        raise InputError(
            f"{header.participant} has already finished {_visit(header)}. A new participant needs "
            "a new ID, and a repeat visit needs a session name of its own (--session)."
        )
    if request.cell is not None:
        cell = cell_by_hand(own, protocol, request.cell)
    else:
        kept = cell_of(begun[-1]) if done else None
        cell = kept or choose_cell(history, protocol, header.participant, request.replaces)
    snacks = _snacks(request, protocol, own)
    if done:
        _check_same_design(begun[-1], protocol, cell)
    if begun and not request.resume:
        _offer_to_resume(header, blocks[0], bool(done), ask)

    seeds = (request.seed, begun[-1].header.seed if done else None, secrets.randbelow(2**31))
    header = replace(
        header,
        run=_next_run(header, earlier, request.data),
        seed=next(seed for seed in seeds if seed is not None),
        about=_about(request, protocol, rig, cell, blocks),
    )
    manner = (request.skip_intro, request.rehearse, request.windowed)
    won = snacks_won(earlier)
    return Plan(request.data, header, protocol, rig, materials, cell, snacks, blocks, won, *manner)


def _rehearsal_name(data: Path) -> str:
    names = (f"rehearsal{number}" for number in count(1))
    return next(name for name in names if not (data / f"sub-{name}").exists())


def _visit(header: Header) -> str:
    return header.protocol + (f" in session {header.session}" if header.session else "")


def _check_folder(data: Path, own: Path) -> None:
    try:
        data.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=own if own.exists() else data, buffering=0) as probe:
            probe.write(b"probe")
    except OSError as error:
        raise InputError(
            f"{data}: logs cannot be written to this folder ({error.strerror}). Choose another."
        ) from None
    if (free := shutil.disk_usage(data).free) < LOW_DISK_BYTES:
        logger.warning("%s: only %.1f MB of the disk is free.", data, free / 1e6)


def _spelling(name: str) -> str:
    """What is left of a name once case and leading zeros, which are easily lost, are gone."""
    return re.sub(r"(?<!\d)0+(?=\d)", "", name.lower())


def _check_identity(header: Header, history: History, data: Path) -> None:
    name, own = header.participant, history.of(header.participant)
    people = {run.header.participant for run in history.runs}
    people |= {folder.name.removeprefix("sub-") for folder in data.glob("sub-*")}
    for what, new, used in (
        ("participant", name, people if not own else set()),
        ("session", header.session, {run.header.session for run in own}),
        ("protocol", header.protocol, {run.header.protocol for run in own}),
    ):
        for old in sorted(used - {new}):
            if _spelling(old) == _spelling(new):
                raise InputError(
                    f"{what} is {new}, but {data} already has {old}, which differs only in case "
                    f"or leading zeros. Type {old} if that is meant, or choose another name."
                )
    for path, cause in history.damaged.items():
        if path.name.startswith(f"sub-{name}_"):
            raise InputError(
                f"{cause} Without it, what {name} has done is not known. Put the original back, "
                f"or move the file out of {data} to go on without it."
            )
    for run in own:
        if run.began and run.header.pilot != header.pilot:
            kind = "a pilot: add --pilot" if run.header.pilot else "a real participant, not a pilot"
            raise InputError(f"{name} is {kind}. Anyone else needs a new ID.")
        if not run.ended and _is_running(run):
            raise InputError(f"{name} is being run right now, in another window of the task.")


def _is_running(run: PastRun) -> bool:
    """Whether the process that wrote this log is still alive, on this computer."""
    pid, born = run.header.about.get("process", (os.getpid(), 0))
    try:
        process = psutil.Process(pid)
        alive = process.create_time() == born and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False
    return bool(alive and pid != os.getpid())


def _check_replacement(header: Header, dropout: str, history: History) -> None:
    if not dropout:
        return
    if header.pilot or dropout == header.participant:
        raise InputError(f"--replaces is {dropout}, but a replacement is a new, real participant.")
    if not any(cell_of(run) and not run.header.pilot for run in history.of(dropout)):
        raise InputError(f"--replaces is {dropout}, but nobody with that ID holds a cell.")
    if (other := replacements(history).get(dropout, header.participant)) != header.participant:
        raise InputError(f"--replaces is {dropout}, who has already been replaced by {other}.")


def _snacks(request: Request, protocol: Protocol, own: Sequence[PastRun]) -> tuple[str, str] | None:
    offered = protocol.settings.snacks
    kept = kept_snacks([run for run in own if not (request.snacks and run.false_start)], protocol)
    if not request.snacks:
        rate = protocol.settings.liking and not request.skip_intro
        return kept or (None if rate else (offered[0], offered[1]))
    asked = [snack.strip().lower() for snack in request.snacks.split(",")]
    pair = [snack for snack in offered if snack in asked]
    if not len(asked) == len(pair) == 2:
        raise InputError(f"--snacks is {request.snacks}; it must be two of {','.join(offered)}.")
    if kept and set(kept) != set(pair):
        raise InputError(f"--snacks is {request.snacks}, but their snacks are {','.join(kept)}.")
    return kept or (pair[0], pair[1])


def _design(protocol: Protocol) -> dict[str, Any]:
    """The part of a protocol that must not change in the middle of a visit."""
    fixed = {"actions", "bin", "snacks", "counterbalance_p_free", "rating_min", "rating_max"}
    blocks = [block.model_dump() for block in protocol.blocks]
    return protocol.settings.model_dump(mode="json", include=fixed) | {"blocks": blocks}


def _check_same_design(last: PastRun, protocol: Protocol, cell: Cell) -> None:
    if last.header.about.get("design") != _design(protocol):
        raise InputError(
            f"{protocol.path} is not the design that {last.path} began. "
            "To go on, undo the change to the protocol."
        )
    if cell_of(last) != cell:
        raise InputError(f"--cell is not the cell that {last.path} began in. Leave it out.")


def _offer_to_resume(header: Header, block: int, has_data: bool, ask: Ask | None) -> None:
    """Unasked, go on only if no finished block could be joined to a different person's."""
    fact = f"{header.participant} was interrupted in {_visit(header)}."
    if ask:
        if not ask(f"{fact} Is this the same person, to go on from block {block}?"):
            raise InputError("Nothing was started. A new participant needs a new ID.")
    elif has_data:
        raise InputError(f"{fact} To go on from block {block} with the same person, add --resume.")
    else:
        logger.warning("%s No block was finished, so it resumes from block 1, in a new log.", fact)


def _next_run(header: Header, earlier: Sequence[PastRun], data: Path) -> int:
    """The next number, past any log that was cut too short to be read."""
    numbers = count(max((run.header.run for run in earlier), default=0) + 1)
    return next(run for run in numbers if not replace(header, run=run).path(data).exists())


def _about(
    request: Request, protocol: Protocol, rig: Rig, cell: Cell, blocks: tuple[int, ...]
) -> dict[str, Any]:
    settings = protocol.settings
    seconds = run_seconds(protocol, blocks) if rig.timed else None
    return {
        "cell": asdict(cell),
        "cell_number": cells(protocol).index(cell) + 1,
        "cells": len(cells(protocol)),
        "replaces": request.replaces,
        "rehearsal": request.rehearse,
        "rating_scale": [settings.rating_min, settings.rating_max],
        "design": _design(protocol),
        "planned": {
            "blocks": blocks,
            "seconds": seconds,
            "volumes": volumes(seconds, rig.tr) if seconds and rig.tr else None,
        },
        "rig": rig.model_dump(),
        "process": [os.getpid(), psutil.Process().create_time()],
    }
