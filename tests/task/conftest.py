import math
import os
import shutil
from contextlib import closing
from dataclasses import asdict
from functools import cache
from itertools import count

import pytest
from live_task import virtual_screen, write_protocol, write_settings
from serial_cable import Cable

from vending.task.counterbalancing import plan_blocks
from vending.task.flow.run import Input
from vending.task.log import Event, LogWriter, write_log
from vending.task.log_reader import read_log


class VirtualRoom:
    """A room with a 60 Hz screen, whose time passes only when it is asked to."""

    def __init__(self, script=()):
        self.time, self.frames = 0.0, []
        self.script = sorted(Input(e[0], "key", e[1]) if len(e) == 2 else Input(*e) for e in script)

    def now(self):
        return self.time

    def wait(self, until):
        self.time = max(self.time, until)
        assert self.time < 3600, "the run never ends"

    def inputs(self):
        heard = []
        while self.script and self.script[0].time <= self.time:
            heard.append(self.script.pop(0))
        if stalls := [one for one in heard if one.kind == "stall"]:
            self.time += float(stalls[0].name)
        if any(one.kind == "crash" for one in heard):
            raise RuntimeError("the graphics driver failed")
        return [one for one in heard if one.kind != "stall"]

    def show(self, scene):
        self.time = (math.floor(self.time * 60 + 1e-6) + 1) / 60
        self.frames.append((self.time, scene))
        return self.time

    def mark(self, events):
        pass


@pytest.fixture
def data(tmp_path):
    return tmp_path / "data"


@pytest.fixture
def admit(data, monkeypatch):
    """Plan a run in the test's data folder."""
    preflight = pytest.importorskip("vending.task.operator.preflight")
    monkeypatch.setattr(preflight, "load_materials", cache(preflight.load_materials))

    def plan(participant="007", ask=None, **options):
        options = {"data": data, "seed": 1, "skip_intro": True} | options
        return preflight.admit(preflight.Request(participant, **options), ask)

    return plan


@pytest.fixture
def play(admit):
    """Run a participant in a virtual room, and return the log and the frames shown.

    The script holds ``(time, key)``, or ``(time, kind, name)`` for other inputs.
    """
    from vending.task.flow.experiment import conduct
    from vending.task.flow.rehearsal import Rehearsal
    from vending.task.flow.run import Run

    def run(script=(), simulated=False, **options):
        plan, room = admit(**options), VirtualRoom(script)
        with closing(LogWriter(plan.data, plan.header)) as log:
            conduct(Run(plan, Rehearsal(room, plan) if simulated else room, log))
        return read_log(log.path), room.frames

    return run


@pytest.fixture
def attend(admit):
    """Write the bare log of a run that finished some blocks, and began the next if there is one."""

    def run(participant, finish=99, **options):
        plan = admit(participant, **options)
        events = [Event(None, 0, "assignment", detail={"snacks": plan.snacks})]
        conditions = plan_blocks(plan.protocol, plan.cell, plan.snacks)
        for index, block in enumerate(plan.blocks[: finish + 1]):
            start = 1000 * block + next(offsets)
            detail = asdict(conditions[block - 1])
            events.append(Event(block, start, "block_start", detail=detail))
            events.append(Event(block, start + 0.5, "press", "left"))
            snack = detail["earns"]["left"]
            events.append(Event(block, start + 1, "outcome", "left", snack, "earned"))
            if index < finish:
                ends = ("block_end", "tail_end", "rating_end")
                events += [Event(block, start + detail["duration"], end) for end in ends]
        write_log(plan.data, plan.header, events)
        return plan

    offsets = count()
    return run


@pytest.fixture
def short(tmp_path):
    return write_protocol(tmp_path, [6, 6])


@pytest.fixture
def design(tmp_path):
    """A protocol from the lines of its table, with no waiting between its blocks."""

    def write(*table, **settings):
        path = write_protocol(tmp_path, [], "own", **settings)
        (tmp_path / "own.csv").write_text("\n".join(table))
        return path

    return write


@pytest.fixture
def scanner(tmp_path):
    def rig(**settings):
        usual = {"left": 1, "right": 2, "trigger": 5, "tr": 2}
        return write_settings(tmp_path / "room.yaml", **usual | settings)

    return rig


@pytest.fixture
def screen():
    pytest.importorskip("psychopy.constants")
    if not shutil.which("Xvfb"):
        pytest.skip("the window is tested on Xvfb, which is not installed")
    with virtual_screen() as screen:
        yield screen


def _cable(link):
    if not hasattr(os, "openpty"):
        pytest.skip("serial devices are tested on pseudo-terminals, which Windows lacks")
    cable = Cable(link)
    yield cable
    cable.unplug()


@pytest.fixture
def cable(tmp_path):
    yield from _cable(tmp_path / "port")


@pytest.fixture
def second_cable(tmp_path):
    yield from _cable(tmp_path / "second-port")
