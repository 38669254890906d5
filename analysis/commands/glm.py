"""``vending-analysis glm``."""

import argparse
from importlib.util import find_spec
from pathlib import Path

from ...task.errors import InputError
from .export import add_run_options, read_runs
from .options import Subcommands, add_command, add_logs, add_seed, count, whole


def register(subcommands: Subcommands) -> None:
    """Add the subcommand."""
    parser = add_command(subcommands, "glm", run)
    add_image_options(parser)
    add_seed(parser)
    add = parser.add_argument_group("tests").add_argument
    add("--mask", type=Path, help="test the modulators inside this image alone")
    add("--one-sided", action="store_true", help="test for positive effects alone")
    add(
        "--cluster-p",
        type=float,
        metavar="P",
        help="correct by the size of clusters formed at this p, such as 0.001 (default: by voxel)",
    )
    add(
        "--roi",
        type=named_mask,
        action="append",
        default=[],
        metavar="REGRESSOR=MASK",
        help="also test this regressor inside this mask, one-sided; may be repeated",
    )
    add("--permutations", type=count, default=5000, metavar="N", help="(default: 5000)")
    add(
        "--region",
        type=Path,
        action="append",
        default=[],
        metavar="MASK",
        help="save this region's first eigenvariate; may be repeated",
    )
    add("--ppi", type=Path, metavar="MASK", help="test this seed by same or different outcome")


def run(arguments: argparse.Namespace) -> None:
    """Regress preprocessed images on a fitted model's updates, and test the group."""
    require_nilearn("glm")
    from ..fmri.options import Options
    from ..fmri.pipeline import glm

    a = arguments
    options = Options(
        smoothing=a.smoothing,
        space=a.space,
        slice_time=a.slice_time,
        mask=a.mask,
        regions=tuple(a.region),
        ppi=a.ppi,
        one_sided=a.one_sided,
        permutations=a.permutations,
        seed=a.seed,
        cluster_p=a.cluster_p,
        rois=tuple(a.roi),
    )
    peaks = glm(read_runs(a), a.images, a.out, options, a.jobs, [a.scans, a.participants])
    print(f"Wrote report.html, the maps and {len(peaks)} peaks (peaks.csv) to {a.out}")


def add_image_options(parser: argparse.ArgumentParser) -> None:
    """Add the logs, the regressors, and where and how the images are read."""
    add_logs(parser)
    parser.add_argument("--images", type=Path, required=True, help="fMRIPrep's output folder")
    add_run_options(parser)
    add = parser.add_argument_group("images").add_argument
    add("--space", help="as in the files' names (default: the only one, or MNI152NLin2009cAsym)")
    add("--smoothing", type=float, default=8.0, metavar="MM", help="FWHM (default: 8)")
    add(
        "--slice-time",
        type=float,
        metavar="SHARE",
        help="when in its TR a volume was sampled (default: by its sidecar, or else 0.5)",
    )
    add("--volumes", type=whole, metavar="N", help="confirm the length of every image")


def named_mask(text: str) -> tuple[str, Path]:
    """A name and an image's path."""
    name, _, path = (part.strip() for part in text.partition("="))
    if not (name and path):
        raise argparse.ArgumentTypeError(f"{text} must look like NAME=mask.nii.gz")
    return name, Path(path).expanduser()


def require_nilearn(command: str) -> None:
    """Name the extra that a command on images needs."""
    if not find_spec("nilearn"):
        raise InputError(f'{command} needs nilearn: pip install ".[glm]" in the checkout.')
