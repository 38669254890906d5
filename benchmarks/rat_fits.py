"""Fit a study of the paper's size (28 rats, 10 days), compiled and uncompiled, on one core.

    python benchmarks/rat_fits.py [--rats 28] [--models sequence-1 factorized]

Uncompiled, the study would take hours. So the ratio is measured twice: directly, on the whole fit
of one rat (5 min of it for the factorized model); and for the study, from the steps that each
compiled function went through and its uncompiled time per step on a whole rat.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from vending.analysis import read_logs
from vending.analysis.rats import factorized, fit_rats, policy, read_rats, sequence, simulate_rats
from vending.analysis.rats.models import DEFAULT_MODELS, PAPER, Parameters, find_model
from vending.analysis.rats.objectives import Likelihood, Space
from vending.analysis.rats.replay import Replay

KERNELS = [
    (sequence, "replay"),
    (factorized, "replay"),
    (policy, "predict"),
    (policy, "information"),
]
steps, seconds = Counter(), Counter()


def watch(module, name):
    """Count the steps that go through a kernel, and its time."""
    kernel, key = getattr(module, name), f"{module.__name__}.{name}"

    def watched(*arguments):
        began, result = time.process_time(), kernel(*arguments)
        seconds[key] += time.process_time() - began
        steps[key] += arguments[-1].shape[1] if name == "predict" else len(arguments[0].time)
        return result

    setattr(module, name, watched)


def timed_fit(rats, name):
    steps.clear(), seconds.clear()
    began, fits = time.process_time(), fit_rats(rats, [name], jobs=1)
    return time.process_time() - began, float(fits["nll"].sum())


def shortened(rat, name):
    """Little enough for an uncompiled fit: the whole rat, or 5 min of it at 0.1 s a step."""
    if find_model(name).memory:
        return rat
    day, end = rat.days[3], 300 * 10**6
    kept = day.times < end
    day = replace(day, duration=end, times=day.times[kept], kinds=day.kinds[kept])
    return replace(rat, days=(day,), test_days=0)


def uncompiled(folder, name):
    (rat,), model = read_rats(read_logs(folder)), find_model(name)
    short, space = timed_fit([shortened(rat, name)], name), Space(model.free, Parameters())
    steps.clear(), seconds.clear()
    Likelihood([Replay.of(rat, model, PAPER)], space).jacobian(space.point(Parameters()))
    print(json.dumps([*short, {key: seconds[key] / steps[key] for key in steps}]))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rats", type=int, default=28)
    parser.add_argument("--models", nargs="+", default=DEFAULT_MODELS)
    parser.add_argument("--uncompiled", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    for kernel in KERNELS:
        watch(*kernel)
    if arguments.uncompiled:
        uncompiled(arguments.uncompiled, *arguments.models)
        return

    totals = Counter()
    with TemporaryDirectory() as folder:
        simulate_rats(folder, "sequence-1", rats=arguments.rats)
        rats = read_rats(read_logs(folder))
        for name in arguments.models:
            timed_fit([shortened(rats[0], name)], name)  # compiles
            short, nll = timed_fit([shortened(rats[0], name)], name)
            study, _ = timed_fit(rats, name)
            command = [__file__, "--uncompiled", Path(folder) / "sub-rat01", "--models", name]
            environment = os.environ | {"NUMBA_DISABLE_JIT": "1"}
            output = subprocess.check_output([sys.executable, *command], env=environment)
            slow_short, slow_nll, per_step = json.loads(output)
            assert abs(slow_nll - nll) < 0.1, "the two fits differ"
            slow = study - seconds.total() + sum(steps[key] * per_step[key] for key in steps)
            totals.update(compiled=study, uncompiled=slow)
            print(
                f"{name}: {len(rats)} rats in {study:.1f} s, {slow / study:.0f} times faster than "
                f"the estimated {slow:,.0f} s uncompiled. One record, both timed: "
                f"{short:.2f} s against {slow_short:.1f} s, {slow_short / short:.0f} times.",
                flush=True,
            )
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (
        1e6 if sys.platform == "darwin" else 1e3
    )
    print(f"All models: {totals['uncompiled'] / totals['compiled']:.0f} times faster (target 50).")
    print(f"Peak memory: {peak:.0f} MB (target under 1,000).")


if __name__ == "__main__":
    main()
