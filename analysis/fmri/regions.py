"""A region's time series, and its interaction with the block's condition."""

from collections.abc import Mapping

import numpy as np

from .design import Train, convolve

PPI = "ppi"
CONTRASTED = ("same", "different")


def eigenvariate(data: np.ndarray) -> np.ndarray:
    """The first eigenvariate of centred ``data`` (volumes × voxels), scaled and signed as in SPM.

    If all voxels share one time series, this is that series.
    """
    series, sizes, weights = np.linalg.svd(data, full_matrices=False)
    sign = 1 if weights[0].sum() >= 0 else -1
    return np.asarray(sign * series[:, 0] * sizes[0] / np.sqrt(data.shape[1]))


def interaction(
    seed: np.ndarray, blocks: Mapping[str, Train], times: np.ndarray
) -> dict[str, np.ndarray]:
    """The terms of a psychophysiological interaction, or none if a condition is missing.

    The weight of ``ppi`` is the slope on the seed in same-outcome blocks, less that in
    different-outcome blocks. ``seed_in_blocks`` keeps the slope between blocks out of it.
    """
    if not blocks.keys() >= set(CONTRASTED):
        return {}
    same, different = (convolve(blocks[name], times) for name in CONTRASTED)
    return {
        "same": same,
        "different": different,
        "seed": seed,
        "seed_in_blocks": seed * (same + different),
        PPI: seed * (same - different) / 2,
    }
