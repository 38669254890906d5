"""Power: how many participants a protocol needs, by simulating the tests that the report runs."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from ...task.errors import InputError
from ...task.protocol import load_protocol
from ..behaviour.labels import DECLARE, PAPER, contrast_of
from ..behaviour.measures import samples
from ..behaviour.statistics import holm
from ..data.recordings import cohorts
from ..differences.effects import primary_measures
from ..differences.people import behaviour_values, weight_values
from ..differences.regression import regress
from ..inference.fitting import fittable
from ..inference.hierarchy import Fitter
from ..jobs import Workers
from ..models.catalogue import ModelName
from .population import GROUPS, Fits, Population, population
from .simulation import MAX_PARTICIPANTS

MIN_POOL = 20
MAX_SIZE = 600
STUDIES = 500  # at each of the SIZES
PAIRED_STUDIES = 4000  # at every size
SIZES = (10, 20, 30, 40, 60, 80, 110, 150, 200, 300, 420, MAX_SIZE)
BATCH = 100
TEST = ["design", "term", "measure"]


class Power(NamedTuple):
    """What ``power`` found.

    ``curve`` has the ``power`` for each ``term``, ``measure`` and number of ``participants``.
    ``summary`` has each one's ``effect_size``, and the participants ``needed`` in all, which is
    missing where the ``most`` that the pool can vouch for are not enough.
    ``people`` says who was simulated.
    """

    curve: pd.DataFrame
    summary: pd.DataFrame
    people: str


def power(
    protocol: str | Path = "exp1",
    model: ModelName | None = None,
    seed: int = 1,
    *,
    fits: Fits = None,
    pressing: str = "steady",
    pool: int = 2000,
    target: float = 0.8,
    alpha: float = 0.05,
    difference: float | None = None,
    correlation: float | None = None,
    workers: Workers | None = None,
    jobs: int | None = None,
) -> Power:
    """Simulate and measure a ``pool`` of people, draw studies from it, and run the report's tests.

    By default the test is the paired one of the protocol's contrast, and people are like the
    original study's, or like those in ``fits``.

    Parameters
    ----------
    difference
        Test instead two equal groups, whose weights on beliefs differ by this many SDs.
    correlation
        Test instead a score that has this true correlation with the main weight on beliefs.
    """
    if not MIN_POOL <= pool <= MAX_PARTICIPANTS:
        raise InputError(
            f"pool is {pool:,}; it must be between {MIN_POOL} and {MAX_PARTICIPANTS:,}."
        )
    for name, value in (("target", target), ("alpha", alpha)):
        if not 0 < value < 1:
            raise InputError(f"{name} is {value:g}; it must lie between 0 and 1.")
    people = population(load_protocol(protocol), model, fits, pressing, seed)
    people = replace(people, difference=difference or 0, correlation=correlation or 0)
    terms = [t for t, size in (("group", difference), ("score", correlation)) if size is not None]
    workers, batches = workers or Workers(jobs), np.array_split(range(pool), -(-pool // BATCH))
    tasks = [range(batch[0], batch[-1] + 1) for batch in batches]
    values = pd.concat(workers.map(partial(_measure, people, bool(terms)), tasks, "simulating"))

    if terms:
        measured = _Measured.of(values[primary_measures(values)], terms)
        draw = partial(_between, measured, alpha, seed)
        curve = pd.concat(workers.map(draw, SIZES, "testing"), ignore_index=True)
        summary = measured.sizes()
    else:
        contrast = contrast_of([people.person(0)])
        term = "contingency" if contrast == PAPER else str(contrast)
        rated = values[(values["measure"] != "rating") | people.model.pooled]
        found = list(_paired(rated.query("measure != 'press_rate'"), term, alpha, seed))
        if not found:
            raise InputError(f"{people.protocol.name} has no two conditions to compare. {DECLARE}")
        curve, summary = (
            pd.concat([c for c, _ in found], ignore_index=True),
            pd.DataFrame([row for _, row in found]),
        )
    most = min(pool, MAX_SIZE)  # a larger study would find the pool's own chance effects
    needed = [_needed(own, target, most) for _, own in curve.groupby(TEST, sort=False)]
    summary = summary.assign(
        needed=pd.array(needed, "Int64"),
        most=most,
        model=people.model.name,
        target=target,
        alpha=alpha,
    )
    return Power(curve[curve["participants"] <= most], summary, people.description)


def _measure(people: Population, weights: bool, indices: range) -> pd.DataFrame:
    """Some people's values. All batches are fitted at one value of the rule's parameters."""
    recorded = [people.person(index) for index in indices]
    tables = list(map(behaviour_values, samples(recorded)))
    if not weights:
        return pd.concat(tables)
    shared = {p.name: fmean(own[p.name] for own in people.fitted) for p in people.model.shared}
    tables += [
        weight_values(Fitter(c).fit(people.model, shared, 1)) for c in cohorts(fittable(recorded))
    ]
    facts = pd.DataFrame(map(people.facts, indices), [r.participant for r in recorded])
    return pd.concat(tables).join(facts, on="participant")


def _paired(
    values: pd.DataFrame, term: str, alpha: float, seed: int
) -> Iterator[tuple[pd.DataFrame, dict]]:
    """Each study adds one participant at a time, and gets the paired t test at each size."""
    for (design, measure), own in values.groupby(["design", "measure"]):
        x, sizes = own["value"].dropna().to_numpy(), np.arange(2, MAX_SIZE + 1)
        drawn = np.random.default_rng(seed).choice(x, (PAIRED_STUDIES, MAX_SIZE))
        means = drawn.cumsum(axis=1)[:, 1:] / sizes
        variances = np.maximum((drawn**2).cumsum(axis=1)[:, 1:] - sizes * means**2, 0) / (sizes - 1)
        found = np.sign(x.mean()) * means > stdtrit(sizes - 1, 1 - alpha / 2) * np.sqrt(
            variances / sizes
        )
        key = {"design": design, "term": term, "measure": measure}
        size = x.mean() / x.std() if x.std() else np.nan
        yield (
            pd.DataFrame({**key, "participants": sizes, "power": found.mean(axis=0)}),
            key | {"difference": x.mean(), "effect": "dz", "effect_size": size},
        )


class _Measured(NamedTuple):
    """The pool: each primary measure's values and variances, and the terms, by person."""

    values: pd.DataFrame
    variances: pd.DataFrame
    terms: pd.DataFrame

    @classmethod
    def of(cls, rows: pd.DataFrame, terms: list[str]) -> "_Measured":
        values, variances = (
            rows.pivot(index="participant", columns=["design", "measure"], values=name)
            for name in ("value", "variance")
        )
        facts = rows.groupby("participant")[["group", "score"]].first().loc[values.index]
        return cls(
            values, variances, facts.assign(group=facts["group"] == GROUPS[1])[terms].astype(float)
        )

    def sizes(self) -> pd.DataFrame:
        """Each measure's correlation with each term, in the order of ``_between``'s rows."""
        return pd.DataFrame(
            {
                "design": design,
                "term": term,
                "measure": measure,
                "effect": "r",
                "effect_size": self.values[design][measure].corr(x),
            }
            for term, x in self.terms.items()
            for design, measure in self.values.columns.to_flat_index().to_numpy()
        )


