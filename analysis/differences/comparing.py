"""All that a report says of differences between people and sessions."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import pandas as pd

from ..behaviour.hypotheses import scores
from ..behaviour.measures import BehaviourSample
from ..data.recordings import Cohort
from ..inference.evidence import Pooled, cohort_fitter
from ..inference.hierarchy import CohortFit
from . import mixed, reliability
from .effects import find_effects
from .people import behaviour_values, weight_values
from .predictors import GROUP, Predictors


@dataclass(frozen=True, eq=False)
class Differences:
    """``values`` holds each person's measures, on which the ``effects`` were tested."""

    predictors: Predictors
    values: pd.DataFrame
    effects: pd.DataFrame
    mixed: pd.DataFrame
    reliability: pd.DataFrame


def compare_people(
    samples: Sequence[BehaviourSample], pooled: Pooled | None, predictors: Predictors
) -> Differences:
    """Test the effects, and measure reliability.

    The weights are those of the first learner named, so that no result chooses its own model.
    """
    learners = [fit for fit in pooled.fits if fit.model.rule] if pooled else []
    fits = [fit for fit in learners if fit.model.name == learners[0].model.name]
    joint = list(_over_sessions(fits))
    values = _join(
        [*map(behaviour_values, samples), *map(weight_values, joint)],
        ["protocol", "design", "model", "measure", "value"],
    )
    agreement = [
        *map(reliability.behaviour_halves, samples),
        *map(reliability.weight_halves, fits),
        *_retests(samples, joint),
    ]
    grouped = samples if GROUP in predictors.table else ()
    return Differences(
        predictors,
        values,
        find_effects(values, predictors),
        _join([mixed.mixed_models(sample, predictors) for sample in grouped], mixed.COLUMNS),
        _join(agreement, reliability.COLUMNS),
    )


def _over_sessions(fits: Sequence[CohortFit]) -> Iterator[CohortFit]:
    """One fit for each protocol. Weights compare only where the rule's parameters are the same."""
    protocols = defaultdict(list)
    for fit in fits:
        protocols[fit.cohort.protocol].append(fit)
    for protocol, (first, *others) in protocols.items():
        everyone = tuple(r for fit in (first, *others) for r in fit.cohort.recordings)
        yield cohort_fitter(Cohort(protocol, "", everyone)).fit(first.model) if others else first


def _retests(
    samples: Sequence[BehaviourSample], fits: Sequence[CohortFit]
) -> Iterator[pd.DataFrame]:
    visits: dict[tuple[str, str, str], dict[str, pd.DataFrame]] = defaultdict(dict)
    for sample in samples:
        visits[sample.protocol, sample.design, ""][sample.session] = scores(sample)
    for fit in fits:
        weights = [name for part in fit.parts for name in part.measured]
        for session, rows in fit.estimates.groupby("session"):
            wide = rows.pivot(index="participant", columns="parameter", values="estimate")
            visits[fit.cohort.protocol, "", fit.model.name][str(session)] = wide[weights]
    for key, sessions in visits.items():
        if len(sessions) > 1:
            yield reliability.retest(
                dict(zip(("protocol", "design", "model"), key, strict=True)), sessions
            )


def _join(tables: Sequence[pd.DataFrame], columns: Sequence[str]) -> pd.DataFrame:
    filled = [table for table in tables if len(table)]
    return pd.concat(filled, ignore_index=True) if filled else pd.DataFrame(columns=list(columns))
