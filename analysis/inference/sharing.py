"""Find the values of a rule's parameters that a cohort shares.

Each parameter in turn is tried along its range. A value's worth is the evidence for the learnt
terms that it gives, with every weight integrated out. The likelihood is taken as quadratic around
the fit of habit alone, so trying a value costs one run of the learner and no refit.
"""

from collections.abc import Callable, Sequence

import numpy as np

from ..models.parameter import Parameter, Values
from ..models.parts import Logistic, Rows
from .pooling import Pooling, Population, Quadratic, units_of

TRIED = 11  # values of each parameter
PRIOR_SD = 2.3  # around a default, on the log scale: a factor of 10. It keeps fits off the bounds
HUGE = 1e15  # a learnt term beyond this has overflowed


def share(
    parameters: Sequence[Parameter],
    values: Sequence[Values],
    learn: Callable[[int, Sequence[Values]], list[np.ndarray]],
    person: Callable[[int], Rows],
    seen: np.ndarray,
    around: Pooling,
) -> tuple[list[dict[str, float]], dict[str, float]]:
    """Improve each fit's ``values``. Also returns the first fit's standard errors.

    ``around`` is habit's fit to each ``person``, and ``learn`` gives a person's learnt terms at
    other values.
    """
    found, errors = [dict(own) for own in values], {}
    for p in list(parameters) * min(len(parameters), 2):
        places = np.linspace(0, 1, TRIED)
        tried = np.quantile(p.grid, places)
        sets = [tuple((own | {p.name: 0.0}).items()) for own in found]

        def candidates(
            index: int, sets: list = sets, p: Parameter = p, tried: np.ndarray = tried
        ) -> list[np.ndarray]:
            made = {
                own: np.array(learn(index, [dict(own) | {p.name: value} for value in tried]))
                for own in set(sets)
            }
            return [made[own] for own in sets]

        worth = _evidence(candidates, person, seen, around) + _log_prior(p, tried)
        for own, curve in zip(found[::-1], worth[::-1], strict=True):
            place, error = _peak(curve)
            low, middle, high = np.quantile(
                p.grid, np.clip([place - error, place, place + error], 0, 1)
            )
            own[p.name], errors[p.name] = float(middle), float(high - low) / 2
    return found, errors


def _log_prior(p: Parameter, values: np.ndarray) -> np.ndarray:
    spread = PRIOR_SD if p.low >= 0 else (p.high - p.low) / 4
    return -(((p.to_scale(values) - p.to_scale(p.default)) / spread) ** 2) / 2


def _peak(curve: np.ndarray) -> tuple[float, float]:
    """The top of the parabola through the best three values, and its width, from 0 to 1."""
    best = int(curve.argmax())
    middle = min(max(best, 1), TRIED - 2)
    before, at, after = curve[middle - 1 : middle + 2]
    if not np.isfinite([before, at, after]).all() or (bend := 2 * at - before - after) <= 0:
        return best / (TRIED - 1), 1 / (TRIED - 1)
    return (middle + (after - before) / (2 * bend)) / (TRIED - 1), bend**-0.5 / (TRIED - 1)


def _evidence(
    candidates: Callable[[int], list[np.ndarray]],
    person: Callable[[int], Rows],
    seen: np.ndarray,
    around: Pooling,
) -> np.ndarray:
    """The log evidence for each fit (rows) and value tried (columns), less a constant."""
    parts = [
        _person(candidates(i), person(i), seen, around, i) for i in range(around.weights.shape[1])
    ]
    information, pull, squares, rows = (np.stack(part, axis=2) for part in zip(*parts, strict=True))
    flat = [part.reshape(-1, *part.shape[2:]) for part in (information, pull, squares, rows)]
    sound = np.isfinite(flat[2]).all(axis=(1, 2))
    quadratic = Quadratic(flat[0][sound], flat[1][sound])
    units = units_of(flat[2].sum(axis=1)[sound], flat[3].sum(axis=1)[sound])
    population = quadratic.population(Population(0 * units, units**2), units, 8)
    worth = np.full(len(sound), -np.inf)
    worth[sound] = quadratic.log_evidence(population, units)
    return worth.reshape(len(seen), TRIED)


def _person(
    candidates: list[np.ndarray],
    rows: Rows,
    seen: np.ndarray,
    around: Pooling,
    index: int,
) -> tuple[np.ndarray, ...]:
    """One person's quadratic in the learnt weights alone, with those terms' squares and rows."""
    habits, count = len(rows.terms), candidates[0].shape[1]
    weights, parts = around.weights[:, index].astype("f"), []
    odds = weights @ rows.terms
    _, curvature, slope = Logistic().working(weights, rows.terms, rows.answers, around.noise)
    for fit, tried in enumerate(candidates):
        counts, sound = (
            seen[fit].take(rows.blocks).astype("f"),
            np.abs(tried).max(axis=(1, 2), initial=0) < HUGE,
        )
        tried = tried if sound.all() else np.where(sound[:, None, None], tried, 0)
        bend, lean = curvature[fit] * counts, (curvature[fit] * odds[fit] + slope[fit]) * counts
        mean, variance = (each[fit] for each in around.population)
        bent, flat = rows.terms * bend, tried.reshape(TRIED * count, -1)
        cross = (flat @ bent.T).reshape(TRIED, count, habits).astype(float)
        explained = cross @ np.linalg.inv(bent @ rows.terms.T + np.diag(1 / variance))
        information = (tried * bend) @ tried.mT - explained @ cross.mT
        pull = (flat @ lean).reshape(TRIED, count) - explained @ (
            rows.terms @ lean + mean / variance
        )
        squares = np.where(sound[:, None], ((flat * flat) @ counts).reshape(TRIED, count), np.inf)
        parts.append((information, pull, squares, np.full(TRIED, counts.sum())))
    return tuple(np.array(part) for part in zip(*parts, strict=True))
