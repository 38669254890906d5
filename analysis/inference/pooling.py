"""Pool people's weights by empirical Bayes: expectation-maximisation with a Laplace step.

Each person's weights come from a normal distribution, whose means and variances are fitted. Many
*fits* run side by side, each on its own share of the blocks, and none sees another's.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..models.parts import Logistic, Normal, Rows

# In units in which a term's typical size is about 1:
MEAN_VARIANCE = 25.0  # the prior on a population's mean
IMAGINED_VARIANCE = 0.1  # of one imagined person, who keeps a population's spread from collapsing
LONGEST_STEP = 1.5
TOLERANCE = 0.02  # posterior standard deviations
MAX_PASSES = 60
CHUNK = 2048  # rows that stay in the processor's cache

Person = tuple[Rows, np.ndarray]  # with the learnt terms: fits × terms × rows


class Population(NamedTuple):
    """A normal distribution of weights, for each fit."""

    mean: np.ndarray
    variance: np.ndarray

    @property
    def first(self) -> "Population":
        """That of the first fit alone."""
        return Population(self.mean[:1], self.variance[:1])


class Quadratic(NamedTuple):
    """Each person's log likelihood of weights w: ``pull`` w - w' ``information`` w / 2."""

    information: np.ndarray  # fits × people × weights × weights
    pull: np.ndarray

    @property
    def first(self) -> "Quadratic":
        """That of the first fit alone."""
        return Quadratic(self.information[:1].copy(), self.pull[:1].copy())

    def posterior(self, population: Population) -> tuple[np.ndarray, np.ndarray]:
        """Each person's mean and covariance."""
        precision = 1 / population.variance[:, None]
        covariance = np.linalg.inv(
            self.information + precision[..., None] * np.eye(precision.shape[-1])
        )
        return _times(covariance, self.pull + precision * population.mean[:, None]), covariance

    def population(self, start: Population, units: np.ndarray, rounds: int) -> Population:
        """Move a population toward the one that explains everyone best."""
        (mean, variance), eye = start, np.eye(units.shape[-1])
        for _ in range(rounds):
            precision = 1 / variance[:, None]
            covariance = np.linalg.inv(self.information + precision[..., None] * eye)
            kept = precision[..., None] * (eye - covariance * precision[:, :, None])
            known = kept.sum(axis=1) + eye / (MEAN_VARIANCE * units[..., None] ** 2)
            own = _times(covariance, self.pull)
            mean = np.linalg.solve(known, (precision * own).sum(axis=1)[..., None])[..., 0]
            offsets = own + _times(covariance, precision * mean[:, None]) - mean[:, None]
            # MacKay's form of the update has EM's fixed point, and reaches it sooner.
            measured = (1 - np.einsum("fpww->fpw", covariance) * precision).sum(axis=1)
            variance = ((offsets**2).sum(axis=1) + IMAGINED_VARIANCE * units**2) / (measured + 1)
        return Population(mean, variance)

    def log_evidence(self, population: Population, units: np.ndarray) -> np.ndarray:
        """Each fit's log likelihood, the weights integrated out, plus its population's prior."""
        (mean, variance), (means, covariance) = population, self.posterior(population)
        fit = (means * (self.pull + (mean / variance)[:, None])).sum(axis=2)
        cost = (np.log(variance) + mean**2 / variance).sum(axis=1, keepdims=True)
        spread = variance / units**2
        prior = np.log(spread) + IMAGINED_VARIANCE / spread + (mean / units) ** 2 / MEAN_VARIANCE
        return ((fit + np.linalg.slogdet(covariance)[1] - cost).sum(axis=1) - prior.sum(axis=1)) / 2


@dataclass(frozen=True, eq=False)
class Pooling:
    """Where the fits stand. ``noise`` is that of ratings. ``quadratic`` is the first's."""

    weights: np.ndarray  # fits × people × weights
    population: Population
    noise: np.ndarray
    quadratic: Quadratic | None = None
    moved: float = 0.0  # the last step's longest, in posterior standard deviations

    @classmethod
    def blank(cls, fits: int, people: int, weights: int, noise: float) -> "Pooling":
        """Before any data."""
        population = Population(np.zeros((fits, weights)), np.ones((fits, weights)))
        return cls(np.zeros((fits, people, weights)), population, np.full(fits, noise))

    def widened(self, units: np.ndarray, starts: Sequence[float]) -> "Pooling":
        """The same with further weights, which have these ``units`` and ``starts``."""
        mean = np.hstack([self.population.mean, np.broadcast_to(starts, units.shape)])
        population = Population(mean, np.hstack([self.population.variance, units**2]))
        more = np.broadcast_to(starts, (*self.weights.shape[:2], len(starts)))
        return Pooling(np.concatenate([self.weights, more], axis=2), population, self.noise)


