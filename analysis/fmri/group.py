"""The group's one-sample test, its correction for many voxels, and its peaks."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import nibabel
import numpy as np
import pandas as pd
from nibabel.affines import apply_affine
from nilearn.reporting import get_clusters_table
from scipy import ndimage, stats

from ...task.errors import InputError
from .images import load, read_mask
from .options import Options
from .regions import PPI

ALPHA = 0.05
REGION_P = 0.001  # the paper's uncorrected threshold inside a functional region
BATCH = 50  # sign flips at a time
PEAK_COLUMNS = ["cluster", "x", "y", "z", "t", "df", "z_score", "p_uncorrected", "p", "size_mm3"]


@dataclass(frozen=True, eq=False)
class GroupMap:
    """One test. Each array has a value for every voxel ``inside``; ``p`` is corrected.

    ``averages`` holds each participant's mean effect over those voxels.
    """

    participants: int
    correction: str
    affine: np.ndarray
    inside: np.ndarray
    mean: np.ndarray
    t: np.ndarray
    p_uncorrected: np.ndarray
    p: np.ndarray
    averages: np.ndarray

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
    mean, t, uncorrected = effects.mean(axis=0), np.asarray(test.statistic), np.asarray(test.pvalue)
    if options.cluster_p:
        correction, p = "cluster FWE", _by_cluster(effects, inside, options.cluster_p, options)
    elif name == PPI:
        correction, p = "FDR", stats.false_discovery_control(uncorrected)
    else:
        correction, p = "FWE", _by_voxel(effects, options)
    averages = effects.mean(axis=1)
    return GroupMap(
        len(effects), correction, grid.affine, inside, mean, t, uncorrected, p, averages
    )


def region_summary(result: GroupMap) -> dict[str, float]:
    """A one-sided test inside a region: its highest voxel, and then its mean effect."""
    top, freedom = int(result.t.argmax()), result.participants - 1
    place = apply_affine(result.affine, np.argwhere(result.inside)[top])
    mean = stats.ttest_1samp(result.averages, 0, alternative="greater")
    return {
        "voxels": len(result.t),
        "voxels_under_001": int((result.p_uncorrected < REGION_P).sum()),
        **dict(zip("xyz", place, strict=True)),
        "t": result.t[top],
        "df": freedom,
        "p_uncorrected": result.p_uncorrected[top],
        "p": result.p[top],
        "mean_effect": result.averages.mean(),
        "mean_t": float(mean.statistic),
        "mean_p": float(mean.pvalue),
    }


def cluster_masks(result: GroupMap, found: pd.DataFrame) -> dict[str, nibabel.Nifti1Image]:
    """A mask of each cluster in a table from ``peaks``, by its number there."""
    signed = np.asarray(result.surviving.dataobj)
    labels, tops = _label(signed > 0, signed < 0), found[found["cluster"].str.isdecimal()]
    own = labels[_voxels(result, tops[["x", "y", "z"]].to_numpy(float))]
    masks = (nibabel.Nifti1Image((labels == n).astype(np.uint8), result.affine) for n in own)
    return dict(zip(tops["cluster"], masks, strict=True))


def peaks(result: GroupMap) -> pd.DataFrame:
    """Each surviving cluster's peak and up to three lesser ones, at least 8 mm apart."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # a sign with no cluster is no fault
        found = get_clusters_table(result.surviving, 1e-6, two_sided=True)
    places = found[["X", "Y", "Z"]].to_numpy(float)
    index = (np.cumsum(result.inside) - 1).reshape(result.inside.shape)[_voxels(result, places)]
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


def _voxels(result: GroupMap, places: np.ndarray) -> tuple[np.ndarray, ...]:
    return tuple(np.rint(apply_affine(np.linalg.inv(result.affine), places)).astype(int).T)


def _flipped(effects: np.ndarray, options: Options) -> Iterator[np.ndarray]:
    """Each voxel's t / √(t² + df), which rises with t: as found, and then under random signs."""
    count, rng = len(effects), np.random.default_rng(options.seed)
    scaled = effects / np.sqrt(count * (effects**2).sum(axis=0))
    yield scaled.sum(axis=0)
    for done in range(0, options.permutations, BATCH):
        yield from (
            rng.choice([-1.0, 1.0], (min(BATCH, options.permutations - done), count)) @ scaled
        )


def _by_voxel(effects: np.ndarray, options: Options) -> np.ndarray:
    """How often random signs give, anywhere, a t as large as each voxel's."""
    maps = (each if options.one_sided else np.abs(each) for each in _flipped(effects, options))
    return _exceeded(next(maps), maps)


def _by_cluster(
    effects: np.ndarray, inside: np.ndarray, forming_p: float, options: Options
) -> np.ndarray:
    """How often random signs give, anywhere, a cluster as large as each voxel's."""
    freedom = len(effects) - 1
    t = stats.t.isf(forming_p if options.one_sided else forming_p / 2, freedom)
    height, box = t / np.sqrt(t**2 + freedom), ndimage.find_objects(inside.astype(np.uint8))[0]
    inside = inside[box]

    def sizes(values: np.ndarray) -> np.ndarray:
        above, below = np.zeros((2, *inside.shape), bool)
        above[inside], below[inside] = values > height, (values < -height) & (not options.one_sided)
        labels = _label(above, below)[inside]
        return np.where(labels, np.bincount(labels)[labels], 0)

    maps = map(sizes, _flipped(effects, options))
    return _exceeded(next(maps), maps)


def _exceeded(found: np.ndarray, flipped: Iterator[np.ndarray]) -> np.ndarray:
    largest = np.sort([each.max() for each in flipped])
    # A small group often draws its own signs again. Rounding must not break that tie.
    return np.asarray(1 - np.searchsorted(largest, found - 1e-9) / (len(largest) + 1))


def _label(above: np.ndarray, below: np.ndarray) -> np.ndarray:
    """Number the clusters, from 1: voxels of one sign that share a face."""
    (first, count), (second, _) = ndimage.label(above), ndimage.label(below)
    return np.asarray(np.where(below, second + count, first))
