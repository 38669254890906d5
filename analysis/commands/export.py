"""``vending-analysis export``."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from .options import Subcommands, add_command, add_jobs, add_logs, add_values, reading, whole

if TYPE_CHECKING:
    from ..fmri.runs import Run


def register(subcommands: Subcommands) -> None:
    """Add the subcommand."""
    parser = add_command(subcommands, "export", run)
    add_logs(parser)
    parser.add_argument(
        "--format", choices=["bids", "spm", "fsl"], default="bids", help="(default: bids)"
    )
    add_run_options(parser)


def run(arguments: argparse.Namespace) -> None:
    """Write a fitted model's fMRI regressors for BIDS, SPM or FSL."""
    from ..fmri.design import correlations, describe_inflation
    from ..fmri.exporting import export, summary_path

    a = arguments
    table = export(read_runs(a), a.format, a.out, inputs=[a.scans, a.participants])
    for cohort, triangle in correlations(table).items():
        print(f"{cohort}: the regressors' median correlations, after convolution")
        print(triangle.to_string(float_format="{:.3f}".format, na_rep=""))
    for sentence in describe_inflation(table):
        print(sentence)
    without = table["scan_start"].isna().sum()
    beh = f", and {without} with no scan under beh/" if without else ""
    print(f"Runs written to {a.out}: {len(table) - without} scanned{beh}.")
    print(f"Scan starts, parameters and collinearity: {a.out / summary_path(a.format)}")
    if a.format == "spm":
        print("In SPM, set microtime resolution 16 and onset 9, for slices timed to the middle.")


def add_run_options(parser: argparse.ArgumentParser) -> None:
    """Add the options that ``read_runs`` reads."""
    add_jobs(parser)
    regressors = parser.add_argument_group("regressors")
    add = regressors.add_argument
    add("--model", help="a name or a .py file (default: habit+kalman; kalman is the paper's)")
    add(
        "--parameters",
        choices=["group", "individual"],
        default="group",
        help="fit one set for each protocol and session, or each participant's kalman (default: "
        "group)",
    )
    add_values(regressors, "a value to use in place of the fitted one")
    add("--protocol", help="keep this protocol alone")
    add("--participants", type=Path, metavar="TABLE", help="exclusions and groups")
    add = parser.add_argument_group("scans (all but --scans hold for every run)").add_argument
    add("--scans", type=Path, metavar="TABLE", help="corrections and BIDS labels, run by run")
    add(
        "--scan-start",
        type=float,
        metavar="SECONDS",
        help="for logs with no pulses: when the first stored volume began, on the log's clock",
    )
    add("--missed-pulses", type=whole, metavar="N", help="pulses sent before the first one logged")
    add("--discarded", type=whole, metavar="N", help="volumes cut from the image files' start")
    add("--task", dest="bids_task", metavar="LABEL", help="the BIDS task (default: the protocol)")
    add("--choose", dest="bids_image", metavar="PARTS", help="among a run's images, as rec-norm")


def read_runs(arguments: argparse.Namespace) -> "list[Run]":
    """The runs that the command line asks for."""
    from pydantic import ValidationError

    from ...task.errors import InputError
    from ..data.logs import read_logs
    from ..fmri.runs import prepare_runs
    from ..fmri.scans import ScanFacts

    a = arguments
    given = {
        name: value for name in ScanFacts.model_fields if (value := vars(a).get(name)) is not None
    }
    try:
        every_scan = ScanFacts(**given)
    except ValidationError as error:
        fault = error.errors()[0]
        raise InputError(f"{fault['loc'][0]} is {fault['input']}: {fault['msg']}.") from None
    return prepare_runs(
        read_logs(a.data, **reading(a)),
        a.model,
        a.parameters,
        fixed=dict(a.set),
        protocol=a.protocol,
        participants=a.participants,
        scans=a.scans,
        every_scan=every_scan,
        jobs=a.jobs,
    )
