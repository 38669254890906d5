"""What participants did and judged, by condition. ``labels.py`` says what a condition is."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress

import numpy as np
import pandas as pd

from ...task.contingency import Counts, count_contingency
from ...task.contrast import Contrast
from ...task.log import MICROSECONDS, microseconds
from ..data.keys import KEY
from ..data.recordings import Block, Cohort, Data, Recording, cohorts, recordings
from .labels import PAPER, condition_of, contrast_of, spells

CONDITIONS = PAPER.names
MAX_DELAY = 10  # seconds
WINDOWS = 24  # a time course has about this many points


@dataclass(frozen=True, eq=False)
class BehaviourSample(Cohort):
    """A cohort's blocks of one kind: one action or two, and signalled or not.

    A design that declares its own ``contrast`` is kept whole, since that may span the kinds.
    """

    signalled: bool
    contrast: Contrast = PAPER

    @property
    def difference(self) -> str:
        """The contrast, in words."""
        return " − ".join(self.contrast.names)

    @cached_property
    def lead(self) -> str:
        """The measure of choice: ``share`` where the two sides are on offer together."""
        sides = set(self.contrast.names)
        blocks = (b for r in self.recordings for b in r.blocks if len(b.conditions.earns) == 2)
        together = any(sides <= {s.condition for s in spells(b, self.contrast)} for b in blocks)
        return "share" if together else "presses"

    @cached_property
    def as_paper(self) -> bool:
        """Whether it is a design like the paper's, and so has the paper's figures and tests."""
        stated = any(math.isfinite(c.delta_p(action)) for c in self.plan for action in c.earns)
        one_each = self.actions == 1 or all(c.degraded != "both" for c in self.plan)
        labelled = any(c.label or c.label_by_action for c in self.plan)
        return self.contrast == PAPER and stated and one_each and not labelled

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

        Where the conditions take their turns, presses are scaled to the mean block's length.
        """
        table = block_measures(self.recordings, self.contrast)
        whole = table["cue"] == ""
        if self.lead == "presses" or not whole.all():
            table["presses"] = (
                table["presses"] * table["duration"][whole].mean() / table["duration"]
            )
        return table


def samples(data: Data) -> list[BehaviourSample]:
    """Split recordings by protocol, session, number of actions and signalling.

    A block with no free snacks has nothing to signal, so it goes with the signalled blocks only
    where the recording has no unsignalled free snack.
    """
    return [sample for cohort in cohorts(data) for sample in _split(cohort)]


def _split(cohort: Cohort) -> Iterator[BehaviourSample]:
    found, contrast = defaultdict(list), contrast_of(cohort.recordings)
    for recording in cohort.recordings:
        signals = {c.signalled for c in recording.plan if c.free}
        blocks = defaultdict(list)
        for block in (block for block in recording.blocks if block.conditions.earns):
            c = block.conditions
            kind = len(c.earns), c.signalled if c.free else signals == {True}
            blocks[kind if contrast == PAPER else (0, False)].append(block)
        for design, own in blocks.items():
            found[design].append(replace(recording, blocks=tuple(own)))
    for (_, signalled), members in sorted(found.items()):
        yield BehaviourSample(cohort.protocol, cohort.session, tuple(members), signalled, contrast)


def unsignalled_twins(
    sample: BehaviourSample, found: Sequence[BehaviourSample]
) -> list[BehaviourSample]:
    """For a signalled sample, the unsignalled ones of its session and number of actions."""
    same = (s for s in found if (s.session, s.actions) == (sample.session, sample.actions))
    return [s for s in same if sample.signalled and not s.signalled and s.contrast == PAPER]


def has_outcomes(recording: Recording) -> bool:
    """Whether outcomes were stored. The study's follow-up files have none."""
    imported = any(header.origin == "import" for header in recording.headers)
    return not imported or any(len(block.outcome_times) for block in recording.blocks)


def block_measures(data: Data, contrast: Contrast | None = None) -> pd.DataFrame:
    """A row per block and action: its conditions, presses, rating, and the counts behind ΔP.

    ``rating`` is of the action against its own snack. ``earned``, ``pressed``, ``free`` and
    ``idle`` are those of ``task.contingency.Counts``, and ``outcomes`` counts all the block's.
    What the log does not tell is NaN. Where the ``contrast`` (by default, each recording's) is of
    cues, further rows hold the presses under each kind of ``cue``.
    """
    design = ["p_earn", "p_free", "free_snack", "signalled", "delta_p_programmed"]
    counted = ["rating", *Counts._fields, "outcomes"]
    rows = []
    for recording in recordings(data):
        key, stored = recording.key.values(), has_outcomes(recording)
        sides = contrast or contrast_of([recording])
        for b in recording.blocks:
            c, counts = b.conditions, _counts(b, stored, recording.sourced)
            p_free, offered = np.nan if c.p_free is None else c.p_free, list(c.earns.items())
            for position, cue, label, condition, seconds, presses in spells(b, sides):
                action, snack = offered[position]
                same = snack == c.free_snack or snack in c.free
                free_snack = "same" if same else "different" if c.free_snack or c.free else ""
                whole = (b.ratings.get((action, snack), np.nan), *counts[position])
                rows.append(
                    (
                        *(*key, b.number, action, condition, seconds),
                        *(c.chance(action), p_free, free_snack, c.signalled, c.delta_p(action)),
                        *(presses, *((np.nan,) * len(whole) if cue else whole), label, cue),
                    )
                )
    first = [*KEY, "block", "action", "condition", "duration"]
    return pd.DataFrame(rows, columns=[*first, *design, "presses", *counted, "label", "cue"])


