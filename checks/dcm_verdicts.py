"""Plant networks in synthetic images, and see that ``dcm`` names the true model, or else none.

    python checks/dcm_verdicts.py LOGS [STUDIES]

LOGS is the imported study, whose presses and outcomes drive the networks. Each truth gets so many
studies (3 by default), each with new noise.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from vending.analysis import fmri, read_logs
from vending.analysis.fmri.dcm.network import PAPER_REGIONS
from vending.analysis.fmri.synthetic import planted_network

INTEGRATE, SEGREGATE, NONE = map(planted_network, ("integrate", "segregate", "none"))
INTO_CAUDATE = [[0, 0, 0, 0], [0, 0, 0, 0], [0, 0, 0, 0.5]]
TRUTHS = {  # what is planted, and the right winner
    "integrate": ({"network": INTEGRATE}, "integrate"),
    "segregate": ({"network": SEGREGATE}, "segregate"),
    "no modulation": ({"network": NONE}, None),
    "no coupling": ({"network": NONE._replace(A=0 * NONE.A)}, None),
    "both modulations": ({"network": NONE._replace(B=(INTEGRATE.B - SEGREGATE.B) / 1.5)}, None),
    "covariance drives the caudate": ({"network": NONE._replace(C=NONE.C + INTO_CAUDATE)}, None),
    "ΔAO modulates": ({"network": NONE._replace(B=INTEGRATE.B[::-1] / 2)}, None),
    "presses drive the caudate": ({"network": NONE, "effects": {"press_rate": 1}}, None),
    "plain responses": ({"effects": {"delta_ao": 1, "delta_xo": 1}}, None),
    "pure noise": ({"effects": {}}, None),
}


def study(runs: list[fmri.Run], planted: dict, seed: int) -> tuple[str | None, str]:
    """The modulated model that wins, if one does, and the first finding."""
    with TemporaryDirectory() as name:
        images = Path(name, "images")
        fmri.write_synthetic(runs, images, voxel=12, seed=seed, **planted)
        network = fmri.read_network(regions={n: images / f"{n}.nii.gz" for n in PAPER_REGIONS})
        found = fmri.compare_networks(runs, images, Path(name, "out"), network)
    left_out = found.fits.query("left_out != ''")["participant"].nunique()
    winners = found.selection["model"][found.selection["winner"]]
    return next(iter(winners), None), f"{found.findings[0]} Left out: {left_out}."


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    count = int(sys.argv[2]) if len(sys.argv) == 3 else 3
    start = fmri.ScanFacts(scan_start=0)
    runs = fmri.prepare_runs(read_logs(sys.argv[1]), protocol="exp1", every_scan=start)
    wrong = 0
    for truth, (planted, right) in TRUTHS.items():
        winners, findings = zip(*(study(runs, planted, seed) for seed in range(count)), strict=True)
        print(f"{truth}: right in {winners.count(right)} of {count}. {findings[0]}", flush=True)
        wrong += count - winners.count(right)
    sys.exit(f"{wrong} verdicts are wrong." if wrong else 0)
