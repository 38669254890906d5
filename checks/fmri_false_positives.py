"""Run the first-level models and the group test on pure noise, and count what they find.

    python checks/fmri_false_positives.py LOGS [STUDIES]

LOGS is the imported study. Each synthetic study (10 by default) gives its participants new noise.
The interaction is tested on 20 simulated participants of Experiment 2.
"""

import sys
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

import nibabel
import numpy as np
from scipy import stats

from vending.analysis import fmri, read_logs, simulate
from vending.analysis.fmri.group import ALPHA, group_test
from vending.analysis.fmri.images import find_series, load, read_mask
from vending.analysis.fmri.pipeline import first_levels

TOLERATED = (0.04, 0.06)  # the group test's uncorrected rate
FIRST_LEVEL_FREEDOM = 280  # near enough for every run here


def null_study(runs: list[fmri.Run], seed: int, ppi: bool) -> dict[str, tuple[float, float, bool]]:
    """By regressor: the first level's and the group's share under ALPHA, and if any survives."""
    with TemporaryDirectory() as name:
        images, out = Path(name, "images"), Path(name, "maps")
        fmri.write_synthetic(runs, images, {}, voxel=12, seed=seed)
        found = find_series(images, runs, None, None)
        options = fmri.Options(ppi=images / "seed.nii.gz" if ppi else None, permutations=1000)
        regions = {"seed": read_mask(images / "seed.nii.gz", load(found[0].mask))} if ppi else {}
        rates = {}
        for (*_, regressor), effects in first_levels(found, out, options, regions).items():
            if ppi and regressor != "ppi":
                continue
            paths = [str(path).replace("_effect.nii", "_t.nii") for path in effects]
            t = np.array([nibabel.load(path).get_fdata() for path in paths])
            own = 2 * stats.t.sf(np.abs(t[np.isfinite(t)]), FIRST_LEVEL_FREEDOM) < ALPHA
            group = group_test(regressor, effects, options)
            uncorrected = (group.p_uncorrected < ALPHA).mean()
            rates[regressor] = own.mean(), uncorrected, group.p.min() < ALPHA
        return rates


def check(logs: Path, protocol: str, studies: int) -> bool:
    start = fmri.ScanFacts(scan_start=0)
    runs = fmri.prepare_runs(read_logs(logs), protocol=protocol, every_scan=start)
    results = defaultdict(list)
    for seed in range(studies):
        for regressor, rates in null_study(runs, seed, protocol == "exp2").items():
            results[regressor].append(rates)
    passed = True
    for regressor, rates in results.items():
        first, group, any_voxel = np.array(rates).T
        print(
            f"{regressor}: p < {ALPHA} at {group.mean():.4f} of voxels in the group test and "
            f"{first.mean():.4f} at the first level; a corrected voxel in "
            f"{any_voxel.sum():.0f} of {studies} studies"
        )
        passed &= TOLERATED[0] < group.mean() < TOLERATED[1]
        passed &= stats.binom.sf(any_voxel.sum() - 1, studies, ALPHA) > 0.001
    return passed


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    count = int(sys.argv[2]) if len(sys.argv) == 3 else 10
    with TemporaryDirectory() as simulated:
        simulate("exp2", "kalman", 20, 1, simulated)
        verdicts = [check(Path(sys.argv[1]), "exp1", count), check(Path(simulated), "exp2", count)]
    sys.exit(0 if all(verdicts) else "The false-positive rate is not near the nominal one.")
