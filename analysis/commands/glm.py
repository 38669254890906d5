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
    add_logs(parser)
    parser.add_argument("--images", type=Path, required=True, help="fMRIPrep's output folder")
    add_seed(parser)
    add_run_options(parser)
    add = parser.add_argument_group("images").add_argument
    add("--space", help="as in the files' names (default: the only one, or MNI152NLin2009cAsym)")
    add("--smoothing", type=float, default=8.0, metavar="MM", help="FWHM (default: 8)")
    add(
        "--slice-time",
        type=float,
        metavar="SHARE",
        help="when in its TR a volume was sampled (default: by its StartTime, or else 0.5)",
    )
    add("--volumes", type=whole, metavar="N", help="confirm the length of every image")
    add = parser.add_argument_group("tests").add_argument
    add("--mask", type=Path, help="test the modulators inside this image alone")
    add("--one-sided", action="store_true", help="test for positive effects alone")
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
    if not find_spec("nilearn"):
        raise InputError('glm needs nilearn: pip install ".[glm]" in the checkout.')
    from ..fmri.first_level import Options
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
    )
    peaks = glm(read_runs(a), a.images, a.out, options, a.jobs, [a.scans, a.participants])
    print(f"Wrote report.html, the maps and {len(peaks)} peaks (peaks.csv) to {a.out}")
