"""``vending-analysis recover``, ``power`` and ``predict``."""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from .options import Subcommands, add_command, add_design, add_jobs, add_models, add_seed, count

if TYPE_CHECKING:
    from ..reporting.page import Section


def register(subcommands: Subcommands) -> None:
    """Add the three subcommands."""
    recover = add_command(subcommands, "recover", run_recover)
    add_models(recover, "the pooled models")
    recover.add_argument("--participants", type=count, default=30, help="in a study (default: 30)")
    recover.add_argument("--studies", type=count, default=10, help="per pooled model (default: 10)")
    add_fits(recover)

    power = add_command(subcommands, "power", run_power)
    add_people(power)
    power.add_argument("--pool", type=count, default=2000, help="people simulated (default: 2000)")
    power.add_argument("--target", type=float, default=0.8, help="the power wanted (default: 0.8)")
    power.add_argument("--alpha", type=float, default=0.05, help="the test's level (default: 0.05)")

    predict = add_command(subcommands, "predict", run_predict)
    add_models(predict, "the pooled learners")
    predict.add_argument("--participants", type=count, default=40, help="per point (default: 40)")

    for parser in (recover, power, predict):
        add_design(parser)
        add_seed(parser)
        add_jobs(parser)
        parser.add_argument("--cluster", metavar="ADDRESS", help="a Dask scheduler to run on")


def add_fits(parser: argparse.ArgumentParser) -> None:
    """Add ``--fits``."""
    parser.add_argument(
        "--fits", type=Path, help="an estimates.csv or fits.csv to take people from"
    )


def add_people(parser: argparse.ArgumentParser) -> None:
    """Add the options that say who the simulated people are."""
    parser.add_argument("--model", help="a name or a .py file (default: habit+kalman)")
    add_fits(parser)
    for name, what in (
        ("difference", "half are patients, whose weights on beliefs are this many SDs lower"),
        ("correlation", "a score correlates this much with the background weight"),
    ):
        parser.add_argument(f"--{name}", type=float, metavar="SIZE", help=what)


def run_recover(a: argparse.Namespace) -> None:
    """Test by simulation whether a protocol recovers parameters and tells models apart."""
    from ..jobs import resumable
    from ..planning import pages
    from ..planning.recovery import recover

    with resumable(a.out, a.jobs, a.cluster) as workers:
        options = {"fits": a.fits, "pressing": a.pressing, "studies": a.studies, "workers": workers}
        found = recover(a.protocol, a.models, a.participants, a.seed, **options)
        _write(a, "recovery", pages.recovery_sections(found), [a.fits])


def run_power(a: argparse.Namespace) -> None:
    """Find by simulation how many participants a protocol needs."""
    from ..jobs import resumable
    from ..planning import pages
    from ..planning.sample_size import power

    with resumable(a.out, a.jobs, a.cluster) as workers:
        options = {
            name: getattr(a, name)
            for name in ("fits", "pressing", "pool", "target", "alpha", "difference", "correlation")
        }
        found = power(a.protocol, a.model, a.seed, workers=workers, **options)
        _write(a, "power", pages.power_sections(found), [a.fits])


def run_predict(a: argparse.Namespace) -> None:
    """Show what each model does and believes, and its map of parameter space."""
    from ..jobs import resumable
    from ..planning import pages
    from ..planning.predictions import belief_curves, parameter_maps, predict_behaviour

    with resumable(a.out, a.jobs, a.cluster) as workers:
        maps = parameter_maps(a.protocol, a.models, a.participants, a.seed, a.pressing, workers)
        curves = belief_curves(a.protocol, a.models, max(200, a.participants), a.seed, a.pressing)
        played = predict_behaviour(a.protocol, a.models, 5 * a.participants, a.seed, a.pressing)
        _write(a, "predictions", pages.prediction_sections(played, curves, maps), [])


def _write(
    a: argparse.Namespace, name: str, sections: Sequence["Section"], inputs: Sequence[Path | None]
) -> None:
    """Write a page, and print its first section: the findings."""
    from ..outputs import staged
    from ..reporting.page import Bullets, write_page

    with staged(a.out, inputs=inputs) as folder:
        write_page(folder, f"{name}.html", name.capitalize(), sections, f"Protocol {a.protocol}")
    for part in sections[0].parts:
        print("\n".join(part.items) if isinstance(part, Bullets) else part)
    print(f"Wrote {a.out / name}.html")
