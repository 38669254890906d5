"""Time each feature through the command line and through Python, on 3, 30 and 300 participants.

    python benchmarks/features.py [--sizes 3,30,300] [--only fit,report]

The people are typical, slow, fast and one-sided pressers. Each line gives the Python call's time,
the command's time and peak memory, and the cost of a participant against the size before.
"""

import argparse
import logging
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from workloads import command, seconds, write_people

# isort: split
from vending import analysis
from vending.analysis import fmri, rats
from vending.task.operator.history import read_history
from vending.task.operator.status import status

CODES = "packing: time.code\narray: C\ntick: 0.1\npress: [100]\nvisit: [120]\nreward: [200]\n"


@dataclass(frozen=True)
class Feature:
    """A command's words, and the same work as a Python call of the input, output and size."""

    words: str
    call: Callable[[Path, Path, int], object]
    prepare: Callable[[Path, int], object] = write_people
    program: str = "vending-analysis"


def runs(data: Path) -> list[fmri.Run]:
    """The fMRI runs of simulated logs, which hold no pulses."""
    return fmri.prepare_runs(analysis.read_logs(data), every_scan=fmri.ScanFacts(scan_start=0))


def write_images(data: Path, count: int) -> None:
    """Logs, with a small synthetic image for each."""
    fmri.write_synthetic(runs(write_people(data, count)), data / "images", voxel=12)


def write_medpc(data: Path, count: int) -> None:
    """A day's MED-PC file of 3,000 events for each rat."""
    values = [f"{6 * i + 1}.{(100, 100, 120, 100, 120, 200)[i % 6]}" for i in range(3000)]
    rows = "".join(f"{i:6}: {' '.join(values[i : i + 5])}\n" for i in range(0, len(values), 5))
    (data / "raw").mkdir(parents=True)
    (data / "codes.yaml").write_text(CODES)
    for rat in range(count):
        head = f"Start Date: 10/03/17\nSubject: R{rat}\nStart Time: 10:00:00\nMSN: VI\nC:\n"
        (data / "raw" / f"R{rat}").write_text(head + rows)


def write_patients(data: Path, count: int) -> None:
    """Logs of two groups, with their participants table."""
    analysis.simulate("exp1", None, count, 1, data, difference=0.5, correlation=0.3)


def fit_both(data: Path, out: Path, count: int) -> None:
    """What the command computes."""
    logs = analysis.read_logs(data)
    analysis.play_fitted(logs, analysis.fit_pooled(logs))
    analysis.fit(logs)


def nothing(data: Path, count: int) -> None:
    """For features that make their own data."""


def export(form: str) -> Feature:
    """The export to one format."""
    words = f"export {{data}} --format {form} --scan-start 0"
    return Feature(words, lambda data, out, n: fmri.export(runs(data), form, out))


FEATURES = {
    "status": Feature(
        "status {data}", lambda d, o, n: status(read_history(d)), program="vending-task"
    ),
    "simulate": Feature(
        "simulate --participants {n}",
        lambda d, o, n: analysis.simulate("exp1", None, n, 1, o),
        nothing,
    ),
    "fit": Feature("fit {data}", fit_both),
    "fit-delay": Feature(
        "fit {data}", fit_both, lambda d, n: analysis.simulate("delay", None, n, 1, d)
    ),
    "report": Feature("report {data}", lambda d, o, n: analysis.report(d, o), write_patients),
    "effects": Feature(
        "report {data} --participants {data}/participants.tsv --adjust age --relate score",
        lambda d, o, n: analysis.report(d, o, d / "participants.tsv", adjust="age", relate="score"),
        write_patients,
    ),
    "report-full": Feature(
        "report {data} --full --models kalman",
        lambda d, o, n: analysis.report(d, o, models=["kalman"], full=True),
    ),
    "recover": Feature(
        "recover --studies 1 --participants {n}",
        lambda d, o, n: analysis.recover(participants=n, studies=1),
        nothing,
    ),
    "power": Feature("power --pool {pool}", lambda d, o, n: analysis.power(pool=20 * n), nothing),
    "power-groups": Feature(
        "power --pool {pool} --difference 1",
        lambda d, o, n: analysis.power(pool=20 * n, difference=1),
        nothing,
    ),
    "predict": Feature(
        "predict --models habit+kalman --participants {n}",
        lambda d, o, n: analysis.parameter_maps("exp1", ["habit+kalman"], n),
        nothing,
    ),
    **{f"export-{form}": export(form) for form in ("bids", "spm", "fsl")},
    "glm": Feature(
        "glm {data} --images {data}/images --scan-start 0 --permutations 200",
        lambda d, o, n: fmri.glm(runs(d), d / "images", o, fmri.Options(permutations=200)),
        write_images,
    ),
    "import": Feature(
        "import {data}/raw --codes {data}/codes.yaml",
        lambda d, o, n: rats.import_rats(d / "raw", o, d / "codes.yaml"),
        write_medpc,
    ),
    "rats": Feature(
        "rats {data} --models sequence-1",
        lambda d, o, n: rats.report_rats(rats.read_rats(analysis.read_logs(d)), o, ["sequence-1"]),
        lambda data, count: rats.simulate_rats(data, rats=count + count % 2),  # in yoked pairs
    ),
}


def measure(feature: Feature, size: int, scratch: Path, warm: bool) -> tuple[float, float, float]:
    """The call's seconds, the command's seconds, and the command's megabytes."""
    data = scratch / f"{id(feature.prepare)}-{size}"
    if not data.exists():
        feature.prepare(data, size)
    with TemporaryDirectory(dir=scratch) as out:
        if warm:
            feature.call(data, Path(out, "warm"), size)
        call = seconds(lambda: feature.call(data, Path(out, "call"), size))
        words = [word.format(data=data, n=size, pool=20 * size) for word in feature.words.split()]
        if feature.program == "vending-analysis":
            words += ["--out", str(Path(out, "command"))]
        return call, *command(*words, program=feature.program)


def main() -> None:
    """Print a line for each feature and size."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", default="3,30,300")
    parser.add_argument("--only", default=",".join(FEATURES))
    arguments = parser.parse_args()
    sizes = [int(size) for size in arguments.sizes.split(",")]
    logging.disable()
    print("feature      size  Python s  command s     MB  per participant")
    with TemporaryDirectory() as scratch:
        for name in arguments.only.split(","):
            before = None
            for size in sizes:
                call, wall, memory = measure(FEATURES[name], size, Path(scratch), before is None)
                ratio = f"{wall / size / before:.2f}" if before else ""
                print(
                    f"{name:12}{size:5}{call:10.2f}{wall:11.2f}{memory:7.0f}  {ratio}", flush=True
                )
                before = wall / size


if __name__ == "__main__":
    main()
