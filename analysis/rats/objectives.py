"""What a fit makes small, as residuals for SciPy's bounded least squares."""

from collections.abc import Sequence
from functools import cached_property
from typing import Protocol

import numpy as np

from . import policy
from .frequencies import Tally, group_mean, tally
from .models import LEARNING, PARAMETERS, Parameters
from .replay import Replay
from .steps import Course

LOGGED = ("alpha", "beta", "trace")
GRIDDED = ("alpha", "gamma", "trace")
NUDGE = 1e-6
SAMPLE = 3000  # actions, and waits, that a rough copy of an objective keeps


class Space:
    """Some parameters as a point, on scales that make the search's valleys straight.

    The first ``learning`` of its ``names`` change the values, and the others do not.
    """

    def __init__(self, names: Sequence[str], others: Parameters) -> None:
        self.names, self.others = sorted(names, key=lambda name: name not in LEARNING), others
        self.learning = sum(name in LEARNING for name in names)
        self._logged = np.isin(self.names, LOGGED)
        self._limits = np.transpose([(PARAMETERS[n].low, PARAMETERS[n].high) for n in self.names])
        self.low, self.high = (self._scaled(limit) for limit in self._limits)

    def point(self, p: Parameters) -> np.ndarray:
        """Where ``p`` lies."""
        return self._scaled(np.array([getattr(p, name) for name in self.names]))

    def parameters(self, point: np.ndarray) -> Parameters:
        """The parameters at ``point``."""
        values = np.where(self._logged, np.exp(point), point).clip(*self._limits)
        return self.others._replace(**dict(zip(self.names, values.tolist(), strict=True)))

    def on_bound(self, p: Parameters) -> list[str]:
        """The parameters that lie within a thousandth of their range from a bound."""
        shares = (self.point(p) - self.low) / (self.high - self.low)
        return [name for name, x in zip(self.names, shares, strict=True) if min(x, 1 - x) < 1e-3]

    def holding(self, p: Parameters) -> "Space":
        """What is left to fit when alpha, gamma and the trace are held at ``p``."""
        return Space([name for name in self.names if name not in GRIDDED], p)

    def _scaled(self, values: np.ndarray) -> np.ndarray:
        return np.log(values, out=values.astype(float), where=self._logged)


class Objective(Protocol):
    """Residuals, infinite where the values diverge, and their slopes."""

    space: Space
    tolerance: float  # a search stops when a step gains less than this share

    def residuals(self, point: np.ndarray) -> np.ndarray: ...

    def jacobian(self, point: np.ndarray) -> np.ndarray: ...

    def rough(self, p: Parameters) -> "Objective":
        """A quick copy, on a sample of the steps, with learning held at ``p``."""


class Likelihood:
    """The animals' summed nll, in a form that turns Gauss-Newton steps into Fisher scoring.

    Half the residuals' square is the nll, ``J'r`` is its gradient, and ``J'J`` is Fisher's
    information (plus a term that vanishes with the gradient).
    """

    tolerance = 1e-9

    def __init__(self, replays: Sequence[Replay], space: Space) -> None:
        self.replays, self.space = replays, space
        longest = max(replay.course.starts[-1] for replay in replays)
        self._room = np.empty((len(self.space.names) + 1) * 2 * longest)

    def residuals(self, point: np.ndarray) -> np.ndarray:
        """The root of twice the nll, and then a 0 for each parameter."""
        p = self.space.parameters(point)
        nll = sum(replay.predict(p).nll for replay in self.replays)
        return np.append(np.sqrt(2 * nll), np.zeros(len(point)))

    def jacobian(self, point: np.ndarray) -> np.ndarray:
        """The gradient over that root, and then the root of the information."""
        p, count = self.space.parameters(point), len(point)
        nll, gradient, information = 1e-12, np.zeros(count), np.zeros((count, count))
        nudged = [_nudged(p, name) for name in self.space.names[: self.space.learning]]
        for replay in self.replays:
            steps = replay.course.starts[-1]
            room = self._room[: (count + 1) * 2 * steps].reshape(count + 1, 2, steps)
            replay.values_at([p, *nudged], room[: 1 + len(nudged)])
            values, slopes = room[0], room[1:]
            for name, slope in zip(self.space.names, slopes, strict=True):
                _fill_slope(p, name, values, slope)
            prediction = replay.predict(p, values=values)
            policy.information(replay.course.steps, prediction.probabilities, slopes, gradient)
            flat = slopes.reshape(count, -1)
            nll, information = nll + prediction.nll, information + flat @ flat.T
        sizes, directions = np.linalg.eigh(information)
        return np.vstack([gradient / np.sqrt(2 * nll), (directions * np.sqrt(abs(sizes))).T])

    def rough(self, p: Parameters) -> "Likelihood":
        """A quick copy, on a sample of the steps, with learning held at ``p``."""
        held = [r.held(p, *sample) for r, sample in zip(self.replays, self._samples, strict=True)]
        return Likelihood(held, self.space.holding(p))

    @cached_property
    def _samples(self) -> list[tuple[np.ndarray, Course]]:
        return [replay.course.sample(_share(self.replays)) for replay in self.replays]


