"""``vending-analysis dcm``."""

import argparse
from pathlib import Path

from ...task.errors import InputError
from .export import read_runs
from .glm import add_image_options, named_mask, require_nilearn
from .options import Subcommands, add_command

NOISE_PRIORS = {"wide": (3, 4), "narrow": (6, 1 / 128)}


def register(subcommands: Subcommands) -> None:
    """Add the subcommand."""
    parser = add_command(subcommands, "dcm", run)
    add = parser.add_argument_group("networks").add_argument
    add(
        "--region",
        type=named_mask,
        action="append",
        default=[],
        metavar="NAME=MASK",
        help="a region's mask; the paper's models need ba9, dacc and caudate",
    )
    add("--network", type=Path, metavar="FILE", help="your own regions and models, in YAML")
    add(
        "--noise-prior",
        choices=NOISE_PRIORS,
        default="wide",
        help="narrow is SPM's, which overstates the evidence (default: wide)",
    )
    add_image_options(parser)


def run(arguments: argparse.Namespace) -> None:
    """Fit dynamic causal models to regions of preprocessed images, and compare them."""
    require_nilearn("dcm")
    from ..fmri.dcm.network import read_network
    from ..fmri.dcm.pipeline import PAGE, compare_networks
    from ..fmri.options import Options

    a = arguments
    if len({name.lower() for name, _ in a.region}) < len(a.region):
        raise InputError("a --region is given twice.")
    network = read_network(a.network, dict(a.region))
    options, prior = Options(a.smoothing, a.space, a.slice_time), NOISE_PRIORS[a.noise_prior]
    tables = [a.scans, a.participants]
    found = compare_networks(read_runs(a), a.images, a.out, network, options, prior, a.jobs, tables)
    print(*found.findings, f"Wrote {a.out / PAGE}", sep="\n")
