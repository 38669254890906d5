"""Turn the operator's request into a plan, or refuse it, before any window or log exists."""

import logging
import os
import secrets
import shutil
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from datetime import datetime, timezone
from itertools import count
from pathlib import Path
from typing import Any

import psutil

from ..counterbalancing import Cell, cells
from ..errors import InputError
from ..flow.amounts import Currency
from ..flow.materials import load_materials
from ..flow.plan import Plan, blocks_in, volumes
from ..folder import visit
from ..hardware.rig import Rig, load_rig
from ..log import Header
from ..protocol import Protocol, load_protocol
from ..timetable import Timetable, timetable
from .assignment import cell_by_hand, cell_of, choose_cell, kept_snacks
from .doubts import Doubt, doubts, lookalike, name_visit
from .history import PastRun, read_history, snacks_won
from .identity import check_identity, check_replacement, settle_group
from .resuming import Ask, check_same_design, offer_to_resume, take_stock, too_late

LOW_DISK_BYTES = 50_000_000
logger = logging.getLogger(__name__)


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
    begun = [run for run in earlier if run.began]
    standing = take_stock(protocol, earlier, request.redo, request.skip_intro)
    last = begun[-1] if standing.kept else None
    if request.cell is not None:
        cell = cell_by_hand(own, protocol, request.cell)
    else:
        kept = cell_of(last) if last else None
        cell = kept or choose_cell(history, protocol, header.participant, request.replaces, group)
    seeds = (request.seed, last.header.seed if last else None, secrets.randbelow(2**31))
    seed = next(seed for seed in seeds if seed is not None)
    steps = timetable(
        protocol,
        cell,
        seed,
        blocks=standing.blocks,
        done=standing.done,
        scanner=bool(rig.trigger),
        timed=rig.timed,
    )
    if not (any(steps) or standing.unrated):
        raise InputError(
            f"{header.participant} has already finished {name_visit(header)}. "
            + (f"The spoilt {too_late(standing.lost)} " if standing.lost else "")
            + "A new participant needs a new ID, a repeat visit a session name of its own "
            "(--session), and a spoilt block --redo."
        )
    currency = Currency.of(protocol, materials.texts)
    about = {
        "group": group,
        "redo": standing.redo,
        "new_person": not header.pilot and bool(lookalike(header.participant, history)),
        "materials": materials.digest,
    } | ({"currency": currency._asdict()} if currency else {})
    header = replace(
        header,
        run=_next_run(header, earlier, request.data),
        seed=seed,
        about=_about(request, protocol, rig, cell, steps, list(standing.unrated)) | about,
    )
    plan = Plan(
        request.data,
        header,
        protocol,
        rig,
        materials.on(rig),
        cell,
        _snacks(request, protocol, own),
        steps,
        standing.kept,
        standing.unrated,
        standing.answered,
        snacks_won(earlier),
        sum(run.balance for run in earlier),
        request.skip_intro,
        request.rehearse,
        request.windowed,
        history.files,
    )
    if last:
        check_same_design(plan, last)
    if begun and not (request.resume or standing.redo):
        offer_to_resume(plan, standing.spoilt, ask)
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


def _snacks(request: Request, protocol: Protocol, own: Sequence[PastRun]) -> tuple[str, ...] | None:
    offered, wanted = protocol.settings.snacks, protocol.settings.outcomes
    kept = kept_snacks([run for run in own if not (request.snacks and run.false_start)], protocol)
    if not request.snacks:
        rate = protocol.settings.liking and not request.skip_intro
        return kept or (None if rate else offered[:wanted])
    asked = [snack.strip().lower() for snack in request.snacks.split(",")]
    chosen = tuple(snack for snack in offered if snack in asked)
    if not len(asked) == len(chosen) == wanted:
        many = ("one", "two", "three", "four")[wanted - 1]
        raise InputError(f"--snacks is {request.snacks}; it must be {many} of {','.join(offered)}.")
    if kept and set(kept) != set(chosen):
        raise InputError(f"--snacks is {request.snacks}, but their snacks are {','.join(kept)}.")
    return kept or chosen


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
    steps: Timetable,
    unrated: list[int],
) -> dict[str, Any]:
    settings = protocol.settings
    seconds = steps.seconds if rig.timed else None
    return {
        "cell": asdict(cell),
        "cell_number": cells(protocol).index(cell) + 1,
        "cells": len(cells(protocol)),
        "replaces": request.replaces,
        "rehearsal": request.rehearse,
        "rating_scale": [settings.rating_min, settings.rating_max],
        "design": protocol.design,
        "planned": {
            "blocks": blocks_in(steps),
            "phases": [step.phase for step in sum(steps, ()) if step.phase],
            "ratings": unrated,
            "seconds": seconds,
            "volumes": volumes(seconds, rig.tr) if seconds and rig.tr else None,
        },
        "rig": rig.model_dump(),
        "rig_name": str(request.rig),
        "process": [os.getpid(), psutil.Process().create_time()],
    }
