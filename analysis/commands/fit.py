"""``vending-analysis fit``."""

import argparse
from typing import TYPE_CHECKING

from ...task.errors import InputError
from .options import Subcommands, add_command, add_jobs, add_logs, add_models, reading

if TYPE_CHECKING:
    import pandas as pd

SHOWN = {
    "model": ("model", "{}"),
    "nll": ("NLL", "{:.1f}"),
    "likelihood": ("likelihood", "{:.3f}"),
    "pseudo_r2": ("pseudo-R2", "{:.3f}"),
    "bic": ("BIC", "{:.1f}"),
    "log_bayes_factor": ("log group BF", "{:.1f}"),
    "n_for": ("for", "{}"),
    "n_against": ("against", "{}"),
}


def register(subcommands: Subcommands) -> None:
    """Add the subcommand."""
    parser = add_command(subcommands, "fit", run)
    add_logs(parser)
    add_models(parser)
    add_jobs(parser)


def run(arguments: argparse.Namespace) -> None:
    """Fit models to each participant, and compare them."""
    from ..data.logs import read_logs
    from ..data.recordings import recordings
    from ..inference.comparison import comparisons
    from ..inference.fitting import fit_recordings, left_out, warn_left_out
    from ..models.catalogue import get_models
    from ..outputs import staged, write_csv

    models = get_models(arguments.models)
    with staged(arguments.out) as folder:
        recorded = recordings(read_logs(arguments.data, **reading(arguments)))
        warn_left_out(recorded)
        fits = fit_recordings(recorded, models, arguments.jobs)
        if fits.empty:
            raise InputError(
                f"{arguments.data}: no human participant can be fitted. For rats, see `rats`."
            )
        compared = comparisons(fits)
        write_csv(fits, folder / "fits.csv")
        write_csv(compared, folder / "comparison.csv")
        write_csv(left_out(recorded), folder / "left_out.csv")
    _print(compared, fits)
    print(f"Wrote fits.csv, comparison.csv and left_out.csv to {arguments.out}")


def _print(compared: "pd.DataFrame", fits: "pd.DataFrame") -> None:
    for _, table in compared.groupby(["protocol", "session", "repeat"]):
        first = table.iloc[0]
        print(
            f"\n{first.protocol} {first.session}".rstrip()
            + f", {'with' if first['repeat'] else 'without'} the repeat term: "
            f"n = {first.participants}, {first.n_choices:,} choices, "
            f"Bayes factors against {first.reference}"
        )
        cells = {title: table[name].map(form.format) for name, (title, form) in SHOWN.items()}
        print(table.assign(**cells)[list(cells)].to_string(index=False))
    print(
        f"\n{(fits.on_bound != '').sum()} of {len(fits)} fits end on a bound (column on_bound). "
        "tau trades off against nu and alpha, so read single values with care."
    )
