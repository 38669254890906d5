"""Synthetic images in fMRIPrep's layout, to try the pipeline where the answer is known.

The regressors are convolved by nilearn, not by ``design``, so that each checks the other.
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

from ...task.errors import InputError
from ..outputs import staged
from .dcm.dynamics import Parameters, plan_course, simulate_bold
from .dcm.network import PAPER_REGIONS
from .dcm.signals import bin_inputs
from .design import PAPER_TR, PRESS_RATE
from .images import MOTION, USUAL_SPACE
from .names import folder, own_names, stem
from .regions import BINS
from .runs import Run, scanned

Place = tuple[float, float, float]
# Centres in mm, near the paper's peaks but far enough apart for smoothing to keep them so.
PLACES: dict[str, Place] = {
    "delta_ao": (-12, 44, 40),
    "delta_xo": (8, 36, -4),
    "seed": (-12, 8, 4),
    "ppi": (48, -56, 28),
}
PLACES |= {"ba9": PLACES["delta_ao"], "dacc": PLACES["delta_xo"]}
PLACES |= dict.fromkeys(("caudate", PRESS_RATE), PLACES["seed"])
NETWORK_INPUTS = ("delta_ao", "delta_xo", "prediction_error", "covariance")
RADIUS = 12.0
CENTRE, SEMI_AXES = np.array([0, -18, 12]), np.array([70, 90, 64])


def write_synthetic(
    runs: Sequence[Run],
    out: str | Path,
    effects: Mapping[str, float] | None = None,
    *,
    voxel: float = 8.0,
    seed: int = 1,
    network: str | Parameters | None = None,
) -> None:
    """Write an image for each scanned run, and a mask ``NAME.nii.gz`` for each of ``PLACES``.

    The noise is AR(1) with a standard deviation of 1%, with drift and some head motion on top.
    ``effects`` gives each planted signal's standard deviation in per cent: by default 0.3 for
    ``delta_ao``, ``delta_xo`` and ``ppi``. Each lies in its own place, and ``press_rate`` in the
    seed's. ``{}`` is pure noise.

    A ``network`` plays in ``ba9``, ``dacc`` and ``caudate`` instead, with as much noise again in
    each region as signal. It is one of the names that ``planted_network`` takes, or parameters.
    """
    if effects is None:
        effects = {} if network else dict.fromkeys(("delta_ao", "delta_xo", "ppi"), 0.3)
    truth = planted_network(network) if isinstance(network, str) else network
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
            signals = _signals(run, tr * (np.arange(volumes) + 0.5), effects, rng)
            if truth:
                bold = play_network(
                    truth, bin_inputs([(run, 0, volumes, tr)], NETWORK_INPUTS), tr, rng
                )
                signals |= dict(zip(PAPER_REGIONS, bold.T, strict=True))
            for name, signal in signals.items():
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


def planted_network(model: str) -> Parameters:
    """Strengths for the paper's ``integrate`` or ``segregate``, or for ``none`` of them."""
    if model not in ("integrate", "segregate", "none"):
        raise InputError(f"network is {model}; it must be integrate, segregate or none.")
    a = np.array([[0.1, 0, 0.2], [0, -0.1, 0.15], [0.2, 0.15, 0.05]])
    b, c = np.zeros((4, 3, 3)), np.eye(3, 4) * [0.6, 0.5, 0.7, 0]
    if model != "none":
        (b[3] if model == "integrate" else b[3].T)[2, :2] = 0.4, -0.3
    return Parameters(a, b, c, np.zeros(3), np.array(0.0), np.array(0.0))


def play_network(
    truth: Parameters, u: np.ndarray, tr: float, rng: np.random.Generator
) -> np.ndarray:
    """A network's BOLD, sampled in mid-volume, with AR(1) noise as large as the signal."""
    bold = simulate_bold(truth, plan_course(u, len(u) // BINS, tr, np.full(len(truth.A), tr / 2)))
    return np.asarray(bold + bold.std(axis=0).mean() * _autoregressive(rng, bold.shape))


def _autoregressive(rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    rho = 0.3
    return np.asarray(lfilter([math.sqrt(1 - rho**2)], [1, -rho], rng.normal(size=shape), axis=0))


def _noise(rng: np.random.Generator, motion: np.ndarray, voxels: int) -> np.ndarray:
    volumes = len(motion)
    noise = _autoregressive(rng, (volumes, voxels))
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
    signals[PRESS_RATE] = response(events[events["trial_type"] == "press"], 1.0)
    seconds = pd.DataFrame({"onset": np.arange(times[-1]), "duration": 1.0})
    activity, same = pd.Series(rng.normal(size=len(seconds))), np.zeros(len(seconds), bool)
    blocks = events[(events["trial_type"] == "block") & (events["condition"] == "same")]
    for onset, duration in blocks[["onset", "duration"]].to_numpy():
        same |= seconds["onset"].between(onset, onset + duration).to_numpy()
    signals |= {"seed": response(seconds, activity), "ppi": response(seconds, activity * same)}
    sizes = {"seed": 1, **effects} if "ppi" in effects else effects
    return {n: sizes[n] * s / s.std() for n, s in signals.items() if n in sizes and s.any()}


def _save(data: np.ndarray, affine: np.ndarray, path: str | Path, tr: float = 0) -> None:
    image = nibabel.Nifti1Image(data, affine)
    image.header.set_xyzt_units("mm", "sec")
    image.header["pixdim"][4] = tr
    image.to_filename(path)