class Frequencies:
    """The paper's method: predicted less observed frequencies, on the last training day."""

    tolerance = 1e-3

    def __init__(
        self, replays: Sequence[Replay], space: Space, tallies: Sequence[Tally] = ()
    ) -> None:
        self.replays, self.space = replays, space
        self._tallies = tallies or [
            tally(r.rat.days[r.rat.last_training_day], r.timing, min(r.model.memory, 1))
            for r in replays
        ]
        self._observed = group_mean([own.observed for own in self._tallies])

    def residuals(self, point: np.ndarray) -> np.ndarray:
        """The difference for each context and action."""
        return self.differences([self.space.parameters(point)])[0]

    def jacobian(self, point: np.ndarray) -> np.ndarray:
        """Their slopes, by a nudge away from the upper bounds."""
        nudges = np.where(point + NUDGE < self.space.high, NUDGE, -NUDGE)
        points = [point, *(point + np.diag(nudges))]
        differences = self.differences([self.space.parameters(other) for other in points])
        slopes = (differences[1:] - differences[0]).T / nudges
        return np.where(np.isfinite(slopes), slopes, 0)

    def differences(self, sets: list[Parameters]) -> np.ndarray:
        """A row for each set of parameters, infinite if the values diverge on any day."""
        keys = [tuple(getattr(p, name) for name in LEARNING) for p in sets]
        distinct = dict(zip(keys, sets, strict=True))
        predicted, diverged = [], np.zeros(len(sets), bool)
        for replay, own in zip(self.replays, self._tallies, strict=True):
            learnt = dict(zip(distinct, replay.values_at(list(distinct.values())), strict=True))
            tables = []
            for index, (key, p) in enumerate(zip(keys, sets, strict=True)):
                diverged[index] |= policy.any_diverged(learnt[key])
                prediction = replay.predict(p, replay.rat.last_training_day, learnt[key])
                tables.append(own.frequencies(prediction.probabilities))
            predicted.append(np.array(tables))
        differences = (group_mean(predicted) - self._observed).reshape(len(sets), -1)
        return np.where(diverged[:, None], np.inf, differences)

    def rough(self, p: Parameters) -> "Frequencies":
        """A quick copy, on a sample of the steps, with learning held at ``p``."""
        held, tallies = [], []
        for replay, own, (rows, sample) in zip(
            self.replays, self._tallies, self._samples, strict=True
        ):
            first = replay.course.starts[replay.rat.last_training_day]
            held.append(replay.held(p, rows, sample))
            tallies.append(own.sample(rows - first, sample.steps.weight))
        return Frequencies(held, self.space.holding(p), tallies)

    @cached_property
    def _samples(self) -> list[tuple[np.ndarray, Course]]:
        size = _share(self.replays)
        return [r.course.sample(size, r.rat.last_training_day) for r in self.replays]


def _share(replays: Sequence[Replay]) -> int:
    return max(SAMPLE // len(replays), 300)


def _nudged(p: Parameters, name: str) -> Parameters:
    value = getattr(p, name)
    return p._replace(**{name: value + NUDGE * (value if name in LOGGED else 1)})


def _fill_slope(p: Parameters, name: str, values: np.ndarray, slope: np.ndarray) -> None:
    """How the two log odds change at each step, along one axis of the ``Space``."""
    if name in LEARNING:  # ``slope`` holds the nudged values
        slope -= values
        slope *= p.beta / NUDGE
    elif name == "beta":
        np.multiply(values, p.beta, out=slope)
    else:
        slope[0], slope[1] = name == "press_bias", name == "visit_bias"
