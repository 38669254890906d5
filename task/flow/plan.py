"""One run, as planned before the window opens."""

import math
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from ..counterbalancing import Cell
from ..hardware.rig import Rig
from ..log import Header
from ..protocol import Protocol
from ..timetable import Timetable
from .amounts import Currency
from .materials import Materials

SHOWN = ("picture", "video")  # the phases that can change what an outcome is worth


class Topic(NamedTuple):
    """What a rating is of: ``cause``, ``confidence``, ``liking`` or ``hunger``."""

    kind: str
    action: str = ""
    snack: str = ""


@dataclass(frozen=True)
class Plan:
    """All that a run needs to know."""

    data: Path
    header: Header
    protocol: Protocol
    rig: Rig
    materials: Materials
    cell: Cell
    snacks: tuple[str, ...] | None  # None until the participant has rated them
    timetable: Timetable  # of all that is still to do
    resumed: bool  # whether anything is kept from the visit's earlier runs, as follows
    unrated: Mapping[int, Collection[Topic]]  # blocks cut off in their ratings; those answered
    answered: Mapping[int, Collection[Topic]]  # likewise, by phase
    won: Counter[str]  # snacks that are not money
    balance: float
    skip_intro: bool
    rehearse: bool
    windowed: bool
    files: list[Path]  # those in the data folder when the cell was chosen

    @property
    def blocks(self) -> tuple[int, ...]:
        """Those still to play."""
        return blocks_in(self.timetable)

    @cached_property
    def currency(self) -> Currency | None:
        """How to write money, if there is any."""
        return Currency.of(self.protocol, self.materials.texts)


def blocks_in(timetable: Timetable) -> tuple[int, ...]:
    """The numbers of a run's blocks."""
    return tuple(n for step in timetable.clocked if step.kind == "blocks" for n in step.blocks)


def blocks_before(protocol: Protocol, phase: int) -> int:
    """How many blocks are played before the phase with this number."""
    return sum(len(earlier.rows(len(protocol.blocks))) for earlier in protocol.phases[: phase - 1])


def volumes(seconds: float, tr: float) -> int:
    """The volumes that cover a run, from the pulse that starts it."""
    return math.ceil(round(seconds / tr, 6))


def describe_length(timetable: Timetable, rig: Rig) -> str:
    """Tell the operator how long the run is, and how many volumes to set on the scanner."""
    if not timetable.clocked:
        return "No block is left to play, so no scan is needed."
    seconds = timetable.seconds
    if not rig.timed:
        others = sum(step.seconds for step in (*timetable.before, *timetable.after))
        return f"The run takes about {math.ceil((seconds + others) / 60)} min."
    length = f"The run lasts {seconds:g} s ({seconds // 60:g} min {seconds % 60:g} s)"
    if not rig.tr:
        return f"{length}."
    needed = volumes(seconds, rig.tr)
    scan = f"{length}: {needed} volumes at a TR of {rig.tr:g} s"
    if not rig.dummy_pulses:
        return f"{scan}."
    stored = needed + rig.dummy_pulses * rig.dummies_stored
    return f"{scan}, after {rig.dummy_pulses} dummy pulses. Set the scanner to store {stored}."
