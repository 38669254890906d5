"""A model as regressions, which is how its weights are pooled over people."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from ..data.recordings import Recording
from .parameter import Values

Working = tuple[np.ndarray, np.ndarray, Sequence[np.ndarray]]


class Rows(NamedTuple):
    """What one person did, and the terms that do not depend on learning."""

    terms: np.ndarray  # terms × rows, in single precision
    answers: np.ndarray  # 0 or 1, or a rating between them
    blocks: np.ndarray  # each row's block number


@dataclass(frozen=True)
class Logistic:
    """Answers are 0 or 1. With a ``lapse``, that share are guesses: 1 with chance ``guess``."""

    lapse: bool = False
    guess: float = 0.5

    @property
    def noise(self) -> dict[str, float]:
        """Its own parameter, if it has one, and where a fit starts."""
        return {"lapse": 0.01} if self.lapse else {}

    def working(self, odds: np.ndarray, answers: np.ndarray, lapse: np.ndarray) -> Working:
        """Each row's information and score for its log ``odds``, and what ``renew`` sums."""
        chance = 0.5 + 0.5 * np.tanh(0.5 * odds)
        if not self.lapse:
            return chance * (1 - chance), answers - chance, ()
        mixed, pull = lapse * self.guess + (1 - lapse) * chance, self.guess - chance
        slope, precision = (1 - lapse) * chance * (1 - chance), 1 / (mixed * (1 - mixed))
        miss = (answers - mixed) * precision
        return slope * slope * precision, slope * miss, (miss * pull, pull * pull * precision)

    def renew(self, lapse: np.ndarray, sums: np.ndarray, freedom: np.ndarray) -> np.ndarray:
        """A scoring step for the lapse."""
        if not self.lapse:
            return lapse
        return np.clip(np.maximum(lapse + sums[0] / (sums[1] + 1), lapse / 2), 1e-4, 0.5)

    def loss(self, odds: np.ndarray, answers: np.ndarray, lapse: np.ndarray | float) -> np.ndarray:
        """Each row's negative log likelihood."""
        meant = np.logaddexp(0, (1 - 2 * answers) * odds)
        if not self.lapse:
            return meant
        guessed = np.where(answers, self.guess, 1 - self.guess)
        return -np.log(lapse * guessed + (1 - lapse) * np.exp(-meant))


@dataclass(frozen=True)
class Normal:
    """Answers are ratings from 0 to 1, with normal noise."""

    noise: ClassVar = {"rating_noise": 0.2}

    def working(self, means: np.ndarray, answers: np.ndarray, noise: np.ndarray) -> Working:
        """As for ``Logistic``."""
        miss, ones = answers - means, np.ones_like(means)
        return ones / noise**2, miss / noise**2, (miss * miss, ones)

    def renew(self, noise: np.ndarray, sums: np.ndarray, freedom: np.ndarray) -> np.ndarray:
        """The noise that is left, with the ``freedom`` that the weights used up allowed for."""
        return np.sqrt((sums[0] + 0.2**2) / (np.maximum(sums[1] - freedom, 0) + 1))

    def loss(self, means: np.ndarray, answers: np.ndarray, noise: np.ndarray | float) -> np.ndarray:
        """Each row's squared error."""
        return (answers - np.clip(means, 0, 1)) ** 2


@dataclass(frozen=True)
class Part:
    """One thing that a model explains, by a weighted sum of ``habits`` and ``learnt`` terms.

    ``learn`` gives the learnt terms (terms × rows) at each of several sets of the rule's values.
    """

    name: str
    link: Logistic | Normal
    habits: tuple[str, ...]
    rows: Callable[[Recording], Rows]
    learnt: tuple[str, ...] = ()
    learn: Callable[[Recording, Sequence[Values]], list[np.ndarray]] | None = None

    @property
    def weights(self) -> tuple[str, ...]:
        """The names of all its weights."""
        return (*self.habits, *self.learnt)
