"""The rat report: the fits and the paper's six figures, on one page."""

import logging
from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd

from ..inference.evidence import fit_pooled, pooled_models
from ..inference.fitting import fittable
from ..outputs import staged
from ..phrases import number, p_value
from ..reporting.page import Bullets, Part, Section, Table, plot, write_page
from .days import PRESSED, REWARDED, VISITED, Rat
from .figures import draw_frequencies, draw_rates
from .fitting import CONSTANT, compare_rat_models, fit_rats, unfit_for_sarsa
from .held_out import FEWEST, HABIT, hold_out_days, weigh_learning, why_not_held_out
from .models import DEFAULT_MODELS, PAPER, Parameters, Timing
from .pooled import as_recording
from .pooled_page import pooled_findings, pooled_section
from .predictions import EVENT, OBSERVED, PAIR, TRACE, action_frequencies, action_rates

POOLED = "pooled"  # among the models, all the pooled ones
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


HELD_OUT = (
    "Each animal's days after its first press, scored by fits to its other days. Habit predicts "
    "from the recent past with fixed weights. The gain is how far the NLL lies under habit's, and "
    "For counts the animals that gain. p is from a two-sided t test over animals, with Holm's "
    "correction. Rows with different choices cannot be compared with each other."
)
logger = logging.getLogger(__name__)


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
    ``full`` adds the other two, and the pooled models. Those may also be among the ``models``, by
    name or as ``pooled``. The files in ``inputs`` are never overwritten.

    Returns
    -------
    The table from ``compare_rat_models``. ``attrs["findings"]`` holds the page's findings, which
    begin with the verdict on held-out days.
    """
    named = [name for name in models if name.lower().startswith((HABIT, POOLED))]
    sarsa, comparison = [name for name in models if name not in named], pd.DataFrame()
    together = pooled_models(["all" if n.lower() == POOLED else n for n in named] or None)
    findings, sections, doubts = list[str](), list[Section](), list(_doubts(rats))
    for doubt in doubts:
        logger.warning(doubt)
    with staged(out, inputs=inputs) as folder:
        if sarsa:
            comparison, findings, sections = _sarsa(rats, sarsa, full, timing, jobs)
        if named or (full and fittable(map(as_recording, rats))):
            pooled = fit_pooled(rats, together, jobs)
            findings += pooled_findings(pooled)
            sections.insert(bool(sarsa), pooled_section(pooled))
        sections = [
            Section("Findings", [Bullets([*findings, *doubts, *getattr(rats, "notes", ())])]),
            *sections,
            Section("Sessions", [Table("sessions", _sessions(rats))], folded=True),
            *[Section("Methods", [_methods(timing)])] * bool(sarsa),
        ]
        days = sum(len(rat.days) for rat in rats)
        subtitle = f"Animals: {len(rats)}. Sessions: {days}."
        write_page(folder, "report.html", "Models of rats", sections, subtitle)
    comparison.attrs["findings"] = tuple(findings)
    return comparison


def _sarsa(
    rats: Sequence[Rat], models: Sequence[str], full: bool, timing: Timing, jobs: int | None
) -> tuple[pd.DataFrame, list[str], list[Section]]:
    fits = {
        name: fit_rats(rats, models, method=method, per=per, timing=timing, jobs=jobs)
        for name, (method, per) in list(FITS.items())[: None if full else 2]
    }
    comparison = compare_rat_models(fits["fits"])
    held_out = hold_out_days(rats, models, timing=timing, jobs=jobs)
    learning = weigh_learning(held_out)
    sections = [
        *([_learning(learning, held_out)] if len(learning) else []),
        _comparison(comparison),
        _figures(rats, list(fits.values()), timing),
        Section("Parameters", [_parameters(name, table) for name, table in fits.items()]),
    ]
    return comparison, [*_verdict(learning), *_findings(comparison, fits["fits"])], sections


def _doubts(rats: Sequence[Rat]) -> Iterator[str]:
    for reason in dict.fromkeys(filter(None, map(why_not_held_out, rats))):
        own = [rat for rat in rats if why_not_held_out(rat) == reason]
        lost = " The fitted values say nothing of learning from reward." * bool(
            unfit_for_sarsa(own[0])
        )
        yield f"Left out of the verdict, since {reason}: {', '.join(r.name for r in own)}.{lost}"


def _verdict(learning: pd.DataFrame) -> Iterator[str]:
    if learning.empty:
        yield "There is no verdict on learning: no animal can be scored on held-out days."
        return
    if (animals := learning["animals"].max()) < FEWEST:
        yield f"There is no verdict on learning: it needs {FEWEST} animals, and has {animals}."
    elif learning["learns"].any():
        yield "These animals learn: on held-out days, SARSA predicts better than habit alone."
    else:
        yield "No SARSA model reliably predicts held-out days better than habit alone."
    tested = learning[learning["model"].str.startswith(f"{HABIT}+")]
    for choices, rows in tested.groupby("choices", sort=False):
        best = rows.sort_values(["learns", "gain"]).iloc[-1]
        p = "" if pd.isna(best["p"]) else f" (p = {p_value(best['p'])})".replace("= <", "<")
        if best["gain"] <= 0:
            yield f"Where the choices are {choices}, no model beats habit."
            continue
        yield (
            f"Where the choices are {choices}, the best is {best['model']}. It beats habit in "
            f"{best['n_for']} of {animals} animals, with a total gain of {number(best['gain'])}{p}."
        )


def _learning(learning: pd.DataFrame, days: pd.DataFrame) -> Section:
    names = ("Choices", "Model", "Animals", "Count", "NLL", "Gain", "For", "p", "Learns")
    table = Table("held_out", learning, HELD_OUT, dict(zip(learning.columns, names, strict=True)))
    each = Section("Each day", [Table("held_out_days", days)], folded=True)
    return Section("Learning beyond habit", [table, each])


def _findings(comparison: pd.DataFrame, fits: pd.DataFrame) -> list[str]:
    findings = []
    if worse := ", ".join(comparison["model"][comparison["log_bayes_factor"] < 0]):
        findings.append(f"Without habit, a {CONSTANT} probability for each action beats {worse}.")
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
        "Habit alone can beat that constant, so a lead here is no evidence of learning. "
        "Rows with different choices cannot be compared with each other."
    )
    return Section("The paper's models alone", [Table("comparison", comparison, caption, columns)])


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
        f"traces have a time constant of {Parameters().trace:g} s. The habit model had fixed "
        "weights on waiting food, traces of each kind of event, the last events, the current "
        "pause and run, recent rates of pressing and visiting, the time in the session and meals "
        "so far. Each learning model's values were added to its log odds, and both were fitted "
        "together."
    )
