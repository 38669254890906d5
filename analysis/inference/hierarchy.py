"""Hierarchical estimates by empirical Bayes: each participant's fit borrows from the group's.

Parameters come from a multivariate normal distribution (on a log scale unless they can be
negative, and clipped to their bounds), and ``k`` from a log-normal one. Expectation-maximisation
fits both. The likelihood is flat in ``k`` between delays, so the sum over ``k`` is exact; the other
parameters are integrated by adaptive importance sampling.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri
from scipy.stats import multivariate_normal, multivariate_t

from ..data.keys import KEY
from ..data.recordings import Data, Recording, cohorts
from ..jobs import Workers
from ..models._threshold.likelihood import Likelihood
from ..models._threshold.parameters import K
from ..models.catalogue import ModelName, get_models
from ..models.model import Model
from ..models.parameter import Parameter
from .fitting import fittable

ROUNDS = (512,) * 6 + (2048,)  # samples per participant in each round
UPDATES = 15  # of the group's distribution, in each round
FROM_GROUP = 0.125  # the share of samples drawn from the group, in case a proposal misses a mode
QUANTILES = (0.5, 0.025, 0.975)


class Hierarchy(NamedTuple):
    """``estimates`` has a row per recording, model and parameter: the posterior median
    (``estimate``), its 95% interval (``low``, ``high``) and the effective number of ``samples``.
    ``group`` has the distribution's median (``estimate``) and the range that holds 95% of people.
    """

    estimates: pd.DataFrame
    group: pd.DataFrame


@dataclass(frozen=True)
class _Normal:
    mean: np.ndarray
    covariance: np.ndarray


@dataclass(frozen=True)
class _Samples:
    """One participant's importance samples."""

    points: np.ndarray  # samples × parameters, on their scales
    log_density: np.ndarray  # of the proposal at each
    likelihood: np.ndarray  # k × samples, relative to the largest
    edges: np.ndarray  # log k between the rows


def hierarchical_fit(
    recorded: Data,
    models: Iterable[ModelName] | None = None,
    workers: Workers | None = None,
    seed: int = 1,
    jobs: int | None = None,
) -> Hierarchy:
    """Fit each model to the participants of each protocol and session together."""
    tasks = [(c.recordings, m) for c in cohorts(fittable(recorded)) for m in get_models(models)]
    results = (workers or Workers(jobs)).map(partial(_fit, seed=seed), tasks, "hierarchical fits")
    tail = ["model", "parameter", "estimate", "low", "high"]
    return Hierarchy(
        pd.DataFrame([r for rows, _ in results for r in rows], columns=[*KEY, *tail, "samples"]),
        pd.DataFrame([r for _, rows in results for r in rows], columns=[*KEY[1:], *tail]),
    )


def _fit(task: tuple[Sequence[Recording], Model], seed: int) -> tuple[list[tuple], list[tuple]]:
    (recorded, model), rng = task, np.random.default_rng(seed)
    likelihoods = [Likelihood(recording.blocks) for recording in recorded]
    free = [p for p in model.parameters(likelihoods[0].choices.actions) if p != K]
    own = [likelihood.maximise(model) for likelihood in likelihoods]
    starts = np.array([[p.to_scale(fitted[p.name]) for p in free] for fitted in own])
    unit = np.eye(len(free))
    proposals = [_Normal(start, unit / 4) for start in starts]
    group = _Normal(np.median(starts, axis=0), np.diag(starts.var(axis=0)) + unit)
    k = _Normal(np.zeros(1), np.full((1, 1), 4.0))

    for count in ROUNDS:
        samples = [
            _draw(likelihood, model, free, proposal, group, count, rng)
            for likelihood, proposal in zip(likelihoods, proposals, strict=True)
        ]
        for _ in range(UPDATES):
            weights, k_weights = zip(*(_posterior(s, group, k) for s in samples), strict=True)
            people = [_moments(s.points, w) for s, w in zip(samples, weights, strict=True)]
            delays = [_k_moments(s.edges, w, k) for s, w in zip(samples, k_weights, strict=True)]
            group, k = _pool(people), _pool(delays)
        proposals = [_adapt(*each) for each in zip(proposals, people, weights, strict=True)]

    estimates = []
    for recording, s in zip(recorded, samples, strict=True):
        weight, k_weight = _posterior(s, group, k)
        scaled = np.quantile(s.points, QUANTILES, axis=0, weights=weight, method="inverted_cdf")
        ranks = np.interp(QUANTILES, np.append(0, k_weight.cumsum()), ndtr(_standard(s.edges, k)))
        rows = _named(model, free, scaled, _quantiles(k, ranks))
        estimates += [(*recording.key.values(), *row, 1 / (weight @ weight)) for row in rows]
    rows = _named(model, free, _quantiles(group, QUANTILES), _quantiles(k, QUANTILES))
    return estimates, [(recorded[0].session, recorded[0].protocol, *row) for row in rows]


