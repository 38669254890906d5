"""The habit model: what an animal does next, from its recent past, with nothing learnt.

Each action's log odds are a weighted sum of the terms below, with weights that never change. The
terms cover what the SARSA models' states hold, so those models gain only by changing their values.
"""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from ...task.log import MICROSECONDS, microseconds
from .days import REWARDED
from .replay import Replay
from .steps import EAT, PRESS, VISIT, WAIT

TRACES = (0.7, 2.5, 9.0, 32.0)  # seconds over which each kind of event's traces fade
PAUSES, RUNS = 14, 6  # how many quantiles bound the bins of each
RATES = (10.0, 60.0, 400.0, 2500.0)  # seconds over which recent rates are taken, across days too
USUAL = 0.1  # actions per second, which rates are measured against and start from
STATES = 25  # a sequence model's commonest states, which get a term each
ENTRY = 3  # beside PRESS, VISIT and EAT: any entry to the magazine


class Habit:
    """One animal's terms. They use only what came before a choice."""

    def __init__(self, replay: Replay) -> None:
        self._replay, self._steps = replay, replay.course.steps
        starts, days, action = replay.course.starts, replay.rat.days, self._steps.action
        self._day = np.repeat(np.arange(len(days)), np.diff(starts))
        self._dawns = np.cumsum([0, *(day.duration + 1 for day in days)])
        self._time = self._steps.time + self._dawns[self._day]  # with the days end to end
        rewards = [day.of(REWARDED) + dawn for day, dawn in zip(days, self._dawns, strict=False)]
        self._rewards, self._acts = np.concatenate(rewards), np.flatnonzero(action != WAIT)
        self._pressed = action[self._acts] == PRESS
        # Of each kind, how many came before each action, and after the last
        kinds = [*(action[self._acts] == kind for kind in (PRESS, VISIT, EAT)), ~self._pressed]
        self._counts = [np.append(0, np.cumsum(kind)) for kind in kinds]
        self._times = [self._time[self._acts[kind]] for kind in kinds]

    def terms(self, rows: np.ndarray) -> np.ndarray:
        """The terms at some steps, as terms × steps. The first is 1."""
        done, food = np.searchsorted(self._acts, rows), self._steps.food[rows]
        now, dawn = self._began(rows), self._dawns[self._day[rows]]
        meals = self._counts[EAT][done] - np.searchsorted(self._times[EAT], dawn)
        terms = [
            *(np.ones(len(rows)), food, (now - dawn) / microseconds(1800), np.log1p(meals) / 3),
            *self._traces(rows, done, now, dawn),
            *self._rates(done, now),
            *(self._pause(rows) >= self._edges[0][:, None]),
            *(self._runs[done] >= self._edges[1][:, None]),
            *(self._runs[done] <= -np.array([[1], [2]])),
            *(self._steps.cue[rows] == self._states[:, None]),
        ]
        return np.array(terms, float)

    def _traces(
        self, rows: np.ndarray, done: np.ndarray, now: np.ndarray, dawn: np.ndarray
    ) -> Iterator[np.ndarray]:
        """Each kind of event's traces, one where food waits, and one where it was the latest."""
        before = [(self._times[kind], self._counts[kind][done]) for kind in (PRESS, VISIT, EAT)]
        before.append((self._rewards, np.searchsorted(self._rewards, self._time[rows])))
        lasts = np.array([np.append(-1, times)[count] for times, count in before])
        for last, latest in zip(lasts, lasts == lasts.max(axis=0), strict=True):
            gap = np.maximum(now - last, 0) / MICROSECONDS
            own = [np.exp(-np.minimum(gap / length, 30)) * (last >= dawn) for length in TRACES]
            yield from (*own, own[1] * self._steps.food[rows], own[2] * latest)

    def _rates(self, done: np.ndarray, now: np.ndarray) -> Iterator[np.ndarray]:
        """The logs of the recent rates of pressing, since there was a lever, and of visiting."""
        course = self._replay.course
        lever = self._dawns[np.searchsorted(course.starts, course.lever_from)]
        for kind, begun in ((PRESS, lever), (ENTRY, 0)):
            count, offered = self._counts[kind][done], np.maximum(now - begun, 0) / MICROSECONDS
            for length, sums in zip(RATES, self._sums[kind], strict=True):
                events = np.exp(sums[count] - now / microseconds(length))
                yield np.log((events + 1) / (1 - USUAL * length * np.expm1(-offered / length)))

    def _began(self, rows: np.ndarray) -> np.ndarray:
        """When each choice was put to the animal. A step's own time would give the choice away."""
        if self._replay.memory:
            return np.maximum((rows > 0) * self._time[rows - 1], self._dawns[self._day[rows]])
        return self._time[rows] - self._steps.time[rows] % microseconds(self._replay.timing.step)

    def _pause(self, rows: np.ndarray) -> np.ndarray:
        """Whole time steps since the last action, or since the day began."""
        last = np.append(0, self._time[self._acts])[np.searchsorted(self._acts, rows)]
        pause = self._began(rows) - np.maximum(last, self._dawns[self._day[rows]])
        return -(-pause // microseconds(self._replay.timing.step))

    @cached_property
    def _runs(self) -> np.ndarray:
        """Before each action and after the last: presses in a row, or minus the visits in a row."""
        index, sign = np.arange(len(self._acts)), np.where(self._pressed, 1, -1)
        first = np.maximum.accumulate(index * (np.diff(sign, prepend=0) != 0))
        return np.append(0, sign * (index - first + 1))

    @cached_property
    def _edges(self) -> tuple[np.ndarray, np.ndarray]:
        """The bins of the pause before an action, and of the run of presses before a visit."""
        ended = self._runs[:-1][~self._pressed]
        return _bins(self._pause(self._acts), PAUSES), _bins(np.append(1, ended[ended > 0]), RUNS)

    @cached_property
    def _sums(self) -> dict[int, list[np.ndarray]]:
        """The logs of the running sums of e^(time / length), over presses and over visits."""
        return {
            kind: [
                np.logaddexp.accumulate(
                    np.append(-np.inf, self._times[kind] / microseconds(length))
                )
                for length in RATES
            ]
            for kind in (PRESS, ENTRY)
        }

    @cached_property
    def _states(self) -> np.ndarray:
        commonest = np.argsort(-np.bincount(self._steps.cue), kind="stable")
        return commonest[: STATES if self._replay.memory else 0]


def _bins(values: np.ndarray, count: int) -> np.ndarray:
    """Edges at quantiles. A value that is common enough to be two of them gets a bin to itself."""
    edges = np.quantile(values, np.linspace(0.01, 0.99, count), method="lower")
    return np.setdiff1d([*edges, *edges[1:][np.diff(edges) == 0] + 1], [0])