def pool(
    person: Callable[[int], Person],
    seen: np.ndarray,
    link: Logistic | Normal,
    start: Pooling,
    units: np.ndarray,
    fixed: bool = False,
) -> Pooling:
    """Fit the weights, and unless it is ``fixed``, their population.

    ``seen`` says whether each fit (rows) may see each block number (columns). ``units`` is the size
    of a weight (fits × weights) that moves the answers by about 1.
    """
    now, shape = start, start.weights.shape
    quadratic = Quadratic(np.zeros((*shape, shape[-1])), np.zeros(shape))
    drift = np.full(shape[1], np.inf)  # how far each has moved since their likelihood was expanded
    for passes in range(MAX_PASSES):
        stale = np.flatnonzero((drift > TOLERANCE) | bool(link.noise))
        squares, rows = _expand(quadratic, stale.tolist(), person, seen, link, now)
        drift[stale] = 0
        rough = fixed or (passes < 2 and not start.weights.any())
        population = now.population if rough else quadratic.population(now.population, units, 2)
        means, covariance = quadratic.posterior(population)
        step = means - now.weights
        reach = np.abs(step / units[:, None]).max(axis=2, keepdims=True, initial=0) * max(
            1, passes / 20
        )
        weights = now.weights + step / np.maximum(reach / LONGEST_STEP, max(1, passes / 20))
        noise = now.noise
        if link.noise and not fixed:  # what is left, less the freedom that the weights used up
            spare = np.maximum(
                rows - np.einsum("fpij,fpij->f", covariance, quadratic.information), 0
            )
            noise = np.sqrt((squares * now.noise**4 + start.noise**2) / (spare + 1))
        moves = np.abs(step / np.sqrt(np.einsum("fpww->fpw", covariance))).max((0, 2), initial=0)
        drift, moved = drift + moves, moves.max()
        settled = moved < TOLERANCE and np.allclose(noise, now.noise, rtol=0.01)
        now = Pooling(weights, population, noise, quadratic.first, moved)
        if settled and (fixed or not rough):
            break
    return now


def chunks(person: Person) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """A person's rows, some at a time: all terms (fits × terms × rows), answers and blocks."""
    rows, learnt = person
    for first in range(0, len(rows.answers), CHUNK):
        some = slice(first, first + CHUNK)
        terms = rows.terms[None, :, some]
        if learnt.shape[1]:
            habits = np.broadcast_to(terms, (len(learnt), *terms.shape[1:]))
            terms = np.concatenate([habits, learnt[..., some]], axis=1)
        yield terms, rows.answers[some], rows.blocks[some]


def held_out_losses(
    person: Callable[[int], Person], seen: np.ndarray, link: Logistic | Normal, fitted: Pooling
) -> np.ndarray:
    """Each person's summed loss and number of rows, from the fits that did not see those rows."""
    totals = np.zeros((fitted.weights.shape[1], 2))
    for index, total in enumerate(totals):
        for terms, answers, blocks in chunks(person(index)):
            losses = link.loss(fitted.weights[:, index], terms, answers)[~seen[:, blocks]]
            total += losses.sum(), len(losses)
    return totals


def units_of(squares: np.ndarray, rows: Sequence[float] | np.ndarray) -> np.ndarray:
    """The units of learnt terms, from their sums of squares. A rule's parameters set their size."""
    typical = np.sqrt(squares.T / np.maximum(rows, 1)).T
    return 0.5 / np.where(typical > 1e-12, typical, 0.5)


def _expand(
    into: Quadratic,
    people: Sequence[int],
    person: Callable[[int], Person],
    seen: np.ndarray,
    link: Logistic | Normal,
    at: Pooling,
) -> np.ndarray:
    """Renew some people's likelihoods. Returns each fit's squared scores, and its rows."""
    sums, noise, visible = np.zeros((2, len(seen))), at.noise[:, None].astype("f"), seen.astype("f")
    for index in people:
        weights, information, pull = (a[:, index] for a in (at.weights, *into))
        information[:], pull[:] = 0, 0
        for given, answers, blocks in chunks(person(index)):
            terms, curvature, slope = link.working(weights.astype("f"), given, answers, noise)
            counts = visible.take(blocks, axis=1)
            information += (terms * (curvature * counts)[:, None]) @ terms.mT
            pull += (terms @ (slope * counts)[..., None])[..., 0]
            if link.noise:
                sums += (slope * slope * counts).sum(axis=1), counts.sum(axis=1)
        pull += _times(information, weights)
    return sums


def _times(matrices: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    return (matrices @ vectors[..., None])[..., 0]
