"""What a fit makes small, with its slopes and curvature.

A choice's two log odds are beta times the learnt advantages, plus ``weights`` times some fixed
``terms``. There are none of those, or one constant for the biases, or the terms of habit.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from .frequencies import Tally, group_mean, tally
from .models import LEARNING, PARAMETERS, Parameters
from .replay import MAX_STEPS, Replay, Sample

LOGGED = ("alpha", "beta", "trace")
NUDGE = 1e-6


class Space:
    """Parameters as a point, on scales that make the search's valleys straight.

    A point has those that change the values, then beta, and then the weights: the two biases, or
    ``habits`` weights for pressing and as many for the magazine.
    """

    def __init__(self, names: Sequence[str], habits: int = 0) -> None:
        self.names = sorted(names, key=lambda name: name not in LEARNING)
        self.learning = [name for name in self.names if name in LEARNING]
        self._logged = np.isin(self.names, LOGGED)
        self._limits = np.transpose([(PARAMETERS[n].low, PARAMETERS[n].high) for n in self.names])
        free = np.full(2 * habits, np.inf)
        self.low = np.append(self._scaled(self._limits[0]), -free)
        self.high = np.append(self._scaled(self._limits[1]), free)
        self.weights = slice(len(self.learning) + 1, None)

    def point(self, p: Parameters, weights: np.ndarray | None = None) -> np.ndarray:
        """Where ``p`` lies, with ``weights`` in the place of its biases."""
        point = self._scaled(np.array([getattr(p, name) for name in self.names]))
        return point if weights is None else np.append(point[: self.weights.start], weights)

    def parameters(self, point: np.ndarray) -> Parameters:
        """The parameters at ``point``."""
        own = point[: len(self.names)]
        values = np.where(self._logged, np.exp(own), own).clip(*self._limits)
        return Parameters(**dict(zip(self.names, values.tolist(), strict=True)))

    def on_bound(self, p: Parameters) -> list[str]:
        """The parameters that lie within a thousandth of their range from a bound."""
        shares = (self.point(p) - self.low) / (self.high - self.low)
        return [name for name, x in zip(self.names, shares, strict=True) if min(x, 1 - x) < 1e-3]

    def _scaled(self, values: np.ndarray) -> np.ndarray:
        return np.log(values, out=values.astype(float), where=self._logged)


class Local(NamedTuple):
    """An objective near a point. Its height is infinite where the values diverge."""

    height: float
    gradient: np.ndarray
    curvature: np.ndarray


class Part(NamedTuple):
    """One animal's log odds, and their slopes as ... × parameters × 2 × choices."""

    sample: Sample
    terms: np.ndarray
    weights: np.ndarray
    odds: np.ndarray
    slopes: np.ndarray


