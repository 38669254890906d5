"""Carry out a plan in the real room, and tell the operator how it went."""

import logging
import shutil
import tempfile
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

from ..flow.experiment import conduct, timed_scenes
from ..flow.plan import Plan, describe_length
from ..flow.rehearsal import Rehearsal
from ..flow.run import Run
from ..hardware.room import open_room
from ..log import LogWriter
from ..log_reader import read_log
from .status import list_snacks
from .summary import summarise

logger = logging.getLogger(__name__)


def launch(plan: Plan) -> tuple[str, list[str]]:
    """Run the plan. Returns why it ended, and the lines of its summary."""
    header = plan.header
    place = "a pilot" if header.pilot else f"cell {header.about['cell_number']}"
    logger.info("Participant %s, %s, with %s.", header.participant, place, plan.protocol.path)
    logger.info(describe_length(plan.protocol, plan.rig, plan.blocks))

    rig = plan.rig.model_copy(update={"box_port": "", "marker_port": ""} if plan.rehearse else {})
    with open_room(rig, plan.materials, plan.windowed, timed_scenes(plan)) as room:
        room_facts = {"psychopy": version("psychopy"), "pixels": room.window.pixels}
        log = LogWriter(plan.data, replace(header, about={**header.about, **room_facts}))
        with closing(log):
            run = Run(plan, Rehearsal(room, plan) if plan.rehearse else room, log)
            try:
                why = conduct(run)
            finally:
                rescued = rescue(log) if "disk" in run.faults else None

    path = rescued or log.path
    lines = [*summarise(read_log(path)), f"Snacks won: {list_snacks(run.won)}.", f"Log: {path}"]
    if "disk" not in run.faults:
        return why, lines
    if rescued:
        advice = f"Make room, and copy the log named above over {log.path}."
    else:
        advice = "No other folder took a copy, so the log stops early. Make room, and start again."
    return "disk full", [*lines, f"CHECK: the disk is full. {advice}"]


def rescue(log: LogWriter) -> Path | None:
    """Save the whole log on some other disk, if there is one."""
    for place in (Path.home(), None):  # None is the temporary folder
        with suppress(OSError), ExitStack() as on_failure:
            folder = tempfile.mkdtemp(prefix="vending-rescue-", dir=place)
            on_failure.callback(shutil.rmtree, folder)
            path = log.rescue(Path(folder))
            on_failure.pop_all()
            logger.warning("The data folder refused the last rows. The whole log is in %s.", path)
            return path
    return None
