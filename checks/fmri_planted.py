"""Plant effects in synthetic BOLD, and see that each is found in its own region alone.

    python checks/fmri_planted.py LOGS

LOGS is the imported study, whose presses and outcomes drive the action and background updates.
Experiment 2's logs are not public, so the interaction is planted on 20 simulated participants.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import nibabel
import numpy as np
from scipy.ndimage import binary_dilation

from vending.analysis import fmri, read_logs, simulate

SIZE = 0.3  # each planted signal's standard deviation, as a share of the noise's


def check(logs: Path, protocol: str, planted: list[str], scratch: Path) -> bool:
    images, out = scratch / f"{protocol}-images", scratch / f"{protocol}-maps"
    start = fmri.ScanFacts(scan_start=0)
    runs = fmri.prepare_runs(read_logs(logs), protocol=protocol, every_scan=start)
    fmri.write_synthetic(runs, images, dict.fromkeys(planted, SIZE))
    seed = images / "seed.nii.gz" if "ppi" in planted else None
    fmri.glm(runs, images, out, fmri.Options(ppi=seed, permutations=1000))

    regions = {name: nibabel.load(images / f"{name}.nii.gz").get_fdata() > 0 for name in planted}
    passed = True
    for name, own in regions.items():
        found = nibabel.load(out / "group" / protocol / f"{name}_surviving.nii.gz").get_fdata()
        others = np.any([region for other, region in regions.items() if other != name], axis=0)
        hits, strays = np.count_nonzero(found[own] > 0), np.count_nonzero(found[others])
        elsewhere = np.count_nonzero(found[~binary_dilation(own) & ~others])
        print(
            f"{protocol}, n = {len(runs)}, {name}: {hits} of its {own.sum()} voxels, "
            f"{strays} of the other regions' {others.sum()}, {elsewhere} elsewhere"
        )
        passed &= hits > own.sum() / 2 and strays == 0
    return passed


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    with TemporaryDirectory() as name:
        scratch = Path(name)
        simulate("exp2", "kalman", 20, 1, scratch / "exp2")
        results = [
            check(Path(sys.argv[1]), "exp1", ["delta_ao", "delta_xo"], scratch),
            check(Path(sys.argv[1]), "exp1", ["press_rate"], scratch / "pressing"),
            check(scratch / "exp2", "exp2", ["delta_ao", "delta_xo", "ppi"], scratch),
        ]
    sys.exit(0 if all(results) else "A planted effect was missed, or found in another's region.")
