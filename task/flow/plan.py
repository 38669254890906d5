"""One run, as planned before the window opens."""

import math
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

from ..conditions import TAIL_BINS
from ..counterbalancing import Cell
from ..hardware.rig import Rig
from ..log import Header
from ..protocol import Protocol
from .materials import Materials


@dataclass(frozen=True)
class Plan:
    """All that a run needs to know."""

    data: Path
    header: Header
    protocol: Protocol
    rig: Rig
    materials: Materials
    cell: Cell
    snacks: tuple[str, str] | None  # None until the participant has rated them
    blocks: tuple[int, ...]  # those still to do
    unrated: Mapping[int, Collection[tuple[str, str]]]  # cut off in their ratings; those answered
    won: Counter[str]  # in the interrupted runs before this one
    skip_intro: bool
    rehearse: bool
    windowed: bool
    files: list[Path]  # those in the data folder when the cell was chosen


def block_seconds(protocol: Protocol, block: int) -> float:
    """A block's length, with its tail."""
    return protocol.blocks[block - 1].duration + TAIL_BINS * protocol.settings.bin


def run_seconds(protocol: Protocol, blocks: tuple[int, ...]) -> float:
    """The length of a run with timed ratings, from its first block to its last rating."""
    settings = protocol.settings
    playing = sum(block_seconds(protocol, block) + settings.rating_seconds for block in blocks)
    return playing + len(blocks[1:]) * settings.pause_seconds


def volumes(seconds: float, tr: float) -> int:
    """The volumes that cover a run, from the pulse that starts it."""
    return math.ceil(round(seconds / tr, 6))


def describe_length(protocol: Protocol, rig: Rig, blocks: tuple[int, ...]) -> str:
    """Tell the operator how long the run is, and how many volumes to set on the scanner."""
    if not blocks:
        return "Only ratings are left to ask, so no scan is needed."
    seconds = run_seconds(protocol, blocks)
    if not rig.timed:
        return f"The run takes about {math.ceil(seconds / 60)} min."
    length = f"The run lasts {seconds:g} s ({seconds // 60:g} min {seconds % 60:g} s)"
    if not rig.tr:
        return f"{length}."
    needed = volumes(seconds, rig.tr)
    scan = f"{length}: {needed} volumes at a TR of {rig.tr:g} s"
    if not rig.dummy_pulses:
        return f"{scan}."
    stored = needed + rig.dummy_pulses * rig.dummies_stored
    return f"{scan}, after {rig.dummy_pulses} dummy pulses. Set the scanner to store {stored}."
