"""The pooled fit of which key, against NumPyro's NUTS on the same model. Both use one core.

    python benchmarks/pooled.py [DIR]

DIR holds logs, such as the imported study. Without it, 30 people are simulated. NumPyro is
installed into a temporary folder. NUTS is given the learner's parameter, and our time includes
finding it.
"""

import logging
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from workloads import faster, seconds

# isort: split
import numpy as np

from vending.analysis import cohorts, read_logs, simulate
from vending.analysis.inference.fitting import fittable
from vending.analysis.inference.hierarchy import CohortFit, Fitter
from vending.analysis.inference.pooling import IMAGINED_VARIANCE, MEAN_VARIANCE, units_of
from vending.analysis.models.catalogue import get_model


def sample(fitted: CohortFit) -> np.ndarray:
    """500 draws of everyone's weights, after 500 to warm up."""
    import jax
    import numpyro
    from numpyro import distributions as dist

    part, people = fitted.parts[0].part, fitted.cohort.recordings
    rows = [part.rows(person) for person in people]
    learnt = np.hstack([part.learn(person, fitted.shared)[0] for person in people])
    units = np.append(np.ones(len(part.habits)), units_of((learnt**2).sum(axis=1), learnt.shape[1]))
    terms = np.vstack([np.hstack([own.terms for own in rows]), learnt]).T * units
    who = np.repeat(range(len(rows)), [len(own.answers) for own in rows])
    answers, width = np.concatenate([own.answers for own in rows]), len(units)

    def model() -> None:
        mean = numpyro.sample("mean", dist.Normal(0, MEAN_VARIANCE**0.5).expand([width]))
        variance = numpyro.sample(
            "var", dist.InverseGamma(0.5, IMAGINED_VARIANCE / 2).expand([width])
        )
        z = numpyro.sample("z", dist.Normal().expand([len(rows), width]))
        weights = numpyro.deterministic("weights", mean + variance**0.5 * z)
        numpyro.sample(
            "left", dist.Bernoulli(logits=(terms * weights[who]).sum(axis=1)), obs=answers
        )

    chain = numpyro.infer.MCMC(
        numpyro.infer.NUTS(model), num_warmup=500, num_samples=500, progress_bar=False
    )
    chain.run(jax.random.PRNGKey(0))
    return np.array(chain.get_samples()["weights"]) * units


def main(data: Path) -> None:
    """Print the ratio, and how far the estimates differ."""
    cohort, model = cohorts(fittable(read_logs(data)))[0], get_model("habit+kalman")
    fitted, draws = Fitter(cohort).fit(model, parts=1), []
    ours = seconds(lambda: Fitter(cohort).fit(model, parts=1), 5)
    theirs = seconds(lambda: draws.append(sample(fitted)))
    gaps = np.abs(fitted.parts[0].pooling.weights[0] - draws[0].mean(axis=0)) / draws[0].std(axis=0)
    print(faster(theirs, ours))
    print(
        "Posterior SDs between the estimates: median {:.2f}, 95th percentile {:.2f}".format(
            *np.percentile(gaps, [50, 95])
        )
    )


if __name__ == "__main__":
    logging.disable()
    with TemporaryDirectory() as scratch:
        pip = [sys.executable, "-m", "pip", "install", "-q", "--target", f"{scratch}/peer"]
        subprocess.run([*pip, "numpyro"], check=True, capture_output=True)
        sys.path.append(f"{scratch}/peer")
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
        if not sys.argv[1:]:
            simulate("exp1", None, 30, 1, f"{scratch}/data")
        main(Path(sys.argv[1] if sys.argv[1:] else f"{scratch}/data"))
