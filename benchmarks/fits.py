"""Fitting, the report and simulation, against their baselines.

    python benchmarks/fits.py [DIR]

DIR holds logs, such as the imported study. Without it, 30 people are simulated.
"""

import logging
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from workloads import command, faster, seconds, write_people

# isort: split
from baseline import MODELS, fit_baseline

from vending.analysis import fit, read_logs, recordings
from vending.analysis.inference.fitting import fittable
from vending.analysis.models.catalogue import PAPERS

SIMULATE = """
import sys, timeit
from vending.analysis.models.catalogue import get_model
from vending.analysis.planning.simulation import simulate_recording
from vending.task.protocol import load_protocol
design, model = load_protocol("exp1"), get_model("kalman")
def work():
    for index in range(30):
        simulate_recording(design, index, model, model.complete({}), 1, sys.argv[1])
print(min(timeit.repeat(work, number=1, repeat=3)))
"""


def simulation_seconds(pressing: str, compiled: bool) -> float:
    """The time to simulate 30 people, in a process with or without numba."""
    environment = os.environ | {"NUMBA_DISABLE_JIT": str(int(not compiled))}
    return float(
        subprocess.check_output([sys.executable, "-c", SIMULATE, pressing], env=environment)
    )


def main(data: Path, out: Path) -> None:
    """Print each ratio."""
    logs = read_logs(data)
    recorded = fittable(recordings(logs))
    fits = fit(logs, jobs=1).pivot(index="participant", columns="model", values="nll")
    print(f"{len(recorded)} participants, in process on one core")
    baseline = 0.0
    for model in MODELS:
        fit_baseline(recorded[0], model, starts=1)
        found: list[float] = []
        theirs = seconds(lambda m=model, f=found: f.extend(fit_baseline(r, m) for r in recorded))
        ours = seconds(lambda m=model: fit(logs, [m], jobs=1), 3)
        missed = found - fits[model]
        print(
            f"  {model:24} {faster(theirs, ours)}; the baseline is worse by over 0.1 for "
            f"{(missed > 0.1).sum()}, and better by over 0.01 for {(missed < -0.01).sum()}"
        )
        baseline += theirs
    ours = seconds(lambda: fit(logs, MODELS, jobs=1), 3)
    print(f"  {'all three':24} {faster(baseline, ours)}")

    print("As a share of the baseline's time for those three models")
    for model in [model.name for model in PAPERS if model.name not in MODELS]:
        print(f"  {model:24} {seconds(lambda m=model: fit(logs, [m], jobs=1), 2) / baseline:6.3f}")
    for label, words in {
        "fit command, the three": ["fit", "--models", ",".join(MODELS)],
        "fit command, all 16": ["fit"],
        "report command": ["report"],
    }.items():
        wall, memory = min(command(*words, data, "--out", out) for _ in range(2))
        print(f"  {label:24} {wall / baseline:6.3f} ({wall:.2f} s, {memory:.0f} MB)")

    for pressing in ("steady", "bursts"):
        ratio = simulation_seconds(pressing, False) / simulation_seconds(pressing, True)
        print(f"Simulation with {pressing} pressing: {ratio:.0f} times faster than uncompiled")


if __name__ == "__main__":
    logging.disable()
    with TemporaryDirectory() as scratch:
        folder = Path(sys.argv[1]) if sys.argv[1:] else write_people(Path(scratch, "data"), 30)
        main(folder, Path(scratch, "out"))
