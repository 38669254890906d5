"""How often does the report claim a group effect, where there is one and where there is none?

python checks/group_effects.py STUDY [STUDIES]    # STUDY holds the imported study
"""

import os

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", TQDM_DISABLE="1")

import logging
import sys

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from vending.analysis import cohorts, read_logs, recordings, samples
from vending.analysis.differences.effects import find_effects
from vending.analysis.differences.people import behaviour_values, weight_values
from vending.analysis.differences.predictors import Predictors
from vending.analysis.inference.fitting import fittable
from vending.analysis.inference.hierarchy import Fitter
from vending.analysis.models.catalogue import get_model
from vending.analysis.models.pooled.habit import WHEN
from vending.analysis.planning.simulation import simulate_recording
from vending.task.protocol import load_protocol

MODEL, EXP1, PEOPLE = get_model("habit+kalman"), load_protocol("exp1"), 60
PATIENTS = {  # what is added to the patients' weights
    "nothing": {},
    "stickier": {"stay": 1.5},
    "less sticky": {"stay": -1.5},
    "slower": {name: -0.6 for name in WHEN if name.startswith("wait")},
    "less learning": {"background": -3.0},
}


def measure(recorded) -> pd.DataFrame:
    """Each person's values, as the report has them."""
    fits = [Fitter(cohort).fit(MODEL, parts=1) for cohort in cohorts(fittable(recorded))]
    return pd.concat([*map(behaviour_values, samples(recorded)), *map(weight_values, fits)])


def effects(values: pd.DataFrame, patients: np.ndarray) -> pd.DataFrame:
    """The effects of one labelling."""
    groups = {"group": np.where(patients, "patient", "control")}
    table = pd.DataFrame(groups, sorted(set(values["participant"])), dtype=object)
    return find_effects(values, Predictors(table))


def relabelled(values: pd.DataFrame, seed: int) -> bool:
    """Whether random labels, a third to a half of them patients, give a claim."""
    rng, count = np.random.default_rng(seed), values["participant"].nunique()
    patients = rng.permutation(count) < rng.integers(count // 3, count // 2 + 1)
    return bool((effects(values, patients)["p_adjusted"] < 0.05).any())


def study(change: dict[str, float], seed: int) -> list[float]:
    """One simulated study: any claim, a claim on the weight, its p, estimate and coverage."""
    rng, recorded = np.random.default_rng(seed), []
    patients = rng.permutation(PEOPLE) < PEOPLE / 2
    for index, drawn in enumerate(rng.choice(MODEL.people(), PEOPLE)):
        values = drawn | {name: drawn[name] + patients[index] * by for name, by in change.items()}
        recorded.append(simulate_recording(EXP1, index, MODEL, values, seed))
    table = effects(measure(recorded), patients)
    row = table.set_index("measure").loc["background"]
    covered = row["low"] < change.get("background", 0) < row["high"]
    return [
        (table["p_adjusted"] < 0.05).any(),
        row["p_adjusted"] < 0.05,
        row["p"] < 0.05,
        row["estimate"],
        covered,
    ]


if __name__ == "__main__":
    logging.disable()
    studies = int(sys.argv[2]) if sys.argv[2:] else 400
    real = measure(recordings(read_logs(sys.argv[1])))
    claims = Parallel(-1)(delayed(relabelled)(real, seed) for seed in range(5 * studies))
    print(f"The study, relabelled {len(claims)} times: {np.mean(claims):.1%} claim an effect")
    print(
        f"{studies} studies of {PEOPLE}: any claim; on background; uncorrected; estimate; coverage"
    )
    for name, change in PATIENTS.items():
        found = np.mean(
            Parallel(-1)(delayed(study)(change, seed) for seed in range(studies)), axis=0
        )
        print(
            f"{name:14} {found[0]:6.1%} {found[1]:6.1%} {found[2]:6.1%} {found[3]:6.2f} "
            f"{found[4]:6.1%}",
            flush=True,
        )
