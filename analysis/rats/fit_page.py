"""The rat report: the fits and the paper's six figures, on one page."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from ..outputs import staged
from ..reporting.page import Bullets, Part, Section, Table, plot, write_page
from .days import PRESSED, REWARDED, VISITED, Rat
from .figures import draw_frequencies, draw_rates
from .fitting import CONSTANT, compare_rat_models, fit_rats
from .models import DEFAULT_MODELS, PAPER, Parameters, Timing
from .predictions import EVENT, OBSERVED, PAIR, TRACE, action_frequencies, action_rates

FITS = {  # each table's name, method and unit; the first two are the default
    "fits": ("likelihood", "animal"),
    "group_matches": ("frequency", "group"),
    "group_fits": ("likelihood", "group"),
    "matches": ("frequency", "animal"),
}
KEY = (
    "LP: lever press. ME: visit to the empty magazine. MR: visit that collects a reward. "
    "RD: reward delivery. FO: forgotten. Bars are the animals' means with their standard errors, "
    "and marks are predictions."
)
RATES = (
    "A prediction sums the model's probabilities over the animal's own choices, so the sequence "
    "model's follows in part from how often the animal acted."
)


def report_rats(
    rats: Sequence[Rat],
    out: str | Path,
    models: Sequence[str] = DEFAULT_MODELS,
    *,
    full: bool = False,
    timing: Timing = PAPER,
    jobs: int | None = None,
    inputs: Sequence[str | Path | None] = (),
) -> pd.DataFrame:
    """Fit the models, write ``out/report.html`` with its tables and figures, and compare them.

    The fits are each animal's by likelihood, and each group's by the paper's frequency matching.
    ``full`` adds the other two. The files in ``inputs`` are never overwritten.
    """
    with staged(out, inputs=inputs) as folder:
        fits = {
            name: fit_rats(rats, models, method=method, per=per, timing=timing, jobs=jobs)
            for name, (method, per) in list(FITS.items())[: None if full else 2]
        }
        comparison, notes = compare_rat_models(fits["fits"]), getattr(rats, "notes", ())
        sections = [
            Section("Findings", [Bullets([*_findings(comparison, fits["fits"]), *notes])]),
            _comparison(comparison),
            _figures(rats, list(fits.values()), timing),
            Section("Parameters", [_parameters(name, table) for name, table in fits.items()]),
            Section("Sessions", [Table("sessions", _sessions(rats))], folded=True),
            Section("Methods", [_methods(timing)]),
        ]
        days = sum(len(rat.days) for rat in rats)
        subtitle = f"Animals: {len(rats)}. Sessions: {days}."
        write_page(folder, "report.html", "SARSA models of rats", sections, subtitle)
    return comparison


def _findings(comparison: pd.DataFrame, fits: pd.DataFrame) -> list[str]:
    findings = []
    for choices, rows in comparison.groupby("choices", sort=False):
        best = rows.sort_values("bic").iloc[0]
        worse = ", ".join(rows["model"][rows["log_bayes_factor"] < 0])
        if best["model"] == CONSTANT:
            text = f"no model ({worse}) beats a constant probability for each action."
        else:
            text = (
                f"{best['model']} has the best BIC. It beats a constant probability for each "
                f"action in {best['n_for']} of {best['participants']} animals."
            ) + (f" Worse than that constant: {worse}." if worse else "")
        findings.append(f"Where the choices are {choices}, {text}")
    if bound := (fits["on_bound"] != "").sum():
        findings.append(
            f"{bound} of {len(fits)} likelihood fits have a parameter on a bound. Such a value "
            "shows the model's limit, and does not measure the animal."
        )
    return findings


def _comparison(comparison: pd.DataFrame) -> Section:
    columns = {
        "choices": "Choices",
        "model": "Model",
        "n_choices": "Count",
        "nll": "NLL",
        "bic": "BIC",
        "log_bayes_factor": "Log Bayes factor",
        "n_for": "For",
        "n_against": "Against",
    }
    caption = (
        "Each animal's fit by likelihood, summed, against a constant probability for each action. "
        "Rows with different choices cannot be compared with each other."
    )
    return Section("Model comparison", [Table("comparison", comparison, caption, columns)])


def _figures(rats: Sequence[Rat], fits: list[pd.DataFrame], timing: Timing) -> Section:
    table = action_frequencies(rats, *fits, timing=timing)
    rates = action_rates(rats, *fits, timing=timing)
    test = "the test day" if all(rat.test_days for rat in rats) else "the last day"

    def figure(index: int, given: str, day: str, caption: str, predicted: bool = True) -> Part:
        rows = table[(table["given"] == given) & (table["day"] == day)]
        if rows.empty:
            return f"Figure {index} is left out: that day holds too few events."
        drawn = draw_frequencies(rows if predicted else rows[rows["source"] == OBSERVED])
        return plot(f"figure-{index}", drawn, f"Figure {index}. {caption}")

    trained = "on the last training day."
    parts: list[Part] = [
        KEY,
        figure(1, TRACE, "last training", f"Actions given each event's trace, {trained}", False),
        figure(2, PAIR, "last training", f"Actions given the last two events, {trained}"),
        figure(3, TRACE, "last training", "Figure 1 beside the factorized model's predictions."),
        figure(4, EVENT, "last training", f"Actions given the last event, {trained}"),
        plot("figure-5", draw_rates(rates), f"Figure 5. Rates on {test}. {RATES}"),
        figure(6, EVENT, "last", f"Actions given the last event, on {test}."),
        Section("The figures' data", [Table("frequencies", table), Table("rates", rates)], True),
    ]
    if untested := [rat.name for rat in rats if not rat.test_days]:
        who = "any animal" if len(untested) == len(rats) else ", ".join(untested)
        parts.insert(
            1,
            f"No test day is declared for {who} (--test-days), so Figures 5 and 6 show the last "
            "training day.",
        )
    return Section("The paper's figures", parts)


def _parameters(name: str, fits: pd.DataFrame) -> Table:
    method, per = FITS[name]
    score = "nll" if method == "likelihood" else "frequency_error"
    shown = ["participant", "group", "model", score, *Parameters._fields, "on_bound"]
    columns = {c: c.replace("_", " ") for c in shown if c in fits and fits[c].notna().any()}
    caption = f"By {method}, per {per}."
    if method == "frequency":
        caption += " Ten frequencies or fewer are matched, so other values may match as well."
    return Table(name, fits, caption, columns)


def _sessions(rats: Sequence[Rat]) -> pd.DataFrame:
    kinds = {"presses": PRESSED, "visits": VISITED, "rewards": REWARDED}
    return pd.DataFrame(
        {"participant": rat.name, "group": rat.group, "session": day.session}
        | {"test": index > rat.last_training_day, "minutes": day.duration / 60e6}
        | {name: len(day.of(kind)) for name, kind in kinds.items()}
        for rat in rats
        for index, day in enumerate(rat.days)
    )


def _methods(timing: Timing) -> str:
    return (
        "The models follow Dutech, Coutureau and Marchand (2010). Each learnt by SARSA from an "
        "animal's own events, carried its values across days, and chose among pressing, the "
        f"magazine and waiting by softmax. For the sequence models, {timing.wait:g} s with no "
        f"action was a wait and {timing.forget:g} s with no event wiped the memory. The factorized "
        f"model chose every {timing.step:g} s. A model marked +bias adds a constant to the log "
        "odds of pressing and of visiting. Likelihoods cover all days. Frequency matching "
        "minimised the squared differences in Figure 4 (sequence) or Figure 3 (factorized), whose "
        f"traces have a time constant of {Parameters().trace:g} s."
    )
