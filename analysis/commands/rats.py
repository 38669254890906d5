"""``vending-analysis rats``."""

import argparse
from pathlib import Path
from typing import Any

from ...task.errors import InputError
from .options import Subcommands, add_command, add_jobs, add_seed, add_values, count, whole


def register(subcommands: Subcommands) -> None:
    """Add the subcommand."""
    parser = add_command(subcommands, "rats", run)
    job = parser.add_mutually_exclusive_group(required=True)
    job.add_argument("data", type=Path, nargs="?", metavar="DIR", help="rats' logs to fit")
    job.add_argument("--simulate", metavar="MODEL", help="write the logs of simulated rats")
    job.add_argument(
        "--closed-loop", action="store_true", help="report which learners press less in the tests"
    )
    parser.add_argument(
        "--models",
        type=lambda text: text.replace(",", " ").split(),
        help="sequence-N or factorized, each with or without +bias; or for fitting, pooled or "
        "one such as habit+kalman; with commas between them",
    )
    add_jobs(parser)

    fitting = parser.add_argument_group("fitting")
    fitting.add_argument("--participants", type=Path, metavar="TABLE", help="groups and exclusions")
    fitting.add_argument("--test-days", type=whole, metavar="N", help="last days that are tests")
    fitting.add_argument(
        "--full", action="store_true", default=None, help="every method, and the pooled models"
    )
    fitting.add_argument(
        "--simulated",
        action="store_true",
        default=None,
        help="count simulated logs among real ones",
    )
    for name, meaning in (
        ("wait", "with no action that make a wait (default: 2.5)"),
        ("forget", "with no event that wipe the memory (default: 5)"),
        ("step", "between the factorized model's choices (default: 0.1)"),
    ):
        fitting.add_argument(f"--{name}", type=float, metavar="S", help=f"seconds {meaning}")

    simulating = parser.add_argument_group("simulating")
    simulating.add_argument("--rats", type=count, help="default: 28; in the closed loop, 100")
    add_values(simulating, "a value for alpha, beta or another parameter")
    simulating.add_argument("--omission", type=float, metavar="S", help="its window (default: 20)")
    add_seed(parser)


def run(arguments: argparse.Namespace) -> None:
    """Fit models to rats' logs and report, or let the SARSA models choose their own actions."""
    job, used = (
        (_simulate, "rats set omission")
        if arguments.simulate
        else (_close_loop, "models rats set omission")
        if arguments.closed_loop
        else (_report, "models participants test_days full simulated wait forget step")
    )
    for name in _given(
        arguments, "models participants test_days full simulated wait forget step rats set omission"
    ):
        if name not in used.split():
            raise InputError(f"--{name.replace('_', '-')} has no effect on this job; leave it out.")
    job(arguments)


def _report(arguments: argparse.Namespace) -> None:
    from ..data.logs import read_logs
    from ..rats import Timing, read_rats, report_rats
    from ..rats.models import DEFAULT_MODELS

    timing = Timing(**_given(arguments, "wait forget step"))
    logs = read_logs(arguments.data, **_given(arguments, "simulated"))
    rats = read_rats(logs, **_given(arguments, "participants test_days"))
    comparison = report_rats(
        rats,
        arguments.out,
        arguments.models or DEFAULT_MODELS,
        full=bool(arguments.full),
        timing=timing,
        jobs=arguments.jobs,
        inputs=[arguments.participants],
    )
    for choices, rows in comparison.groupby("choices", sort=False) if len(comparison) else ():
        shown = rows[["model", "n_choices", "nll", "bic", "log_bayes_factor", "n_for", "n_against"]]
        print(f"Choices: {choices}\n{shown.round(1).to_string(index=False)}\n")
    print(*comparison.attrs["findings"], f"Wrote {arguments.out / 'report.html'}", sep="\n")


def _simulate(arguments: argparse.Namespace) -> None:
    from ..rats import simulate_rats

    values, options = dict(arguments.set), _given(arguments, "rats seed omission")
    logs = simulate_rats(arguments.out, arguments.simulate, parameters=values, **options)
    print(f"Wrote {len(logs)} logs to {arguments.out}")


def _close_loop(arguments: argparse.Namespace) -> None:
    from ..rats import close_the_loop, report_loop

    options = _given(arguments, "models rats seed omission jobs")
    loop = close_the_loop(parameters=dict(arguments.set), **options)
    table = report_loop(loop, arguments.out)
    shown = table[["learner", "test", "control_presses", "presses", "rewards", "change", "verdict"]]
    print(shown.round(1).to_string(index=False, na_rep="-"))
    print(
        f"Rates are per minute, and change is in percent. See {arguments.out / 'closed_loop.html'}"
    )


def _given(arguments: argparse.Namespace, names: str) -> dict[str, Any]:
    values = {name: getattr(arguments, name) for name in names.split()}
    return {name: value for name, value in values.items() if value not in (None, [])}
