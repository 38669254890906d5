"""A region's time series, and its interaction with the block's condition."""

from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING

import numpy as np
from scipy.signal import fftconvolve

from ...task.errors import InputError
from .design import Train, convolve, residual

if TYPE_CHECKING:
    from .images import Series

PPI = "ppi"
CONTRASTED = ("same", "different")
BINS, LEAD = 16, 128  # bins to a volume, and bins of neural activity before the first
NOISE_SHARE = 1 / 4  # the noise's variance that deconvolution assumes, over the signal's


def eigenvariate(data: np.ndarray) -> np.ndarray:
    """The first eigenvariate of centred ``data`` (volumes × voxels), scaled and signed as in SPM.

    If all voxels share one time series, this is that series.
    """
    series, sizes, weights = np.linalg.svd(data, full_matrices=False)
    sign = 1 if weights[0].sum() >= 0 else -1
    return np.asarray(sign * series[:, 0] * sizes[0] / np.sqrt(data.shape[1]))


def region_signals(
    series: "Series",
    data: np.ndarray,
    brain: np.ndarray,
    regions: Mapping[str, np.ndarray],
    nuisance: Collection[np.ndarray],
) -> dict[str, np.ndarray]:
    """Each region's eigenvariate, less the ``nuisance``. ``data`` has the voxels of ``brain``."""
    signals = {}
    for name, region in regions.items():
        if not (inside := region[brain]).any():
            raise InputError(f"the region {name} lies outside the brain in {series.mask}.")
        signals[name] = eigenvariate(residual(data[:, inside], nuisance))
    return signals


def interaction(
    seed: np.ndarray,
    blocks: Mapping[str, Train],
    times: np.ndarray,
    nuisance: Collection[np.ndarray],
) -> dict[str, np.ndarray]:
    """The terms of a psychophysiological interaction, or none if a condition is missing.

    Products are formed of neural activity, and then convolved (Gitelman et al., 2003). The weight
    of ``ppi`` is the slope on the seed in same-outcome blocks, less that in different-outcome
    blocks. ``seed_in_blocks`` keeps the slope between blocks out of it.
    """
    if not blocks.keys() >= set(CONTRASTED):
        return {}
    fine = times[0] + (times[1] - times[0]) / BINS * np.arange(-LEAD, BINS * len(times))
    neural = _deconvolve(seed, fine, nuisance)
    same, different = (
        ((fine[:, None] >= onsets) & (fine[:, None] < onsets + durations)).any(axis=1) * neural
        for onsets, durations, _ in (blocks[name] for name in CONTRASTED)
    )
    products = _sampled(np.array([same + different, (same - different) / 2]), fine)
    return {name: convolve(blocks[name], times) for name in CONTRASTED} | {
        "seed": seed,
        "seed_in_blocks": products[0],
        PPI: products[1],
    }


def _deconvolve(seed: np.ndarray, fine: np.ndarray, nuisance: Collection[np.ndarray]) -> np.ndarray:
    """The likeliest neural activity: a cosine for each volume, all equally likely beforehand."""
    phases = np.pi * (np.arange(len(fine)) + 0.5) / len(fine)
    cosines = np.cos(np.arange(len(seed))[:, None] * phases)
    responses = _sampled(cosines, fine).T
    ridge = NOISE_SHARE * (responses**2).sum() / len(seed)
    responses = residual(responses, nuisance)
    weights = np.linalg.solve(responses.T @ responses + ridge * np.eye(len(seed)), seed @ responses)
    return np.asarray(weights @ cosines)


def _sampled(neural: np.ndarray, fine: np.ndarray) -> np.ndarray:
    """The response to each row of activity, at each volume."""
    one_bin = Train(fine[:1], np.zeros(1), np.diff(fine[:2]))
    response = np.trim_zeros(convolve(one_bin, fine), "b")
    return fftconvolve(neural, response[None], axes=1)[:, LEAD : len(fine) : BINS]
