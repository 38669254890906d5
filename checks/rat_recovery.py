"""Recover known parameters from simulated rats: ``python checks/rat_recovery.py [--rats 20]``.

Each rat has its own parameters, drawn from ``RANGES``, and lives the paper's ten days. This prints
each parameter's rank correlation with its estimate, and the median size of the error.
"""

import argparse
from functools import partial
from itertools import chain, product

import numpy as np
import pandas as pd

from vending.analysis.jobs import Workers
from vending.analysis.rats import fit_rats
from vending.analysis.rats.models import DEFAULT_MODELS, find_model
from vending.analysis.rats.simulation import Learner, lives

RANGES = {
    "alpha": (0.02, 0.6),
    "gamma": (0.3, 0.9),
    "beta": (1, 4),
    "cost": (-0.3, 0),
    "trace": (2, 8),
    "press_bias": (-4.5, -3),
    "visit_bias": (-4.5, -3),
}


def recover(name, method, seed):
    rng = np.random.default_rng(seed)
    truth = {parameter: rng.uniform(*RANGES[parameter]) for parameter in find_model(name).free}
    rat = next(lives(Learner.named(name, truth), 1, seed)).rat
    fit = fit_rats([rat], [name], method=method, jobs=1).iloc[0]
    return [(parameter, value, fit[parameter]) for parameter, value in truth.items()]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rats", type=int, default=20)
    parser.add_argument("--models", nargs="+", default=DEFAULT_MODELS)
    parser.add_argument("--methods", nargs="+", default=["likelihood", "frequency"])
    arguments = parser.parse_args()
    for name, method in product(arguments.models, arguments.methods):
        found = Workers().map(partial(recover, name, method), range(arguments.rats), name)
        table = pd.DataFrame(chain(*found), columns=["parameter", "truth", "estimate"])
        cells = [
            f"{parameter} {rows['truth'].corr(rows['estimate'], 'spearman'):.2f} "
            f"(±{(rows['estimate'] - rows['truth']).abs().median():.3f})"
            for parameter, rows in table.groupby("parameter", sort=False)
        ]
        print(f"{name}, by {method}: {', '.join(cells)}", flush=True)


if __name__ == "__main__":
    main()
