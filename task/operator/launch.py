"""Carry out a plan in the real room, and tell the operator how it went."""

import logging
import secrets
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

from PyQt6.QtCore import QLockFile

from ..errors import InputError
from ..flow.experiment import conduct, timed_scenes
from ..flow.plan import Plan, describe_length
from ..flow.rehearsal import Rehearsal
from ..flow.run import Run
from ..folder import csv_files
from ..hardware.room import open_room
from ..log import LogWriter
from ..log_reader import read_log
from .preflight import Request, admit
from .status import list_snacks
from .summary import summarise

LOCK_MS = 40_000  # Qt breaks a lock that a crash left behind after 30 s
logger = logging.getLogger(__name__)


def launch(request: Request, plan: Plan) -> tuple[str, list[str]]:
    """Run the plan that was made for the request. Returns why it ended, and its summary.

    After a pause in the scanner, the rest is a new run in the same window.
    """
    logger.info(describe_length(plan.timetable, plan.rig))
    rig = plan.rig.model_copy(update={"box_port": "", "marker_port": ""} if plan.rehearse else {})
    with open_room(rig, plan.materials, plan.windowed, timed_scenes(plan)) as room:
        while True:
            room_facts = {"psychopy": version("psychopy"), "pixels": room.window.pixels}
            plan, log = begin_log(request, plan, room_facts)
            with closing(log):
                run = Run(plan, Rehearsal(room, plan) if plan.rehearse else room, log)
                try:
                    why = conduct(run)
                finally:
                    rescued = rescue(log) if "disk" in run.faults else None
            if why != "paused" or "disk" in run.faults:
                break
            logger.info("\n".join(["That scan is over.", *summarise(read_log(log.path))]))
            request = replace(request, resume=True, yes=True, redo="")
            plan = admit(request)
            logger.info("The rest is a new scan. %s", describe_length(plan.timetable, plan.rig))
            room.window.prepare(timed_scenes(plan))
            room.restart()

    path = rescued or log.path
    lines = [*summarise(read_log(path)), *_winnings(run), f"Log: {path}"]
    if "disk" not in run.faults:
        return why, lines
    if rescued:
        advice = f"Make room, and copy the log named above over {log.path}."
    else:
        advice = "No other folder took a copy, so the log stops early. Make room, and start again."
    return "disk full", [*lines, f"CHECK: the disk is full. {advice}"]


def _winnings(run: Run) -> Iterator[str]:
    if run.won or not run.plan.currency:
        yield f"Snacks won: {list_snacks(run.won)}."
    if run.plan.currency:
        yield f"Money owed: {run.plan.currency.payable(run.balance)}."


def begin_log(request: Request, plan: Plan, facts: Mapping[str, Any]) -> tuple[Plan, LogWriter]:
    """Take the cell by writing the log. If another run has begun since the plan, choose anew."""
    lock = QLockFile(str(plan.data / ".choosing-a-cell.lock"))
    lock.tryLock(LOCK_MS)  # failing that, an unbalanced cell is better than no run
    try:
        if csv_files(plan.data) != plan.files:
            fresh = admit(replace(request, resume=True, yes=True, seed=plan.header.seed))
            if fresh.header.run != plan.header.run:
                raise InputError(f"{plan.header.participant} has just been started somewhere else.")
            plan = replace(plan, header=fresh.header, cell=fresh.cell)
        header = plan.header
        log = LogWriter(plan.data, replace(header, about={**header.about, **facts}))
    finally:
        lock.unlock()
    place = "a pilot" if header.pilot else f"cell {header.about['cell_number']}"
    logger.info("Participant %s, %s, with %s.", header.participant, place, plan.protocol.path)
    return plan, log


def rescue(log: LogWriter) -> Path | None:
    """Save the whole log on some other disk, if there is one."""
    for place in (Path.home, tempfile.gettempdir):
        with suppress(OSError), ExitStack() as on_failure:
            folder = Path(place(), f"vending-rescue-{secrets.token_hex(4)}")
            folder.mkdir(mode=0o700)
            on_failure.callback(shutil.rmtree, folder)
            path = log.rescue(folder)
            on_failure.pop_all()
            logger.warning("The data folder refused the last rows. The whole log is in %s.", path)
            return path
    return None