def _between(pool: _Measured, alpha: float, seed: int, size: int) -> pd.DataFrame:
    """The share of studies of one size in which each primary test finds its effect."""
    rng, tests = np.random.default_rng([seed, size]), pool.sizes()
    values, variances, terms = (table.to_numpy(float) for table in pool)
    strata = (
        [np.flatnonzero(terms[:, 0] == g) for g in (0, 1)]
        if "group" in pool.terms
        else [np.arange(len(terms))]
    )
    found = np.zeros(len(tests))
    for _ in range(STUDIES):
        drawn, results = np.concatenate([rng.choice(s, size // len(strata)) for s in strata]), []
        for width in range(1, terms.shape[1] + 1):  # a score's model holds the group too
            for y, v in zip(values.T, variances.T, strict=True):
                kept = drawn[np.isfinite(y[drawn])]
                design = np.column_stack([np.ones(len(kept)), terms[kept, :width]])
                results.append(regress(y[kept], v[kept], design).test([width]))
        signs = np.sign([result.estimate for result in results]) == np.sign(
            tests["effect_size"].to_numpy()
        )
        found += signs & (holm(pd.Series([result.p for result in results])) < alpha).to_numpy()
    return tests[TEST].assign(participants=size, power=found / STUDIES)


def _needed(curve: pd.DataFrame, target: float, most: int) -> int | None:
    """Where the curve first reaches the target, between the sizes tried."""
    sizes = np.arange(curve["participants"].min(), most + 1)
    enough = sizes[np.interp(sizes, curve["participants"], curve["power"]) >= target]
    return int(enough[0]) if len(enough) else None
