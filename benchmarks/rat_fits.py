"""Report on a study of the paper's size (28 rats, 10 days), and fit it compiled and uncompiled.

    python benchmarks/rat_fits.py [--rats 28] [--models sequence-1 factorized]

The report is the whole command on all cores: first with nothing compiled, and then again.

In the fits, the work is each animal's fit by likelihood, in processor time on one core, without
reading or compiling. Compiled, all of it is timed. Uncompiled it would take hours, so that time is
estimated: the steps that each compiled function went through, at its uncompiled time per step on
one rat's last day. One rat's fit of the first sequence model is timed both ways, to check that.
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

KERNELS = {  # with the steps in one call, from its arguments
    (sequence, "replay"): lambda arguments: len(arguments[0].time),
    (factorized, "replay"): lambda arguments: len(arguments[0].time),
    (policy, "predict"): lambda arguments: arguments[-1].shape[1],
    (policy, "push"): lambda arguments: arguments[-1].size,
}
steps, seconds = Counter(), Counter()


def watch(module, name):
    """Count the steps that go through a kernel, and its time."""
    kernel, key = getattr(module, name), f"{module.__name__}.{name}"

    def watched(*arguments):
        began, result = time.process_time(), kernel(*arguments)
        seconds[key] += time.process_time() - began
        steps[key] += KERNELS[module, name](arguments)
        return result

    setattr(module, name, watched)


def timed_fit(rats, name):
    """Its time, and its summed nll."""
    steps.clear(), seconds.clear()
    began, fits = time.process_time(), fit_rats(rats, [name], jobs=1)
    return time.process_time() - began, float(fits["nll"].sum())


def time_per_step(rat, name):
    """Each kernel's time per step on the rat's last day."""
    model, p = find_model(name), Parameters()
    replay = Replay.of(replace(rat, days=rat.days[-1:], test_days=0), model, PAPER)
    space = Space(model.free)
    steps.clear(), seconds.clear()
    Likelihood.of([replay], space, 200).at(space.point(p))
    return {key: seconds[key] / steps[key] for key in steps if steps[key]}


def uncompiled(job, log_folder, name):
    """The result of ``timed_fit`` or ``time_per_step`` for one rat, in a process with no numba."""
    command = [sys.executable, __file__, "--uncompiled", job, log_folder, name]
    return json.loads(subprocess.check_output(command, env=os.environ | {"NUMBA_DISABLE_JIT": "1"}))


def estimate(compiled, per_step):
    """How long the latest ``timed_fit`` would take uncompiled."""
    return compiled - seconds.total() + sum(steps[key] * per_step[key] for key in steps)


def report(folder, models):
    """Time the command twice, with a new cache of compiled code."""
    with TemporaryDirectory() as scratch:
        command = [sys.executable, "-c", "from vending.analysis.cli import main; main()", "rats"]
        command += [folder, "--models", ",".join(models), "--out", Path(scratch, "out")]
        environment = os.environ | {"NUMBA_CACHE_DIR": scratch}
        for label in ("first, with compiling", "again"):
            began, used = time.perf_counter(), sum(os.times()[2:4])
            subprocess.run(command, env=environment, check=True, capture_output=True)
            wall, used = time.perf_counter() - began, sum(os.times()[2:4]) - used
            print(f"The report, {label}: {wall:.1f} s ({used:.1f} s of processor).", flush=True)


def compare(rats, first_folder, models):
    totals, direct = Counter(), next((name for name in models if find_model(name).memory), None)
    for name in models:
        timed_fit([replace(rats[0], days=rats[0].days[-1:], test_days=0)], name)  # compiles
        per_step = uncompiled("steps", first_folder, name)
        fast, _ = timed_fit(rats, name)
        slow = estimate(fast, per_step)
        totals.update(fast=fast, slow=slow)
        print(
            f"{name}, {len(rats)} rats: {fast:.1f} s timed compiled, {slow:,.0f} s estimated "
            f"uncompiled: {slow / fast:.0f} times.",
            flush=True,
        )
        if name == direct:
            fast, nll = timed_fit(rats[:1], name)
            slow, slow_nll = uncompiled("fit", first_folder, name)
            assert abs(slow_nll - nll) < 0.1, "the two fits differ"
            print(
                f"{name}, one rat, both timed: {fast:.2f} s against {slow:.1f} s (estimated as "
                f"{estimate(fast, per_step):.1f} s): {slow / fast:.0f} times.",
                flush=True,
            )
    print(f"All models: an estimated {totals['slow'] / totals['fast']:.0f} times (target 50).")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rats", type=int, default=28)
    parser.add_argument("--models", nargs="+", default=DEFAULT_MODELS)
    parser.add_argument("--uncompiled", nargs=3, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    for kernel in KERNELS:
        watch(*kernel)
    if arguments.uncompiled:
        job, folder, name = arguments.uncompiled
        rats = read_rats(read_logs(folder))
        print(json.dumps(timed_fit(rats, name) if job == "fit" else time_per_step(rats[0], name)))
        return

    with TemporaryDirectory() as folder:
        simulate_rats(folder, "sequence-1", rats=arguments.rats)
        report(folder, arguments.models)
        compare(read_rats(read_logs(folder)), Path(folder) / "sub-rat01", arguments.models)
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
    peak /= 1e6 if sys.platform == "darwin" else 1e3
    print(f"The report's peak memory: {peak:.0f} MB (target under 1,000).")


if __name__ == "__main__":
    main()
