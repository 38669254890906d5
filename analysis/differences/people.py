"""Each person's measures, as rows of ``participant``, ``session``, ``measure``, ``value`` and
``variance``."""

import numpy as np
import pandas as pd

from ..behaviour.hypotheses import scores
from ..behaviour.measures import BehaviourSample
from ..data.keys import with_key
from ..inference.hierarchy import CohortFit

LOOSENING = 9  # times the population's variance, for the weights beside the one measured
FLAT = 1e6
MAIN_HABITS = ("stay",)


def behaviour_values(sample: BehaviourSample) -> pd.DataFrame:
    """A sample's scores. Their noise is part of the spread between people, so ``variance`` is 0."""
    long = scores(sample).reset_index().melt("participant", var_name="measure")
    return with_key(sample.key | {"model": ""}, long.assign(variance=0.0))


def weight_values(fit: CohortFit) -> pd.DataFrame:
    """The weights on beliefs, and the habit of staying, as each person's own data give them.

    A pooled estimate is drawn toward the mean, and more so with few presses, which would hide a
    difference or invent one. So here the weight measured has no prior, and the others a loose one.
    """
    acting, tables = fit.parts[0], []
    quadratic, population = acting.pooling.quadratic, acting.pooling.population.first
    assert quadratic
    people = pd.DataFrame([recording.key for recording in fit.cohort.recordings])
    for name in (n for n in (*acting.part.learnt, *MAIN_HABITS) if n in acting.measured):
        place, variance = acting.part.weights.index(name), population.variance * LOOSENING
        variance[0, place] *= FLAT
        means, covariance = quadratic.posterior(population._replace(variance=variance))
        own = covariance[0, :, place, place]
        value = np.where(own < variance[0, place] / 1000, means[0, :, place], np.nan)
        tables.append(
            people.assign(design="", model=fit.model.name, measure=name, value=value, variance=own)
        )
    return pd.concat(tables, ignore_index=True)
