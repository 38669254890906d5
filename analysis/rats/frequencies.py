"""The paper's analyses: how often an action comes, given a trace or the last events."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from . import factorized, sequence
from .days import Day
from .models import Parameters, Timing
from .steps import EVENTS, WAIT, acts

ACTIONS = ("press", "visit")  # a visit here is any entry to the magazine, with or without food


@dataclass(frozen=True, eq=False)
class Tally:
    """How one day's actions, real or predicted, become frequencies in each context."""

    contexts: list[str]
    weights: np.ndarray  # contexts × steps
    exposure: np.ndarray  # a trace's integral, or the passages that end with no action
    per_passage: bool
    acts: np.ndarray  # what the animal did, as 2 × steps

    def frequencies(self, acts: np.ndarray) -> np.ndarray:
        """Contexts × 2, and NaN for a context that never came."""
        counts = self.weights @ acts.T
        return counts / self._exposure(counts)

    def slopes(self, acts: np.ndarray, changes: np.ndarray) -> np.ndarray:
        """How ``changes`` in the counts, as ... × contexts × 2, move the frequencies that exist."""
        counts = self.weights @ acts.T
        exposure = self._exposure(counts)
        passages = self.per_passage * changes.sum(axis=-1, keepdims=True)
        return np.where(
            exposure > 0, (changes - passages * counts / exposure) / exposure, 0 * changes
        )

    def at(self, rows: np.ndarray) -> "Tally":
        """The tally of some steps."""
        return replace(self, weights=self.weights.take(rows, 1), acts=self.acts.take(rows, 1))

    def _exposure(self, counts: np.ndarray) -> np.ndarray:
        exposure = self.exposure + self.per_passage * counts.sum(axis=1)
        return np.where(self._met & (exposure > 0), exposure, np.nan)[:, None]

    @property
    def observed(self) -> np.ndarray:
        """The animal's own frequencies."""
        return self.frequencies(self.acts)

    @cached_property
    def _met(self) -> np.ndarray:
        return self.weights.max(axis=1, initial=0) > 1e-9


def tally(day: Day, timing: Timing, memory: int) -> Tally:
    """The tally by sequences of ``memory`` events, or by traces if that is 0."""
    return _by_sequence(day, timing, memory) if memory else _by_trace(day, timing)


def _by_trace(day: Day, timing: Timing) -> Tally:
    """Actions per second: the trace summed over the action's times, over the trace's integral."""
    steps = factorized.day_steps(day, timing)
    traces = factorized.traces(steps, Parameters(), timing.step)
    integrals = traces @ (steps.cue & factorized.MOVED > 0) * timing.step
    return Tally(list(EVENTS), traces, integrals, False, acts(steps.action))


def _by_sequence(day: Day, timing: Timing, memory: int) -> Tally:
    """The share of passages through a state that end in the action, however long they last."""
    steps = sequence.day_steps(day, timing, memory)
    states = np.arange(5**memory)
    weights = 1.0 * (steps.cue == states[:, None])
    # A wait ends a passage only if an event follows it, and an event need not change the state.
    events = np.searchsorted(day.times, steps.time)
    ends = (np.diff(steps.cue, append=-1) != 0) | (np.diff(events, append=-1) != 0)
    idle = weights @ (ends & (steps.action == WAIT))
    return Tally(
        [sequence.state_name(s, memory) for s in states], weights, idle, True, acts(steps.action)
    )


def group_mean(tables: list[np.ndarray]) -> np.ndarray:
    """The mean over animals, in each context over those that met it; 0 where none did."""
    stack = np.array(tables)
    return np.nansum(stack, axis=0) / np.maximum(np.isfinite(stack).sum(axis=0), 1)
