"""What participants did and judged, by condition. Every label comes from a block's conditions.

Where free snacks fall, an action is *degraded* if they are its own snack, and *contingent* if
they are not. In a block with no free snacks it is *baseline*.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from ...task.contingency import Counts, count_contingency
from ...task.log import MICROSECONDS
from ..data.keys import KEY
from ..data.recordings import Block, Cohort, Data, Recording, cohorts, recordings

CONDITIONS = ("contingent", "degraded")
MAX_DELAY = 10  # seconds
WINDOWS = 24  # a time course has about this many points


@dataclass(frozen=True, eq=False)
class BehaviourSample(Cohort):
    """A cohort's blocks of one kind: one action or two, and signalled or not."""

    signalled: bool

    @property
    def design(self) -> str:
        """The kind of block, in words."""
        actions = "one action" if self.actions == 1 else "two actions"
        return f"{actions}, signalled" if self.signalled else actions

    @property
    def key(self) -> dict[str, str]:
        """The columns that name this sample in a table."""
        return super().key | {"design": self.design}

    @property
    def scale(self) -> tuple[float, float]:
        """The lowest and highest rating on offer."""
        return self.recordings[0].rating_scale

    @cached_property
    def measures(self) -> pd.DataFrame:
        """What ``participant_measures`` copies."""
        return _participant_measures(self)

    @cached_property
    def blocks(self) -> pd.DataFrame:
        """``block_measures`` of the recordings.

        With one action the conditions are different blocks, so presses are scaled to one length.
        """
        table = block_measures(self.recordings)
        if self.actions == 1:
            table["presses"] = table["presses"] * table["duration"].mean() / table["duration"]
        return table


def samples(data: Data) -> list[BehaviourSample]:
    """Split recordings by protocol, session, number of actions and signalling.

    A block with no free snacks has nothing to signal, so it goes with the signalled blocks only
    where the recording has no unsignalled free snack.
    """
    return [sample for cohort in cohorts(data) for sample in _split(cohort)]


def _split(cohort: Cohort) -> Iterator[BehaviourSample]:
    found = defaultdict(list)
    for recording in cohort.recordings:
        signals = {b.conditions.signalled for b in recording.blocks if b.conditions.p_free}
        blocks = defaultdict(list)
        for block in recording.blocks:
            c = block.conditions
            blocks[len(c.earns), c.signalled if c.p_free else signals == {True}].append(block)
        for design, own in blocks.items():
            found[design].append(replace(recording, blocks=tuple(own)))
    for (_, signalled), members in sorted(found.items()):
        yield BehaviourSample(cohort.protocol, cohort.session, tuple(members), signalled)


def unsignalled_twins(
    sample: BehaviourSample, found: Sequence[BehaviourSample]
) -> list[BehaviourSample]:
    """For a signalled sample, the unsignalled ones of its session and number of actions."""
    same = (s for s in found if (s.session, s.actions) == (sample.session, sample.actions))
    return [s for s in same if sample.signalled and not s.signalled]


def has_outcomes(recording: Recording) -> bool:
    """Whether outcomes were stored. The study's follow-up files have none."""
    imported = any(header.origin == "import" for header in recording.headers)
    return not imported or any(len(block.outcome_times) for block in recording.blocks)


def block_measures(data: Data) -> pd.DataFrame:
    """A row per block and action: its conditions, presses, rating, and the counts behind ΔP.

    ``rating`` is of the action against its own snack. ``earned``, ``pressed``, ``free`` and
    ``idle`` are those of ``task.contingency.Counts``, and ``outcomes`` counts all the block's.
    """
    design = ["condition", "duration", "p_earn", "p_free", "free_snack", "signalled"]
    columns = [*KEY, "block", "action", *design, "presses", "rating", *Counts._fields, "outcomes"]
    rows = []
    for recording in recordings(data):
        stored = has_outcomes(recording)
        for b in recording.blocks:
            c = b.conditions
            counts = count_contingency(
                c, b.press_times, b.press_actions, b.outcome_snacks, b.outcome_free
            )
            for position, (action, snack) in enumerate(c.earns.items()):
                free_snack = "same" if snack == c.free_snack else "different"
                outcomes = (*counts[action], len(b.outcome_times)) if stored else (np.nan,) * 5
                rows.append(
                    (
                        *(*recording.key.values(), b.number, action, c.condition(action)),
                        *(c.duration, c.p_earn, c.p_free, free_snack, c.signalled),
                        int(np.sum(b.press_actions == position)),
                        b.ratings.get((action, snack), np.nan),
                        *outcomes,
                    )
                )
    return pd.DataFrame(rows, columns=columns)


