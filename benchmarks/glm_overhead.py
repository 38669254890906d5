"""What ``glm`` costs beyond nilearn's own work, on synthetic images of 3 mm voxels.

    python benchmarks/glm_overhead.py [PARTICIPANTS]

Ours runs from the logs to the saved first-level maps. nilearn is handed finished design matrices
and saves nothing: once through its bare functions, which smooth each image once as we do, and once
through a ``FirstLevelModel`` for each model, as a script would.
"""

import sys
import tracemalloc
import warnings
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time

import numpy as np
import pandas as pd
from nilearn.glm import compute_contrast
from nilearn.glm.first_level import FirstLevelModel, mean_scaling, run_glm
from nilearn.masking import apply_mask
from threadpoolctl import threadpool_limits

from vending.analysis import fmri, read_logs, simulate
from vending.analysis.fmri.design import MODELS, PRESS_RATE, TESTED
from vending.analysis.fmri.images import Series, find_series
from vending.analysis.fmri.names import folder, stem
from vending.analysis.fmri.pipeline import first_levels

Designs = dict[tuple[str, ...], pd.DataFrame]
ROUNDS = 2


def prepare(scratch: Path) -> list[fmri.Run]:
    start = fmri.ScanFacts(scan_start=0)
    return fmri.prepare_runs(read_logs(scratch / "logs"), every_scan=start)


def ours(scratch: Path, count: int | None = None) -> list[Series]:
    found = find_series(scratch / "images", prepare(scratch)[:count], None, None)
    first_levels(found, scratch / "maps", fmri.Options(), {})
    return found


def designs(scratch: Path, series: Series) -> Designs:
    saved = pd.read_csv(scratch / "maps" / folder(series.name) / f"{stem(series.name)}_design.csv")
    rest = saved.columns.drop(["time", *TESTED])
    shared, beside = rest.drop(["outcome", "block"]), rest[~rest.str.match("event|other_")]
    pressing = {(PRESS_RATE,): saved[[PRESS_RATE, *beside]]}
    return {model: saved[[*model, *shared]] for model in MODELS} | pressing


def bare_functions(series: Series, matrices: Designs) -> None:
    data = mean_scaling(apply_mask(series.bold, series.mask, smoothing_fwhm=8))[0]
    for model, matrix in matrices.items():
        labels, results = run_glm(data, matrix.to_numpy(), "ar1")
        for name in model:
            compute_contrast(labels, results, np.array(matrix.columns == name, float)).stat()
        del labels, results


def model_objects(series: Series, matrices: Designs) -> None:
    for model, matrix in matrices.items():
        fitted = FirstLevelModel(mask_img=series.mask, smoothing_fwhm=8, reports=False)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", RuntimeWarning)  # that the given mask is used
            fitted.fit(series.bold, design_matrices=matrix)
        for name in model:
            fitted.compute_contrast(name, output_type="stat")


def seconds(work: Callable[[], object]) -> float:
    start = process_time()
    work()
    return process_time() - start


def peak_megabytes(work: Callable[[], object]) -> float:
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def main(scratch: Path, participants: int) -> None:
    simulate("exp1", "kalman", participants, 1, scratch / "logs", pressing="bursts")
    fmri.write_synthetic(prepare(scratch), scratch / "images", voxel=3)
    one, everyone = (peak_megabytes(lambda n=n: ours(scratch, n)) for n in (1, participants))
    found = find_series(scratch / "images", prepare(scratch), None, None)
    work = {series: designs(scratch, series) for series in found}

    def bare() -> list[None]:
        return [bare_functions(*each) for each in work.items()]

    rounds = [(seconds(lambda: ours(scratch)), seconds(bare)) for _ in range(ROUNDS)]
    own, theirs = np.min(rounds, axis=0)
    scripted = seconds(lambda: [model_objects(*each) for each in work.items()])
    print(f"{participants} participants, from logs to first-level maps: {own:.1f} s")
    print(f"nilearn's bare functions: {theirs:.1f} s; our overhead is {own / theirs - 1:+.1%}")
    print(f"a FirstLevelModel per model: {scripted:.1f} s; we take {own / scripted:.2f} of that")
    print(f"peak memory: {one:.0f} MB for one participant, {everyone / one:.2f} times that for all")


if __name__ == "__main__":
    with TemporaryDirectory() as name, threadpool_limits(1):
        main(Path(name), int(sys.argv[1]) if len(sys.argv) > 1 else 2)
