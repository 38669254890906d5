"""Data for the benchmarks, and ways to time them. Import this first: it keeps BLAS on one core."""

import os

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")

import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

from vending.analysis.models.catalogue import get_model
from vending.analysis.models.pressing import Pressing
from vending.analysis.planning.simulation import log_events, simulate_recording
from vending.task.log import write_log
from vending.task.protocol import load_protocol

# A model, its parameters and its pressing: typical, slow, fast and one-sided people.
PEOPLE = [
    ("kalman+repeat", {"rho": 2.5}, Pressing(0.3, 0.24, 1.2)),
    ("prediction-error", {}, Pressing(0.1, 0.8, 0)),
    ("kalman-drift+repeat", {"k": 0.4, "rho": 3}, Pressing(0.6, 0.1, 3.5)),
    ("repeat", {"rho": 20}, Pressing(0.5, 0.3, 0.5)),
    ("mbrl", {}, Pressing(2 / 3, 1 / 3, 0)),
]


def write_people(folder: Path, count: int, protocol: str | Path = "exp1", seed: int = 0) -> Path:
    """Write the logs of ``count`` people, who take the kinds in ``PEOPLE`` in turn."""
    design = load_protocol(protocol)
    for index in range(count):
        name, given, pressing = PEOPLE[index % len(PEOPLE)]
        model = get_model(name)
        values = model.complete(given, design.settings.actions)
        person = simulate_recording(design, index, model, values, seed, pressing)
        write_log(folder, person.headers[0], list(log_events(design, index, person)))
    return folder


def seconds(work: Callable[[], object], repeats: int = 1) -> float:
    """The shortest of some wall times."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def faster(theirs: float, ours: float) -> str:
    """A ratio of times, in words."""
    return f"{theirs / ours:4.0f} times faster ({ours:.3f} s against {theirs:.1f} s)"


def command(*words: object, program: str = "vending-analysis") -> tuple[float, float]:
    """A command's wall time from start to finish, and its peak memory in MB (Linux)."""
    path = shutil.which(program, path=str(Path(sys.executable).parent))
    # A small parent measures it, since a child starts from its parent's peak memory.
    parent = (
        "import resource, subprocess, sys, time; start = time.perf_counter(); "
        "subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True); "
        "print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    arguments = [sys.executable, "-c", parent, path, *map(str, words)]
    done = subprocess.run(arguments, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    wall, kilobytes = map(float, done.stdout.split())
    return wall, kilobytes / 1024