class Objective:
    """Something to make small, for animals that share their parameters."""

    rugged = False  # whether one Newton step says too little of a cell of the grid

    def __init__(
        self, samples: Sequence[Sample], space: Space, terms: Sequence[np.ndarray]
    ) -> None:
        self.samples, self.space, self.terms = samples, space, terms

    @classmethod
    def of(cls, replays: Sequence[Replay], space: Space, size: int = MAX_STEPS) -> "Objective":
        """The objective of a model without habit, on at most ``size`` choices of each kind."""
        samples = [replay.sample(size, cls._days(replay)) for replay in replays]
        biases = int("press_bias" in space.names)
        return cls(samples, space, [np.ones((biases, len(sample.rows))) for sample in samples])

    def rough(self, size: int, animals: int | None = None) -> "Objective":
        """A quick copy, on about ``size`` choices of each kind, of all or of a few animals."""
        every = -(-len(self.samples) // (animals or len(self.samples)))
        replays = [sample.replay for sample in self.samples[::every]]
        return self.of(replays, self.space, max(size // len(replays), 200))

    def at(self, point: np.ndarray) -> Local:
        """The objective near a point of its ``space``."""
        p, weights = self.space.parameters(point), point[self.space.weights]
        sets = [*(_nudged(p, name) for name in self.space.learning), p]

        def parts() -> Iterator[Part]:
            for sample, terms, odds in self._fixed(weights):
                slopes = sample.replay.values_at(sets, sample.rows)
                slopes[:-1] -= slopes[-1]
                slopes[:-1] *= p.beta / NUDGE
                slopes[-1] *= p.beta
                yield Part(sample, terms, weights, odds + slopes[-1], slopes)

        return _checked(self._combine(parts()))

    def without_learning(self, weights: np.ndarray, cells: Sequence[Parameters] = ()) -> Local:
        """The objective near beta = 0, along the weights.

        For each of ``cells``, two axes come before those: beta, and beta times a press's cost. The
        log odds are linear in both.
        """
        return self._combine(
            Part(sample, terms, weights, odds, _linear(sample, cells) if cells else odds[None][:0])
            for sample, terms, odds in self._fixed(weights)
        )

    def holding(self, cells: Sequence[Parameters]) -> Iterator[Callable[[np.ndarray], Local]]:
        """For each cell, the objective along cost, log beta and the weights, from one replay."""

        def local(held: Sequence[np.ndarray], point: np.ndarray) -> Local:
            cost, beta, weights, parts = point[0], np.exp(point[1]), point[2:], []
            for (sample, terms, odds), (free, per_cost) in zip(
                self._fixed(weights), held, strict=True
            ):
                slopes = beta * np.array([per_cost, free + cost * per_cost])
                parts.append(Part(sample, terms, weights, odds + slopes[1], slopes))
            return _checked(self._combine(parts))

        for held in zip(*(_linear(sample, cells) for sample in self.samples), strict=True):
            yield partial(local, held)

    def negligible(self, height: float) -> float:
        """A fall that is not worth another step."""
        raise NotImplementedError

    @staticmethod
    def _days(replay: Replay) -> Sequence[int] | None:
        return None

    def _combine(self, parts: Iterable[Part]) -> Local:
        """The objective along the parts' slopes, and then along the weights."""
        raise NotImplementedError

    def _fixed(self, weights: np.ndarray) -> Iterator[tuple[Sample, np.ndarray, np.ndarray]]:
        for sample, terms in zip(self.samples, self.terms, strict=True):
            yield sample, terms, weights.reshape(2, len(terms)) @ terms


class Likelihood(Objective):
    """The animals' summed nll. The curvature is Fisher's information."""

    def negligible(self, height: float) -> float:
        """A fall that is not worth another step."""
        return 1e-3

    def _combine(self, parts: Iterable[Part]) -> Local:
        return Local._make(map(sum, zip(*map(self._local, parts), strict=True)))

    def _local(self, part: Part) -> Local:
        sample, terms, _, odds, slopes = part
        chances, nll = sample.predict(odds)
        misses, pushed = sample.weight * (chances - sample.acts), sample.push(chances, slopes)
        *lead, count, _, length = slopes.shape
        flat, size = (*lead, count, 2 * length), count + 2 * len(terms)
        gradient, curvature = np.empty((*lead, size)), np.empty((*lead, size, size))
        gradient[..., :count] = slopes.reshape(flat) @ misses.ravel()
        gradient[..., count:] = (misses @ terms.T).ravel()
        curvature[..., :count, :count] = slopes.reshape(flat) @ pushed.reshape(flat).swapaxes(
            -1, -2
        )
        mixed = pushed.reshape(np.prod(slopes.shape[:-1]), length) @ terms.T
        curvature[..., :count, count:] = mixed = mixed.reshape(*lead, count, size - count)
        curvature[..., count:, :count] = mixed.swapaxes(-1, -2)
        if len(terms):
            (press, both), (_, visit) = np.sqrt(np.abs(_per_bias(sample, chances)))
            press, both, visit = (
                own @ own.T for own in (terms * press, terms * both, terms * visit)
            )
            curvature[..., count:, count:] = np.block([[press, -both], [-both, visit]])
        return Local(nll.sum(), gradient, curvature)


class Frequencies(Objective):
    """The paper's method: squared errors in the frequencies of the last training day."""

    rugged = True

    def negligible(self, height: float) -> float:
        """A fall that is not worth another step."""
        return 1e-4 * height + 1e-9

    @staticmethod
    def _days(replay: Replay) -> Sequence[int]:
        return [replay.rat.last_training_day]

    def _combine(self, parts: Iterable[Part]) -> Local:
        predicted, changes = [], []
        for (sample, terms, _, odds, slopes), own in zip(parts, self._sampled, strict=True):
            chances, _ = sample.predict(odds)
            biases = np.repeat(_per_bias(sample, chances), len(terms), axis=0) @ own.weights.T
            counts = sample.push(chances, slopes) @ own.weights.T
            biases = np.broadcast_to(biases, (*counts.shape[:-3], *biases.shape))
            counts = np.concatenate([counts, biases], axis=-3).swapaxes(-1, -2)
            predicted.append(own.frequencies(chances * sample.weight))
            changes.append(own.slopes(chances * sample.weight, counts))
        errors, met = (group_mean(predicted) - self._observed).ravel(), np.isfinite(predicted)
        jacobian = sum(changes) / np.maximum(met.sum(axis=0), 1)
        jacobian = jacobian.reshape(*jacobian.shape[:-2], len(errors))
        return Local(errors @ errors / 2, jacobian @ errors, jacobian @ jacobian.swapaxes(-1, -2))

    @cached_property
    def _tallies(self) -> list[Tally]:
        return [training_tally(sample.replay) for sample in self.samples]

    @cached_property
    def _observed(self) -> np.ndarray:
        return group_mean([own.observed for own in self._tallies])

    @cached_property
    def _sampled(self) -> list[Tally]:
        return [
            own.at(sample.rows - sample.replay.course.starts[sample.replay.rat.last_training_day])
            for own, sample in zip(self._tallies, self.samples, strict=True)
        ]


def training_tally(replay: Replay) -> Tally:
    """The frequencies that the paper matches: by traces, or by the last event."""
    rat = replay.rat
    return tally(rat.days[rat.last_training_day], replay.timing, min(replay.memory, 1))


def _linear(sample: Sample, cells: Sequence[Parameters]) -> np.ndarray:
    """Each cell's advantages at no cost, and per unit of cost, as cells × 2 × 2 × choices."""
    sets = [p._replace(cost=cost) for p in cells for cost in (0.0, 1.0)]
    values = sample.replay.values_at(sets, sample.rows).reshape(len(cells), 2, 2, len(sample.rows))
    values[:, 1] -= values[:, 0]
    return values


def _checked(local: Local) -> Local:
    return local if np.isfinite(local.curvature).all() else local._replace(height=np.inf)


def _per_bias(sample: Sample, chances: np.ndarray) -> np.ndarray:
    """The weighted chances' slopes along each of the two log odds, as 2 × 2 × choices."""
    return sample.weight * chances * (np.eye(2)[:, :, None] - chances[:, None])


def _nudged(p: Parameters, name: str) -> Parameters:
    value = getattr(p, name)
    return p._replace(**{name: value + NUDGE * (value if name in LOGGED else 1)})
