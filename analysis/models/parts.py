"""A model as regressions, which is how its weights are pooled over people."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from ..data.recordings import Recording
from .parameter import Parameter, Values

LAPSE = Parameter("lapse", -20, 20, default=-4)  # the log odds of a guess


class Working(NamedTuple):
    """A likelihood near some weights, as that of a weighted least-squares fit."""

    terms: np.ndarray  # fits × weights × rows
    information: np.ndarray  # fits × rows
    score: np.ndarray


class Rows(NamedTuple):
    """What one person did, and the terms that do not depend on learning."""

    terms: np.ndarray  # terms × rows, in single precision
    answers: np.ndarray  # 0 or 1, or a rating between them
    blocks: np.ndarray  # each row's block number


@dataclass(frozen=True)
class Logistic:
    """Answers are 0 or 1.

    With a ``lapse``, the last weight is the log odds of a guess, which is 1 with chance ``guess``.
    Its term is 0.
    """

    lapse: bool = False
    guess: float = 0.5
    noise: ClassVar[dict[str, float]] = {}

    def working(
        self, weights: np.ndarray, terms: np.ndarray, answers: np.ndarray, noise: np.ndarray
    ) -> Working:
        """The likelihood's shape at ``weights`` (fits × weights), row by row."""
        odds = (weights[:, None] @ terms)[:, 0]
        chance = _logistic(np.clip(odds, -12, 12) if self.lapse else odds)
        if not self.lapse:
            return Working(terms, chance * (1 - chance), answers - chance)
        lapse, slopes = _logistic(weights[:, -1:]), terms.copy()
        mixed, slope = (
            lapse * self.guess + (1 - lapse) * chance,
            (1 - lapse) * chance * (1 - chance),
        )
        slopes[:, -1] = (self.guess - chance) * lapse * (1 - lapse) / slope
        scaled = slope / (mixed * (1 - mixed))
        return Working(slopes, slope * scaled, (answers - mixed) * scaled)

    def loss(self, weights: np.ndarray, terms: np.ndarray, answers: np.ndarray) -> np.ndarray:
        """The negative log likelihood for each fit and row."""
        meant = np.logaddexp(0, (1 - 2 * answers) * (weights[:, None] @ terms)[:, 0])
        if not self.lapse:
            return meant
        lapse, guessed = _logistic(weights[:, -1:]), np.where(answers, self.guess, 1 - self.guess)
        return -np.log(lapse * guessed + (1 - lapse) * np.exp(-meant))


@dataclass(frozen=True)
class Normal:
    """Answers are ratings from 0 to 1, with normal ``noise``, whose size is fitted."""

    noise: ClassVar = {"rating_noise": 0.2}

    def working(
        self, weights: np.ndarray, terms: np.ndarray, answers: np.ndarray, noise: np.ndarray
    ) -> Working:
        """As for ``Logistic``."""
        miss = answers - (weights[:, None] @ terms)[:, 0]
        return Working(terms, np.ones_like(miss) / noise**2, miss / noise**2)

    def loss(self, weights: np.ndarray, terms: np.ndarray, answers: np.ndarray) -> np.ndarray:
        """The squared error for each fit and row."""
        return (answers - np.clip((weights[:, None] @ terms)[:, 0], 0, 1)) ** 2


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


def _logistic(odds: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(0.5 * odds)  # NumPy's tanh is vectorised, and cannot overflow
