"""Check that every fit is as good as a polished dense grid over every k.

    python checks/exact_fits.py DIR [--models kalman,mbrl]

The grid has 400 values for one parameter and 70 × 70 for two, with the policy's weights solved
exactly at each. Nelder-Mead then polishes the best point of each of the six best k.
"""

import argparse
import sys
from functools import partial

import numpy as np
import pandas as pd
from scipy.optimize import minimize

from vending.analysis import Workers, read_logs, recordings
from vending.analysis.data.recordings import Recording
from vending.analysis.inference.fitting import fittable
from vending.analysis.models._threshold.learner import learner
from vending.analysis.models._threshold.likelihood import Likelihood
from vending.analysis.models._threshold.sweep import sweep
from vending.analysis.models.catalogue import get_models
from vending.analysis.models.model import Model


def dense_minimum(likelihood: Likelihood, model: Model) -> float:
    """The polished dense grid's nll."""
    rule, choices = model.rule, likelihood.choices
    rho, bias = 20.0 * model.repeat, 20.0 * (choices.actions == 1)
    limits = ((0.0, -rho, -bias), (1000.0, rho, bias))
    axes = [p.values(400 if len(rule.parameters) == 1 else 70) for p in rule.parameters]

    def exact(ks: np.ndarray, places: np.ndarray) -> np.ndarray:
        columns = zip(places.T, axes, strict=True)
        points = np.column_stack([np.interp(u, np.arange(len(a)), a) for u, a in columns])
        starts = np.zeros((len(points), 3))
        return sweep(*learner(rule), choices, ks, points, starts, limits, np.nan, 1e-7)[0]

    places = np.indices([len(axis) for axis in axes]).reshape(len(axes), -1).T.astype(float)
    nll = exact(choices.ks, places)
    polished = []
    for index in np.argsort(nll.min(axis=1))[:6]:
        k, start = choices.ks[index : index + 1], places[nll[index].argmin()]
        inward = np.diag(np.where(start > 1, -1.0, 1.0))
        options = {"initial_simplex": [start, *(start + inward)], "xatol": 1e-3, "fatol": 1e-5}
        result = minimize(
            lambda u, k=k: exact(k, u[None])[0, 0], start, method="Nelder-Mead", options=options
        )
        polished.append(result.fun)
    return min(nll.min(), *polished)


def shortfalls(recording: Recording, models: list[Model]) -> dict[str, float]:
    """By how much each fit is worse than the dense grid."""
    likelihood = Likelihood(recording.blocks)
    return {m.name: likelihood.maximise(m)["nll"] - dense_minimum(likelihood, m) for m in models}


def main() -> None:
    """Print each model's worst shortfall, and fail if it is over the limit."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--models")
    arguments = parser.parse_args()
    models = [model for model in get_models(arguments.models, pooled=False) if model.rule]
    recorded = fittable(recordings(read_logs(arguments.data)))
    rows = Workers().map(partial(shortfalls, models=models), recorded, "dense grids")
    table = pd.DataFrame(rows, index=[recording.label for recording in recorded])
    limits = pd.Series({m.name: 0.01 if len(m.rule.parameters) == 1 else 0.1 for m in models})
    summary = {"worst": table.max(), "who": table.idxmax(), "over": (table > limits).sum()}
    print(f"{len(table)} participants\n{pd.DataFrame(summary).round(4)}")
    sys.exit(int((table > limits).any(axis=None)))


if __name__ == "__main__":
    main()
