"""What a user chooses about the imaging analyses."""

from dataclasses import dataclass
from pathlib import Path

from ...task.errors import InputError
from .design import TESTED

MAX_PERMUTATIONS = 1_000_000


@dataclass(frozen=True)
class Options:
    """How ``glm`` runs. ``compare_networks`` heeds the first three.

    Attributes
    ----------
    smoothing
        The kernel's full width at half maximum, in mm.
    space
        fMRIPrep's output space. By default the only one, or else MNI152NLin2009cAsym.
    slice_time
        When in its TR a volume was sampled, from 0 to 1. By default the sidecar's ``StartTime``,
        or else the middle of the acquisition.
    mask
        An image that confines the group test of the modulators.
    regions, ppi
        Masks whose time series are wanted, and the mask of the interaction's seed.
    one_sided
        Test for positive effects alone.
    cluster_p
        Correct by the size of clusters, formed at this uncorrected p, and not voxel by voxel.
    rois
        Pairs of a regressor and a mask, for one-sided tests inside that mask.
    """

    smoothing: float = 8.0
    space: str | None = None
    slice_time: float | None = None
    mask: Path | None = None
    regions: tuple[Path, ...] = ()
    ppi: Path | None = None
    one_sided: bool = False
    permutations: int = 5000
    seed: int = 1
    cluster_p: float | None = None
    rois: tuple[tuple[str, Path], ...] = ()

    def __post_init__(self) -> None:
        for name, low, high in (
            ("smoothing", 0, 50),
            ("slice_time", 0, 1),
            ("permutations", 100, MAX_PERMUTATIONS),
            ("seed", 0, 2**32 - 1),
            ("cluster_p", 1e-6, 0.05),
        ):
            if (value := getattr(self, name)) is not None and not low <= value <= high:
                raise InputError(f"{name} is {value:,}; it must be between {low} and {high:,}.")
        for name, _ in self.rois:
            if name not in TESTED:
                raise InputError(f"a region tests {name}; it must be one of {', '.join(TESTED)}.")