def block_counts(b: Block) -> list[Counts]:
    """What each action's experienced ΔP is made of, in one block."""
    c, events = b.conditions, (b.press_times, b.press_actions, b.outcome_snacks, b.outcome_free)
    counts = list(count_contingency(c, *events).values())
    if len(set(c.earns.values())) == len(c.earns):
        return counts
    # Both earn one outcome, which goes to the latest press of the bin that won it.
    ends = b.outcome_times[~b.outcome_free] - microseconds(c.delay)
    ends -= ends % microseconds(c.bin) if c.known else 0
    latest = np.append(b.press_actions, -1)[b.press_times.searchsorted(ends) - 1]
    return [
        own._replace(earned=int(np.sum(latest == position))) for position, own in enumerate(counts)
    ]


def _counts(b: Block, stored: bool, sourced: bool) -> list[tuple[float, ...]]:
    """Each action's ``Counts`` and the block's outcomes, as far as they were seen and are known."""
    outcomes = len(b.outcome_times) if stored and not b.conditions.hidden else np.nan
    if math.isnan(outcomes) or not sourced:
        return [(*[np.nan] * len(Counts._fields), outcomes)] * 2
    return [(*counts, outcomes) for counts in block_counts(b)]


def label_measures(sample: BehaviourSample) -> pd.DataFrame:
    """A row per participant and label, with an action's presses a minute and its mean rating."""
    blocks = block_measures(sample.recordings, sample.contrast)
    split = blocks.groupby(["participant", "block"])["cue"].transform("max") != ""
    shown = blocks[~split | (blocks["cue"] != "")].groupby(["participant", "label"])
    columns = {
        "press_rate": 60 * shown["presses"].sum() / shown["duration"].sum(),
        "rating": blocks.groupby(["participant", "label"])["rating"].mean().dropna(),
    }
    return pd.DataFrame(columns).reset_index()


def condition_measures(sample: BehaviourSample) -> pd.DataFrame:
    """A row per participant and condition, pooled over blocks.

    Columns: mean ``rating``; ``presses`` per block; ``share`` of the presses, in percent, in blocks
    that offer both sides; ``p_earned`` per bin with a press; experienced ``delta_p``; and the mean
    ``delay`` from a press to the next outcome. What cannot be computed is NaN.
    """
    blocks = sample.blocks
    grouped = blocks.groupby(["participant", "condition"])
    table = grouped[["rating", "presses"]].mean()
    sums = grouped[list(Counts._fields)].sum(min_count=1)
    if sample.actions == 2:
        places = list(zip(*(blocks[n].tolist() for n in ("participant", "block")), strict=True))
        first, second = (blocks["condition"].to_numpy() == name for name in sample.contrast.names)
        together = set(compress(places, first)).intersection(compress(places, second))
        both = blocks[(first | second) & [place in together for place in places]]
        presses = both.groupby(["participant", "condition"])["presses"].sum()
        table["share"] = 100 * presses / presses.groupby("participant").transform("sum")
    table["p_earned"] = sums["earned"] / sums["pressed"].where(sums["pressed"] > 0)
    table["delta_p"] = [Counts(*row).delta_p for row in sums.to_numpy()]
    table["delay"] = delays(sample).groupby(["participant", "condition"])["delay"].mean()
    return table.reset_index()


def participant_measures(sample: BehaviourSample) -> pd.DataFrame:
    """A row per participant, with each of ``condition_measures`` three times.

    The columns end in the names of the contrast's sides, such as ``_contingent`` and ``_degraded``,
    and in ``_difference`` (the first less the second). ``outcomes`` is the mean number per block.
    """
    return sample.measures.copy()


def _participant_measures(sample: BehaviourSample) -> pd.DataFrame:
    names = pd.Index([recording.participant for recording in sample.recordings], name="participant")
    long = condition_measures(sample).set_index(["participant", "condition"])
    by_condition = {
        name: long[long.index.get_level_values(1) == name].droplevel(1).reindex(names)
        for name in sample.contrast.names
    }
    first, second = by_condition.values()
    by_condition["difference"] = first - second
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
    blocks = blocks[(blocks["free_snack"] != "") | (blocks["p_free"] == 0)]  # or it is unknown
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
        for name, delay in _delays(block, sample.contrast)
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
                name = condition_of(block.conditions, action, sample.contrast)
                sums[recording.participant, name] += [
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
        presses = counts["presses"].where(index.isin(sample.contrast.names, "condition"))
        table["share"] = 100 * presses / presses.groupby(["participant", "time"]).transform("sum")
    return table.reset_index()


def _delays(block: Block, contrast: Contrast) -> Iterator[tuple[str, float]]:
    names = [condition_of(block.conditions, action, contrast) for action in block.conditions.earns]
    latest = np.searchsorted(block.press_times, block.outcome_times, side="right") - 1
    presses, times = latest[latest >= 0], block.outcome_times[latest >= 0]
    seconds = (times - block.press_times[presses]) / MICROSECONDS
    for action, delay in zip(block.press_actions[presses].tolist(), seconds.tolist(), strict=True):
        if delay <= MAX_DELAY:
            yield names[action], delay
