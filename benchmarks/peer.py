"""The same fits with cpm-toolbox's SessionWrapper and numba, the fastest packaged peer.

    python benchmarks/peer.py [DIR]

cpm-toolbox is AGPL, so this installs it into a temporary folder, for this run alone. It gets the
baseline's compiled likelihood and 100 starts, with the steps built once for each k.
"""

import logging
import subprocess
import sys
import warnings
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from workloads import faster, seconds, write_people

# isort: split
import numpy as np
from baseline import MODELS, problem, steps

from vending.analysis import fit, read_logs, recordings
from vending.analysis.data.recordings import Recording
from vending.analysis.inference.fitting import fittable


def fit_peer(recording: Recording, model: str, starts: int = 100) -> float:
    """The lowest nll that cpm-toolbox's bounded search reaches."""
    from cpm.generators import Parameters, SessionWrapper, Value
    from cpm.optimisation import FminBound

    likelihood, extra, bounds = problem(model)
    bounds, rows = np.vstack([bounds, (0, 3)]), cache(lambda k: steps(recording, k))

    def session(parameters: Parameters, data: dict) -> dict:
        logs = np.array([parameters.rate.value, parameters.tau.value])
        k = round(float(parameters.k.value), 6)
        return {"dependent": np.array([likelihood(logs, rows(k), *extra)])}

    named = zip(("rate", "tau", "k"), bounds, strict=True)
    values = {n: Value(value=b.mean(), lower=b[0], upper=b[1], prior="uniform") for n, b in named}
    data = {"ppt": 1, "observed": np.zeros(1)}
    search = FminBound(
        model=SessionWrapper(model=session, data=data, parameters=Parameters(**values)),
        data=[data],
        minimisation=lambda predicted, observed: predicted.sum(),
        number_of_starts=starts,
        initial_guess=np.random.default_rng(0).uniform(*bounds.T, (starts, 3)),
        ppt_identifier="ppt",
        hessian="finite_differences",
        approx_grad=True,
    )
    search.optimise(display=False)
    return float(search.fit[0]["fun"])


def main(data: Path) -> None:
    """Print the ratio for each model."""
    logs = read_logs(data)
    recorded = fittable(recordings(logs))
    for model in MODELS:
        fit_peer(recorded[0], model, starts=1)
        nll, found = fit(logs, [model], jobs=1)["nll"].sum(), []
        theirs = seconds(lambda m=model, f=found: f.extend(fit_peer(r, m) for r in recorded))
        ours = seconds(lambda m=model: fit(logs, [m], jobs=1), 3)
        print(
            f"{model:17} {faster(theirs, ours)}; nll {nll:.1f} against the peer's {sum(found):.1f}"
        )


if __name__ == "__main__":
    logging.disable()
    warnings.simplefilter("ignore")
    with TemporaryDirectory() as scratch:
        peer = Path(scratch, "peer")
        pip = [sys.executable, "-m", "pip", "install", "-q", "--target", peer]
        subprocess.run([*pip, "cpm-toolbox==0.26.0"], check=True)
        sys.path.append(str(peer))
        main(Path(sys.argv[1]) if sys.argv[1:] else write_people(Path(scratch, "data"), 30))