def _draw(
    likelihood: Likelihood,
    model: Model,
    free: Sequence[Parameter],
    proposal: _Normal,
    group: _Normal,
    count: int,
    rng: np.random.Generator,
) -> _Samples:
    near = multivariate_t(proposal.mean, proposal.covariance, df=4)
    wide, share = multivariate_normal(group.mean, group.covariance), round(count * FROM_GROUP)
    draws = near.rvs(count - share, random_state=rng), wide.rvs(share, random_state=rng)
    points = np.concatenate(draws).reshape(count, -1)
    density = np.logaddexp(
        np.log1p(-FROM_GROUP) + near.logpdf(points), np.log(FROM_GROUP) + wide.logpdf(points)
    )
    nll = likelihood.table(model, {p.name: p.from_scale(points[:, i]) for i, p in enumerate(free)})
    inner = np.log(likelihood.k_edges[1 : len(nll)])
    relative = np.exp(nll.min() - nll).astype(np.float32)
    return _Samples(points, density, relative, np.concatenate([[-1e3], inner, [1e3]]))


def _standard(edges: np.ndarray, k: _Normal) -> np.ndarray:
    return (edges - k.mean[0]) / np.sqrt(k.covariance[0, 0])


def _k_prior(edges: np.ndarray, k: _Normal) -> np.ndarray:
    return np.diff(ndtr(_standard(edges, k))) + 1e-15


def _posterior(s: _Samples, group: _Normal, k: _Normal) -> tuple[np.ndarray, np.ndarray]:
    """The posterior weight of each sample, and of each interval of k."""
    offsets = s.points - group.mean
    log_ratio = -np.sum(offsets @ np.linalg.inv(group.covariance) * offsets, axis=1) / 2
    log_ratio -= s.log_density
    ratio, prior = np.exp(log_ratio - log_ratio.max()) + 1e-200, _k_prior(s.edges, k)
    weights, k_weights = ratio * (prior @ s.likelihood), prior * (s.likelihood @ ratio)
    return weights / weights.sum(), k_weights / k_weights.sum()


def _moments(points: np.ndarray, weights: np.ndarray) -> _Normal:
    mean = weights @ points
    return _Normal(mean, (weights * (points - mean).T) @ (points - mean))


def _k_moments(edges: np.ndarray, weights: np.ndarray, k: _Normal) -> _Normal:
    """The posterior moments of log k, which within each interval keeps the prior's shape."""
    z, scale = _standard(edges, k), weights / _k_prior(edges, k)
    density = np.exp(-z * z / 2) / np.sqrt(2 * np.pi)
    first, second = -scale @ np.diff(density), 1 - scale @ np.diff(z * density)
    return _Normal(
        k.mean + first * np.sqrt(k.covariance[0]), k.covariance * max(second - first**2, 0)
    )


def _pool(people: Sequence[_Normal]) -> _Normal:
    """The group's distribution. One imagined person with unit variance keeps it from collapsing."""
    means = np.array([person.mean for person in people])
    offsets = means - means.mean(axis=0)
    scatter = offsets.T @ offsets + sum(person.covariance for person in people)
    return _Normal(means.mean(axis=0), (scatter + np.eye(len(scatter))) / (len(people) + 1))


def _adapt(old: _Normal, seen: _Normal, weights: np.ndarray) -> _Normal:
    """The next proposal. Where few samples count, it leans on a narrowed copy of the last."""
    effective = 1 / (weights @ weights)
    return _Normal(seen.mean, (effective * seen.covariance + old.covariance) / (effective + 3))


def _quantiles(normal: _Normal, ranks: Sequence[float] | np.ndarray) -> np.ndarray:
    return normal.mean + np.outer(ndtri(ranks), np.sqrt(np.diag(normal.covariance)))


def _named(
    model: Model, free: Sequence[Parameter], scaled: np.ndarray, log_k: np.ndarray
) -> list[tuple]:
    """Rows of model, parameter and its quantiles in their own units."""
    columns = [*zip(free, scaled.T, strict=True), *([(K, log_k[:, 0])] if model.rule else [])]
    return [(model.name, p.name, *p.from_scale(column).tolist()) for p, column in columns]
