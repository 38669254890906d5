"""Run the first-level models and the group test on pure noise, and count what they find.

    python checks/fmri_false_positives.py LOGS [STUDIES]

LOGS is the imported study. Each synthetic study (10 by default) gives its participants new noise.
The interaction is tested on 20 simulated participants of Experiment 2.
"""

import sys
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import nibabel
import numpy as np
from scipy import stats

from vending.analysis import fmri, read_logs, simulate
from vending.analysis.fmri.group import ALPHA, group_test
from vending.analysis.fmri.images import find_series, load, read_mask
from vending.analysis.fmri.pipeline import first_levels

# Uncorrected rates. The group's t test is conservative when some people's effects are far noisier.
TOLERATED = {"first": (0.045, 0.055), "group": (0.03, 0.06)}
FIRST_LEVEL_FREEDOM = 280  # near enough for every run here


def null_study(runs: list[fmri.Run], seed: int, ppi: bool) -> dict[str, list[float]]:
    """By regressor: the first level's SD and rate, the group's rate, and what each test finds."""
    with TemporaryDirectory() as name:
        images, out = Path(name, "images"), Path(name, "maps")
        fmri.write_synthetic(runs, images, {}, voxel=12, seed=seed)
        found = find_series(images, runs, None, None)
        options = fmri.Options(ppi=images / "seed.nii.gz" if ppi else None, permutations=1000)
        regions = {"seed": read_mask(images / "seed.nii.gz", load(found[0].mask))} if ppi else {}
        rates = {}
        for (_, _, regressor, _), effects in first_levels(found, out, options, regions).items():
            if ppi and regressor != "ppi":
                continue
            paths = [str(path).replace("_effect.nii", "_t.nii") for path in effects]
            t = np.array([nibabel.load(path).get_fdata() for path in paths])
            t = t[np.isfinite(t)]
            own = 2 * stats.t.sf(np.abs(t), FIRST_LEVEL_FREEDOM) < ALPHA
            region = replace(options, mask=images / "ba9.nii.gz", one_sided=True)
            kinds = options, replace(options, cluster_p=0.01), region
            tests = [group_test(regressor, effects, kind) for kind in kinds]
            rates[regressor] = [t.std(), own.mean(), (tests[0].p_uncorrected < ALPHA).mean()]
            rates[regressor] += [test.p.min() < ALPHA for test in tests]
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
        spread, first, group, *found = np.array(rates).T
        voxel, cluster, region = counts = np.sum(found, axis=1)
        print(
            f"{regressor}: first-level SD {spread.mean():.3f}; p < {ALPHA} at {first.mean():.4f} "
            f"of voxels there and {group.mean():.4f} in the group; studies of {studies} with a "
            f"corrected voxel {voxel:.0f}, cluster {cluster:.0f}, voxel in a region {region:.0f}"
        )
        for rate, (low, high) in zip((first, group), TOLERATED.values(), strict=True):
            passed &= low < rate.mean() < high
        passed &= stats.binom.sf(counts.max() - 1, studies, ALPHA) > 0.001
    return passed


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    count = int(sys.argv[2]) if len(sys.argv) == 3 else 10
    with TemporaryDirectory() as simulated:
        simulate("exp2", "kalman", 20, 1, simulated)
        verdicts = [check(Path(sys.argv[1]), "exp1", count), check(Path(simulated), "exp2", count)]
    sys.exit(0 if all(verdicts) else "The false-positive rate is not near the nominal one.")