def condition_measures(sample: BehaviourSample) -> pd.DataFrame:
    """A row per participant and condition, pooled over blocks.

    Columns: mean ``rating``; ``presses`` per block; ``share`` of the presses, in percent (two
    actions only); ``p_earned`` per bin with a press; experienced ``delta_p``; and the mean
    ``delay`` from a press to the next outcome. What cannot be computed is NaN.
    """
    grouped = sample.blocks.groupby(["participant", "condition"])
    table = grouped[["rating", "presses"]].mean()
    sums = grouped[["presses", *Counts._fields]].sum(min_count=1)
    if sample.actions == 2:
        presses = sums["presses"].drop("baseline", level="condition", errors="ignore")
        table["share"] = 100 * presses / presses.groupby("participant").transform("sum")
    table["p_earned"] = sums["earned"] / sums["pressed"].where(sums["pressed"] > 0)
    table["delta_p"] = [Counts(*row).delta_p for row in sums[list(Counts._fields)].to_numpy()]
    table["delay"] = delays(sample).groupby(["participant", "condition"])["delay"].mean()
    return table.reset_index()


def participant_measures(sample: BehaviourSample) -> pd.DataFrame:
    """A row per participant, with each of ``condition_measures`` three times.

    The columns end in ``_contingent``, ``_degraded`` and ``_difference`` (the first less the
    second). ``outcomes`` is the mean number per block.
    """
    return sample.measures.copy()


def _participant_measures(sample: BehaviourSample) -> pd.DataFrame:
    names = pd.Index([recording.participant for recording in sample.recordings], name="participant")
    long = condition_measures(sample).set_index(["participant", "condition"])
    by_condition = {
        name: long[long.index.get_level_values(1) == name].droplevel(1).reindex(names)
        for name in CONDITIONS
    }
    by_condition["difference"] = by_condition["contingent"] - by_condition["degraded"]
    table = pd.DataFrame(
        {f"{m}_{name}": values[m] for m in long.columns for name, values in by_condition.items()}
    )
    table["outcomes"] = sample.blocks.groupby("participant")["outcomes"].mean()
    return table.reset_index()


def cell_measures(sample: BehaviourSample) -> pd.DataFrame:
    """Experiment 2's cells: mean presses and rating by participant, free snack and ``delta_p``.

    As in the paper, that is ``p_earn - p_free``, whichever snack is free.
    """
    blocks = sample.blocks.assign(delta_p=lambda b: (b["p_earn"] - b["p_free"]).round(6))
    cells = blocks.groupby(["participant", "free_snack", "delta_p"])[["presses", "rating"]]
    return cells.mean().reset_index()


def delays(sample: BehaviourSample) -> pd.DataFrame:
    """A row per outcome, earned or free, that came within 10 s of the block's latest press.

    ``condition`` is that press's, and ``delay`` is in seconds.
    """
    rows = [
        (recording.participant, name, delay)
        for recording in sample.recordings
        for block in recording.blocks
        for name, delay in _delays(block)
    ]
    table = pd.DataFrame(rows, columns=["participant", "condition", "delay"])
    return table.astype({"delay": float})


def time_course(sample: BehaviourSample) -> pd.DataFrame:
    """Pressing over the time in a block: a row per participant, condition and window.

    ``time`` is the window's middle, and ``p_press`` the part of its whole seconds that held a
    press of that action. With two actions, ``share`` is its percentage of the window's presses.
    Windows cover the median block.
    """
    lengths = [b.conditions.duration for r in sample.recordings for b in r.blocks]
    width = math.ceil(np.median(lengths).round() / WINDOWS) or 1
    windows = int(np.median(lengths) // width) or 1
    sums: dict[tuple[str, str], np.ndarray] = defaultdict(lambda: np.zeros((3, windows)))
    for recording in sample.recordings:
        for block in recording.blocks:
            whole = min(int(block.conditions.duration) or 1, windows * width)
            for position, action in enumerate(block.conditions.earns):
                second = block.press_times[block.press_actions == position] // MICROSECONDS
                second = second[second < whole]
                sums[recording.participant, block.conditions.condition(action)] += [
                    np.bincount(seconds // width, minlength=windows)
                    for seconds in (np.arange(whole), np.unique(second), second)
                ]
    index = pd.MultiIndex.from_tuples(
        [(*key, (window + 0.5) * width) for key in sums for window in range(windows)],
        names=["participant", "condition", "time"],
    )
    counts = pd.DataFrame(np.hstack(list(sums.values())).T, index, ["all", "pressed", "presses"])
    table = (counts["pressed"] / counts["all"]).to_frame("p_press")
    if sample.actions == 2:
        presses = counts["presses"].where(index.get_level_values("condition") != "baseline")
        table["share"] = 100 * presses / presses.groupby(["participant", "time"]).transform("sum")
    return table.reset_index()


def _delays(block: Block) -> Iterator[tuple[str, float]]:
    names = [block.conditions.condition(action) for action in block.conditions.earns]
    latest = np.searchsorted(block.press_times, block.outcome_times, side="right") - 1
    presses, times = latest[latest >= 0], block.outcome_times[latest >= 0]
    seconds = (times - block.press_times[presses]) / MICROSECONDS
    for action, delay in zip(block.press_actions[presses].tolist(), seconds.tolist(), strict=True):
        if delay <= MAX_DELAY:
            yield names[action], delay
