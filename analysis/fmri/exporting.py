"""Write runs as BIDS events, SPM multiple-condition files or FSL three-column files."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.io import savemat

from ...task.errors import InputError
from ..outputs import staged, write_csv
from ..ownership import read_ledger, unedited, written_with
from .bids import SHARED, exported_events, placeholders, write_bids
from .design import (
    MODELS,
    PRESS_RATE,
    TESTED,
    Train,
    beside_presses,
    block_conditions,
    conditions,
    modulators,
    presses,
    stimuli,
    variance_inflation,
)
from .names import Name, folder, names_in, own_names, stem
from .runs import Run, scanned

FSL_CONDITIONS = (
    "event|other_press|other_outcome|signal|rating_period|unfinished_block|"
    "outcome|block|block_(same|different|[a-z]+_degraded)"
)
FSL_STICK = 0.1  # seconds; FEAT draws every event as a box
FSL_EMPTY = Train(*np.zeros((3, 1)))  # a row of zeros is FEAT's empty regressor


def export(
    runs: Sequence[Run], format: str, out: str | Path, inputs: Iterable[str | Path | None] = ()
) -> pd.DataFrame:
    """Write the ``runs`` from ``prepare_runs`` into ``out``, as ``bids``, ``spm`` or ``fsl``.

    No file among ``inputs`` is overwritten. Returns ``runs.csv``: each run's name, scan start,
    parameters, variance inflation and correlations.
    """
    if format not in ("bids", "spm", "fsl"):
        raise InputError(f"format is {format}; it must be bids, spm or fsl.")
    out = Path(out)
    names = names_in(out, runs) if format == "bids" else own_names(scanned(runs))
    table = run_table(names)
    command = f"export-{format}"
    recorded = read_ledger(out).get(command)
    earlier = _unrecorded(out, format) if recorded is None else set()
    if format == "bids":
        earlier |= placeholders(names, out)
    shared = SHARED if format == "bids" else ()
    with staged(out, inputs=inputs, command=command, earlier=earlier, shared=shared) as staging:
        if format == "bids":
            write_bids(names, staging, out, earlier | unedited(out, recorded or {}))
        else:
            for run, name in names.items():
                (staging / folder(name)).mkdir(parents=True, exist_ok=True)
                start = staging / folder(name) / f"{stem(name)}_{run.learning.model}"
                (_write_spm if format == "spm" else _write_fsl)(run, start)
        summary = staging / summary_path(format)
        summary.parent.mkdir(parents=True, exist_ok=True)
        write_csv(table, summary)
    return table


def summary_path(format: str) -> Path:
    """Where ``runs.csv`` goes. BIDS allows files of its own kind alone at the top."""
    return Path("code/vending-task/runs.csv" if format == "bids" else "runs.csv")


def run_table(names: Mapping[Run, Name]) -> pd.DataFrame:
    """Each run's name, scan, model and collinearity."""
    rows = [
        run.key
        | {"name": stem(name), "scan_start": run.scan and run.scan.start}
        | {"tr": run.scan and run.scan.tr, "model": run.learning.model}
        | run.learning.values
        for run, name in names.items()
    ]
    table = pd.DataFrame(rows).astype({"scan_start": float, "tr": float})
    return table.join(variance_inflation(list(names)).filter(regex="^(vif|r)_"))


def _unrecorded(out: Path, format: str) -> set[Path]:
    """An export's files in a folder with no ledger, as version 0.1 left it."""
    if not (summary := out / summary_path(format)).is_file():
        return set()
    if format == "bids":
        return written_with(summary, [summary, *exported_events(out)])
    kinds, suffix = ("blocks", "mat") if format == "spm" else (FSL_CONDITIONS, "txt")
    name = rf"sub-.+_task-.+_run-\d+_.+_({'|'.join(TESTED)}|{kinds})\.{suffix}"
    return written_with(summary, (p for p in out.glob("sub-*/**/*") if re.fullmatch(name, p.name)))


def _write_spm(run: Run, start: Path) -> None:
    """A file for each modulator, which comes last in it; one of blocks; and one of presses."""
    trains = {name: train for name, train in conditions(run).items() if len(train.onsets)}
    available = modulators(run)
    for model in MODELS:
        for last in available.keys() & model:
            order = [name for name in model if name in available and name != last] + [last]
            _save_spm(f"{start}_{last}.mat", trains, {name: available[name] for name in order})
    if blocks := block_conditions(run):
        rest = {n: trains[n] for n in ("rating_period", "unfinished_block") if n in trains}
        _save_spm(f"{start}_blocks.mat", blocks | rest | stimuli(run), {})
    pressing = {PRESS_RATE: presses(run)} | beside_presses(run)
    if len(pressing[PRESS_RATE].onsets):
        filled = {name: train for name, train in pressing.items() if len(train.onsets)}
        _save_spm(f"{start}_{PRESS_RATE}.mat", filled, {})


def _save_spm(path: str, trains: Mapping[str, Train], of_first: Mapping[str, Train]) -> None:
    content = {
        "names": _cells(trains),
        "onsets": _cells(train.onsets for train in trains.values()),
        "durations": _cells(train.durations for train in trains.values()),
    }
    if of_first:
        pmod = np.empty(len(trains), [(field, object) for field in ("name", "param", "poly")])
        for index in range(len(trains)):
            own = of_first if index == 0 else {}
            heights = (train.heights for train in own.values())
            pmod[index] = _cells(own), _cells(heights), _cells([1.0] * len(own))
        content |= {"pmod": pmod, "orth": _cells([1.0] * len(trains))}
    savemat(path, content, oned_as="row")


def _cells(items: Iterable[object]) -> np.ndarray:
    """A MATLAB cell array, also when its items are vectors of one length."""
    return np.fromiter(items, object)


def _write_fsl(run: Run, start: Path) -> None:
    blocks = {f"block_{name}": train for name, train in block_conditions(run).items()}
    pressing = {PRESS_RATE: presses(run)} | beside_presses(run)
    for name, train in (conditions(run) | modulators(run) | blocks | pressing).items():
        filled = train._replace(durations=np.where(train.durations, train.durations, FSL_STICK))
        rows = np.column_stack(filled if len(train.onsets) else FSL_EMPTY)
        np.savetxt(f"{start}_{name}.txt", rows, ["%.6f", "%.6f", "%.9g"], "\t")
