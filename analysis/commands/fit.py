"""``vending-analysis fit``."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from ...task.errors import InputError
from .options import Subcommands, add_command, add_jobs, add_logs, add_models, add_seed, reading

if TYPE_CHECKING:
    import pandas as pd

EVIDENCE = {
    "model": ("model", "{}"),
    "choice_nll": ("which key NLL", "{:.1f}"),
    "timing_nll": ("when NLL", "{:.1f}"),
    "rating_rmse": ("rating error", "{:.2f}"),
    "gain": ("gain", "{:.1f}"),
    "p_adjusted": ("p (Holm)", "{:.4f}"),
}
PLAYED = {
    "source": ("who", "{}"),
    "contingent_share": ("share %", "{:.1f}"),
    "presses": ("lead in presses", "{:.1f}"),
    "rating": ("lead in ratings", "{:.2f}"),
    "presses_per_block": ("presses a block", "{:.0f}"),
    "switches": ("switches %", "{:.1f}"),
}
PAPERS = {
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
    parser.add_argument("--participants", type=Path, metavar="TABLE", help="who is excluded")
    add_models(parser)
    add_jobs(parser)
    add_seed(parser)


def run(arguments: argparse.Namespace) -> None:
    """Fit the pooled models and the paper's, and say whether people learn."""
    from ..data.logs import read_logs
    from ..data.participants import included, read_participants
    from ..data.recordings import recordings
    from ..inference.comparison import comparisons
    from ..inference.fitting import fit_recordings, fittable, left_out, warn_left_out
    from ..models.catalogue import get_models
    from ..outputs import staged, write_csv

    a, models = arguments, get_models(arguments.models)
    with staged(a.out, inputs=[a.participants]) as folder:
        recorded, tables = recordings(read_logs(a.data, **reading(a))), {}
        people = read_participants(a.participants, (r.participant for r in recorded))
        kept = set(included(people, people)["participant"])
        recorded = [recording for recording in recorded if recording.participant in kept]
        warn_left_out(recorded, models)
        if not fittable(recorded):
            raise InputError(f"{a.data}: no human participant can be fitted. For rats, see `rats`.")
        if pooled := [model for model in models if model.pooled]:
            from ..inference.evidence import fit_pooled
            from ..inference.playing import play_fitted, summarise_play

            found = fit_pooled(recorded, pooled, a.jobs)
            tables = {
                name: getattr(found, name) for name in ("evidence", "estimates", "population")
            }
            tables["played"] = summarise_play(play_fitted(recorded, found, a.seed, a.jobs))
        if papers := [model for model in models if not model.pooled]:
            tables["fits"] = fit_recordings(recorded, papers, a.jobs)
        if papers and len(tables["fits"]):
            tables["comparison"] = comparisons(tables["fits"])
        elif not pooled:
            raise InputError(f"{a.data}: none of these models can apply. Try the pooled ones.")
        tables["left_out"] = left_out(recorded, models)
        for name, table in tables.items():
            write_csv(table, folder / f"{name}.csv")
    if pooled:
        _print_pooled(tables["evidence"], tables["played"])
    if "comparison" in tables:
        _print_papers(tables["comparison"])
    print(f"\nWrote {', '.join(f'{name}.csv' for name in tables)} to {a.out}")


def _print_pooled(evidence: "pd.DataFrame", played: "pd.DataFrame") -> None:
    from ..inference.verdict import verdict

    for _, table in evidence.groupby(["protocol", "session"]):
        first = table.iloc[0]
        print(f"{_cohort(first)}, on held-out blocks: n = {first.participants:.0f}")
        print(_shown(table, EVIDENCE), *verdict(table), "", sep="\n")
    for _, table in played.groupby(["protocol", "session", "design"]):
        first = table.iloc[0]
        print(f"{_cohort(first)}, real people beside those fitted to {first.fitted_to}")
        print(f"Shares and leads are of {first.contrast}.")
        print(_shown(table, PLAYED), end="\n\n")


def _print_papers(compared: "pd.DataFrame") -> None:
    print("The paper's method, with each person fitted alone. It is no verdict on learning.")
    for _, table in compared.groupby(["protocol", "session", "repeat"]):
        first = table.iloc[0]
        print(
            f"\n{_cohort(first)}, {'with' if first['repeat'] else 'without'} the repeat term: "
            f"n = {first.participants}, {first.n_choices:,} choices, "
            f"Bayes factors against {first.reference}"
        )
        print(_shown(table, PAPERS))


def _cohort(row: "pd.Series") -> str:
    return f"{row.protocol} {row.session}".rstrip()


def _shown(table: "pd.DataFrame", columns: dict[str, tuple[str, str]]) -> str:
    cells = {
        title: table[name].map(form.format, na_action="ignore")
        for name, (title, form) in columns.items()
        if table[name].count()
    }
    return table.assign(**cells)[list(cells)].to_string(index=False, na_rep="-")
