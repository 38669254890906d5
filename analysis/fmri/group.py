"""The group's one-sample test, its correction for many voxels, and its peaks."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import nibabel
import numpy as np
import pandas as pd
from nibabel.affines import apply_affine
from nilearn.mass_univariate import permuted_ols
from nilearn.reporting import get_clusters_table
from scipy import stats

from ...task.errors import InputError
from .first_level import Options
from .images import load, read_mask
from .regions import PPI

ALPHA = 0.05
PEAK_COLUMNS = ["cluster", "x", "y", "z", "t", "df", "z_score", "p_uncorrected", "p", "size_mm3"]


@dataclass(frozen=True, eq=False)
class GroupMap:
    """One test. Each array has a value for every voxel ``inside``; ``p`` is corrected."""

    participants: int
    correction: str
    affine: np.ndarray
    inside: np.ndarray
    mean: np.ndarray
    t: np.ndarray
    p_uncorrected: np.ndarray
    p: np.ndarray

    def image(self, values: np.ndarray) -> nibabel.Nifti1Image:
        """Values of the tested voxels as an image, with 0 elsewhere."""
        return volume(values, self.inside, self.affine, 0)

    @property
    def surviving(self) -> nibabel.Nifti1Image:
        """The t values that survive the correction."""
        return self.image(np.where(self.p < ALPHA, self.t, 0))


def volume(
    values: np.ndarray, inside: np.ndarray, affine: np.ndarray, outside: float
) -> nibabel.Nifti1Image:
    """An image that holds ``values`` at the voxels ``inside``."""
    data = np.full(inside.shape, outside, np.float32)
    data[inside] = values
    return nibabel.Nifti1Image(data, affine)


def group_test(name: str, effect_maps: Sequence[Path], options: Options) -> GroupMap:
    """Test the mean of participants' effects against 0, where all of them have one."""
    grid = load(effect_maps[0])
    within = options.mask if name != PPI else None
    inside = read_mask(within, grid) if within else np.ones(grid.shape, bool)
    for path in effect_maps:
        inside &= np.isfinite(load(path).dataobj)
    effects = np.array([np.asarray(load(path).dataobj)[inside] for path in effect_maps], float)
    inside[inside] = varies = np.ptp(effects, axis=0) > 0
    if not varies.any():
        raise InputError(f"no voxel of {within or 'the brain'} has data from every participant.")
    effects = effects[:, varies]

    test = stats.ttest_1samp(
        effects, 0, alternative="greater" if options.one_sided else "two-sided"
    )
    if name == PPI:
        correction, p = "FDR", stats.false_discovery_control(test.pvalue)
    else:
        correction, p = "FWE", _family_wise(effects, options)
    mean, t, uncorrected = effects.mean(axis=0), np.asarray(test.statistic), np.asarray(test.pvalue)
    return GroupMap(len(effects), correction, grid.affine, inside, mean, t, uncorrected, p)


def peaks(result: GroupMap) -> pd.DataFrame:
    """Each surviving cluster's peak and up to three lesser ones, at least 8 mm apart."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # a sign with no cluster is no fault
        found = get_clusters_table(result.surviving, 1e-6, two_sided=True)
    places = found[["X", "Y", "Z"]].to_numpy(float)
    voxels = tuple(np.rint(apply_affine(np.linalg.inv(result.affine), places)).astype(int).T)
    index = (np.cumsum(result.inside) - 1).reshape(result.inside.shape)[voxels]
    t, freedom = result.t[index], result.participants - 1
    columns = (
        found["Cluster ID"].astype(str),
        *places.T,
        t,
        freedom,
        np.sign(t) * stats.norm.isf(stats.t.sf(np.abs(t), freedom)),
        result.p_uncorrected[index],
        result.p[index],
        pd.to_numeric(found["Cluster Size (mm3)"]).astype("Int64"),
    )
    return pd.DataFrame(dict(zip(PEAK_COLUMNS, columns, strict=True)))


def _family_wise(effects: np.ndarray, options: Options) -> np.ndarray:
    """How often random sign flips give, anywhere, a t as large as each voxel's."""
    result = permuted_ols(
        np.ones((len(effects), 1)),
        effects,
        n_perm=options.permutations,
        two_sided_test=not options.one_sided,
        random_state=options.seed,
    )
    t = result["t"][0] if options.one_sided else np.abs(result["t"][0])
    # A small group often draws its own signs again. Rounding must not break that tie.
    smaller = np.searchsorted(np.sort(result["h0_max_t"][0]), t - 1e-6 * np.abs(t))
    return np.asarray(1 - smaller / (options.permutations + 1))
