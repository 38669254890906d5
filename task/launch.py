"""Carry out a plan in the real room, and tell the operator how it went."""

import logging
import tempfile
from contextlib import closing
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

from .errors import InputError
from .flow.experiment import conduct, timed_scenes
from .flow.rehearsal import Rehearsal
from .flow.run import Run
from .log import LogWriter
from .log_reader import read_log
from .plan import Plan, describe_length
from .room.real import open_room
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
                path = _rescue(log) if "disk" in run.faults else log.path

    lines = [*summarise(read_log(path)), f"Snacks won: {list_snacks(run.won)}.", f"Log: {path}"]
    if path != log.path:
        lines.append(f"CHECK: the disk is full. Make room, and copy that file over {log.path}.")
    return why if path == log.path else "disk", lines


def _rescue(log: LogWriter) -> Path:
    """Save the whole log on some other disk."""
    for place in (Path.home(), Path(tempfile.gettempdir())):
        try:
            path = log.rescue(Path(tempfile.mkdtemp(prefix="vending-rescue-", dir=place)))
        except OSError:
            continue
        logger.warning("The data folder refused the last rows. The whole log is in %s.", path)
        return path
    raise InputError(
        f"{log.path}: the disk is full, and no other folder took a copy. The log is readable up "
        "to that point. Make room, and start the participant again to go on from there."
    )
