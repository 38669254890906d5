"""Synthetic images in fMRIPrep's layout, to try the pipeline where the answer is known.

The signal is convolved by nilearn, not by ``design``, so that each checks the other.
"""

import json
import math
from collections.abc import Mapping, Sequence
from pathlib import Path

import nibabel
import numpy as np
import pandas as pd
from nibabel.affines import apply_affine
from nilearn.glm.first_level import compute_regressor
from scipy.signal import lfilter

from ..outputs import staged
from .design import PAPER_TR
from .images import MOTION, USUAL_SPACE
from .names import folder, own_names, stem
from .runs import Run, scanned

Place = tuple[float, float, float]
# Centres in mm, near the paper's peaks but far enough apart for smoothing to keep them so.
PLACES: dict[str, Place] = {
    "delta_ao": (-12, 44, 40),
    "delta_xo": (8, 36, -4),
    "seed": (-12, 8, 4),
    "ppi": (48, -56, 28),
}
RADIUS = 12.0
CENTRE, SEMI_AXES = np.array([0, -18, 12]), np.array([70, 90, 64])


def write_synthetic(
    runs: Sequence[Run],
    out: str | Path,
    effects: Mapping[str, float] | None = None,
    *,
    voxel: float = 8.0,
    seed: int = 1,
) -> None:
    """Write an image for each scanned run, and a mask ``NAME.nii.gz`` for each of ``PLACES``.

    The noise is AR(1) with a standard deviation of 1%, with drift and some head motion on top.
    ``effects`` gives each planted signal's standard deviation in per cent: by default 0.3 for
    ``delta_ao``, ``delta_xo`` and ``ppi``. Each lies in its own place. ``{}`` is pure noise.
    """
    effects = dict.fromkeys(("delta_ao", "delta_xo", "ppi"), 0.3) if effects is None else effects
    affine = np.diag([voxel, voxel, voxel, 1])
    affine[:3, 3] = CENTRE - SEMI_AXES
    shape = (2 * SEMI_AXES / voxel).astype(int) + 1
    mm = apply_affine(affine, np.moveaxis(np.indices(shape), 0, -1))
    brain = (((mm - CENTRE) / SEMI_AXES) ** 2).sum(axis=-1) < 1
    balls = {n: brain & (np.linalg.norm(mm - p, axis=-1) <= RADIUS) for n, p in PLACES.items()}
    with staged(out, replace=False) as staging:
        for name, ball in balls.items():
            _save(ball.astype(np.uint8), affine, staging / f"{name}.nii.gz")
        for index, (run, label) in enumerate(own_names(scanned(runs)).items()):
            rng = np.random.default_rng([seed, index])
            tr = round((run.scan and run.scan.tr) or PAPER_TR, 3)
            volumes = (run.scan and run.scan.pulses) or math.ceil(run.end / tr)
            motion = rng.normal(0, 0.02, (volumes, len(MOTION))).cumsum(axis=0)
            change = _noise(rng, motion, int(brain.sum()))
            for name, signal in _signals(
                run, tr * (np.arange(volumes) + 0.5), effects, rng
            ).items():
                change[:, balls[name][brain]] += signal[:, None]
            data = np.zeros((*brain.shape, volumes), np.int16)
            data[brain] = np.rint(1000 + 10 * change.T)

            func = staging / folder(label) / "func"
            func.mkdir(parents=True, exist_ok=True)
            start = func / f"{stem(label)}_space-{USUAL_SPACE}"
            _save(data, affine, f"{start}_desc-preproc_bold.nii.gz", tr)
            _save(brain.astype(np.uint8), affine, f"{start}_desc-brain_mask.nii.gz")
            about = {"RepetitionTime": tr, "SliceTimingCorrected": True, "StartTime": tr / 2}
            Path(f"{start}_desc-preproc_bold.json").write_text(json.dumps(about))
            confounds = func / f"{stem(label)}_desc-confounds_timeseries.tsv"
            pd.DataFrame(motion, columns=list(MOTION)).to_csv(confounds, sep="\t", index=False)


def _noise(rng: np.random.Generator, motion: np.ndarray, voxels: int) -> np.ndarray:
    volumes, rho = len(motion), 0.3
    noise = lfilter([math.sqrt(1 - rho**2)], [1, -rho], rng.normal(size=(volumes, voxels)), axis=0)
    slow = np.column_stack([np.linspace(-1, 1, volumes), motion])
    return np.asarray(noise + slow @ rng.normal(0, 0.5, (slow.shape[1], voxels)))


def _signals(
    run: Run, times: np.ndarray, effects: Mapping[str, float], rng: np.random.Generator
) -> dict[str, np.ndarray]:
    """Each place's signal. The seed always fluctuates; ``ppi`` follows it in same-snack blocks."""

    def response(rows: pd.DataFrame, heights: pd.Series | float) -> np.ndarray:
        train = rows["onset"], rows["duration"], np.broadcast_to(heights, len(rows))
        return np.asarray(compute_regressor(train, "spm", times)[0][:, 0])

    events, signals = run.events, {}
    for name in ("delta_ao", "delta_xo"):
        rows = events.dropna(subset=name)
        signals[name] = response(rows, rows[name] - rows[name].mean())
    fluctuation = rng.normal(size=len(times))
    same = events[(events["trial_type"] == "block") & (events["condition"] == "same")]
    signals["ppi"] = fluctuation * response(same, 1.0)
    scaled = {n: effects[n] * s / s.std() for n, s in signals.items() if n in effects and s.any()}
    return scaled | ({"seed": fluctuation} if effects else {})


def _save(data: np.ndarray, affine: np.ndarray, path: str | Path, tr: float = 0) -> None:
    image = nibabel.Nifti1Image(data, affine)
    image.header.set_xyzt_units("mm", "sec")
    image.header["pixdim"][4] = tr
    image.to_filename(path)
