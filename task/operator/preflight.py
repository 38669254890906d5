"""Turn the operator's request into a plan, or refuse it, before any window or log exists."""

import logging
import os
import secrets
import shutil
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from datetime import datetime, timezone
from itertools import count
from pathlib import Path
from typing import Any

import psutil

from ..counterbalancing import Cell, cells
from ..design import differences, recorded_design
from ..errors import InputError
from ..flow.materials import load_materials
from ..flow.plan import Plan, run_seconds, volumes
from ..folder import visit
from ..hardware.rig import Rig, load_rig
from ..log import Header
from ..protocol import Protocol, load_protocol
from .assignment import cell_by_hand, cell_of, choose_cell, kept_snacks
from .correcting import block_numbers
from .doubts import Doubt, doubts, lookalike, name_visit
from .history import PastRun, blocks_done, blocks_spoilt, blocks_unrated, read_history, snacks_won
from .identity import check_identity, check_replacement, settle_group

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
    group: str = ""
    seed: int | None = None
    cell: int | None = None
    snacks: str = ""
    replaces: str = ""
    redo: str = ""
    pilot: bool = False
    resume: bool = False
    yes: bool = False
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
    check_identity(header, history, request.data)
    check_replacement(header, request.replaces, history)
    group = settle_group(request.group, header.participant, request.replaces, history)

    own = [run for run in history.of(header.participant) if run.header.pilot == header.pilot]
    earlier = history.visits.get(visit(header), [])
    begun, finished = (
        [run for run in earlier if run.began],
        {b for r in earlier for b in r.finished},
    )
    redo = block_numbers("--redo", request.redo, finished)
    done = blocks_done(earlier).difference(redo)
    blocks = tuple(block for block in range(1, header.blocks + 1) if block not in done)
    unrated = {block: pairs for block, pairs in blocks_unrated(earlier).items() if block in done}
    if not (blocks or unrated):
        raise InputError(
            f"{header.participant} has already finished {name_visit(header)}. A new participant "
            "needs a new ID, a repeat visit a session name of its own (--session), and a spoilt "
            "block --redo."
        )
    if request.cell is not None:
        cell = cell_by_hand(own, protocol, request.cell)
    else:
        kept = cell_of(begun[-1]) if finished else None
        cell = kept or choose_cell(history, protocol, header.participant, request.replaces, group)
    if finished:
        _check_same_design(begun[-1], protocol, cell)

    seeds = (request.seed, begun[-1].header.seed if finished else None, secrets.randbelow(2**31))
    about = {
        "group": group,
        "redo": redo,
        "new_person": not header.pilot and bool(lookalike(header.participant, history)),
        "materials": materials.digest,
    }
    header = replace(
        header,
        run=_next_run(header, earlier, request.data),
        seed=next(seed for seed in seeds if seed is not None),
        about=_about(request, protocol, rig, cell, blocks, list(unrated)) | about,
    )
    plan = Plan(
        request.data,
        header,
        protocol,
        rig,
        materials.on(rig),
        cell,
        _snacks(request, protocol, own),
        blocks,
        unrated,
        snacks_won(earlier),
        request.skip_intro,
        request.rehearse,
        request.windowed,
        history.files,
    )
    if begun and not (request.resume or redo):
        _offer_to_resume(plan, blocks_spoilt(earlier), bool(finished), ask)
    if not request.yes:
        _settle(doubts(header, history, begun), ask)
    return plan


def _rehearsal_name(data: Path) -> str:
    names = (f"rehearsal{number}" for number in count(1))
    return next(name for name in names if not (data / f"sub-{name}").exists())


def _check_folder(data: Path, own: Path) -> None:
    """Write for real. On Windows, ``os.access`` can be wrong and ``tempfile`` tries for hours."""
    probe = (own if own.exists() else data) / f".probe-{secrets.token_hex(4)}"
    try:
        data.mkdir(parents=True, exist_ok=True)
        try:
            probe.write_bytes(b"probe")
        finally:
            with suppress(OSError):  # a share may let us add files, and delete none
                probe.unlink()
    except OSError as error:
        raise InputError(
            f"{data}: logs cannot be written to this folder ({error.strerror}). Choose another."
        ) from None
    if (free := shutil.disk_usage(data).free) < LOW_DISK_BYTES:
        logger.warning("%s: only %.1f MB of the disk is free.", data, free / 1e6)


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


def _check_same_design(last: PastRun, protocol: Protocol, cell: Cell) -> None:
    if changes := differences(recorded_design(last.header), protocol.design):
        raise InputError(
            f"{protocol.path} is not the design that {last.path} began: {'; '.join(changes)}. "
            "To go on, undo the change to the protocol."
        )
    if cell_of(last) != cell:
        raise InputError(f"--cell is not the cell that {last.path} began in. Leave it out.")


def _offer_to_resume(
    plan: Plan, spoilt: Mapping[int, str], has_data: bool, ask: Ask | None
) -> None:
    """Unasked, go on only if no finished block could be joined to a different person's."""
    fact = f"{plan.header.participant} has not completed {name_visit(plan.header)}."
    fact += "".join(f" Block {block} is {why}." for block, why in spoilt.items())
    steps = [f"finish the ratings of block {block}" for block in plan.unrated]
    steps += [f"play block {block} again" for block in spoilt]
    steps += [f"go on from block {block}" for block in plan.blocks if block not in spoilt][:1]
    rest = " and ".join(steps)
    if ask:
        if not ask(f"{fact} Is this the same person, to {rest}?"):
            raise InputError("Nothing was started. A new participant needs a new ID.")
    elif has_data:
        raise InputError(f"{fact} To {rest} with the same person, add --resume.")
    else:
        logger.warning("%s No block was finished, so it resumes from block 1, in a new log.", fact)


def _settle(found: Iterable[Doubt], ask: Ask | None) -> None:
    for fact, question, grave in found:
        if ask and not ask(f"{fact} {question}"):
            raise InputError(f"Nothing was started. {fact}")
        if not ask and grave:
            raise InputError(f"{fact} {question} If so, add --yes.")
        if not ask:
            logger.warning(f"CHECK: {fact}")


def _next_run(header: Header, earlier: Sequence[PastRun], data: Path) -> int:
    """The next number, past any log that was cut too short to be read."""
    numbers = count(max((run.header.run for run in earlier), default=0) + 1)
    return next(run for run in numbers if not replace(header, run=run).path(data).exists())


def _about(
    request: Request,
    protocol: Protocol,
    rig: Rig,
    cell: Cell,
    blocks: tuple[int, ...],
    unrated: list[int],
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
        "design": protocol.design,
        "planned": {
            "blocks": blocks,
            "ratings": unrated,
            "seconds": seconds,
            "volumes": volumes(seconds, rig.tr) if seconds and rig.tr else None,
        },
        "rig": rig.model_dump(),
        "rig_name": str(request.rig),
        "process": [os.getpid(), psutil.Process().create_time()],
    }
