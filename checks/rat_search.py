"""Check the rat fits against a far more thorough search.

    python checks/rat_search.py [LOGS] [--starts 60] [--models ...] [--methods ...]

Without LOGS it uses simulated rats. The thorough search descends from many random points, and then
polishes its best one, and ours, with Nelder-Mead, which uses none of our slopes.
"""

import argparse
import sys
from dataclasses import replace
from itertools import product

import numpy as np
from scipy.optimize import minimize
from scipy.stats import qmc

from vending.analysis import read_logs
from vending.analysis.jobs import Workers
from vending.analysis.rats import read_rats
from vending.analysis.rats.fitting import METHODS
from vending.analysis.rats.models import DEFAULT_MODELS, PAPER, find_model
from vending.analysis.rats.objectives import Space, training_tally
from vending.analysis.rats.replay import Replay
from vending.analysis.rats.search import descend, search
from vending.analysis.rats.simulation import Learner, lives

ALLOWED = {"likelihood": 0.1, "frequency": 0.005}  # in nll, and in root mean square frequency


def thorough(objective, ours, starts):
    space = objective.space

    def height(point):
        return objective.at(point).height

    points = qmc.scale(qmc.LatinHypercube(len(ours), seed=1).random(starts), space.low, space.high)
    for point in points:  # a search from wild odds goes nowhere
        point[space.names.index("cost")] **= 3
        point[space.weights] /= 5
    best = min((descend(objective, point, 100, 0.01) for point in points), key=lambda end: end[0])
    bounds, options = list(zip(space.low, space.high, strict=True)), {"maxfev": 300}
    polished = (
        minimize(height, point, method="Nelder-Mead", bounds=bounds, options=options).fun
        for point in (best[1], ours)
    )
    return height(ours), min(best[0], *polished)


def check(rat, name, method, starts):
    model = find_model(name)
    replay = Replay.of(rat, model, PAPER)
    objective = METHODS[method].of([replay], Space(model.free))
    with np.errstate(all="ignore"):
        ours, best = thorough(objective, search(objective), starts)
    if method == "frequency":
        ours, best = np.sqrt(2 * np.array([ours, best]) / training_tally(replay).observed.size)
    print(f"{rat.name:24}{name:17}{method:12}{ours:14.4f}{best:14.4f}", flush=True)
    return ours - best <= ALLOWED[method]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("logs", nargs="?")
    parser.add_argument("--starts", type=int, default=60)
    parser.add_argument("--models", nargs="+", default=DEFAULT_MODELS)
    parser.add_argument("--methods", nargs="+", default=list(METHODS))
    arguments = parser.parse_args()
    if arguments.logs:
        rats = read_rats(read_logs(arguments.logs))
    else:
        learners = [Learner.named(name, {"alpha": 0.1}) for name in DEFAULT_MODELS[1::2]]
        rats = [replace(next(lives(one, 1, seed=5)).rat, name=one.name) for one in learners]
    tasks = list(product(rats, arguments.models, arguments.methods, [arguments.starts]))
    print(f"{'animal':24}{'model':17}{'method':12}{'ours':>14}{'thorough':>14}")
    passed = Workers().map(lambda task: check(*task), tasks, "searching")
    print(f"{sum(passed)} of {len(passed)} fits are within {ALLOWED} of the thorough search")
    sys.exit(not all(passed))


if __name__ == "__main__":
    main()
