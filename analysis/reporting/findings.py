"""The findings in plain sentences. Each is computed, and reads right whichever way it falls."""

from collections.abc import Iterator, Mapping, Sequence

import pandas as pd

from ..behaviour.measures import BehaviourSample, participant_measures
from ..behaviour.statistics import ALPHA
from ..data.keys import rows_of
from ..inference.checks import ModelChecks
from ..inference.cohort import FittedCohort
from ..inference.comparison import EVIDENCE
from .check_sections import check_findings
from .page import Bullets, Part, Section, number
from .results import Results
from .wording import cite, counted, listed, p_text, title

PAPERS_MODELS = ["kalman", "prediction-error", "mbrl", "static"]
CLAIMS = {  # a measure's subject, and its words for more and for less
    "share": ("The share of presses (%)", "larger", "smaller"),
    "presses": ("The number of presses per block", "higher", "lower"),
    "rating": ("The causal rating", "higher", "lower"),
    "delta_p": ("Experienced ΔP", "higher", "lower"),
}
SCORES = {
    "share": "The contingent action's lead in share of presses",
    "presses": "The contingent action's lead in presses",
    "rating": "The contingent action's lead in ratings",
    "press_rate": "The rate of pressing",
}


def findings(results: Results, checked: Sequence[ModelChecks] = ()) -> Section:
    """The section that opens the report."""
    parts: list[Part] = [" ".join(_overview(results))]
    for sample in results.samples:
        sentences = list(behaviour_findings(sample, rows_of(results.tests, sample.key)))
        heading = f"Behaviour in {title(sample.key)} (n = {len(sample.recordings)})"
        parts.append(Section(heading, [Bullets(sentences)]))
    sessions = results.tests[results.tests["measure"].str.endswith("_by_session")]
    if sentences := list(_comparisons(sessions, "session")):
        parts.append(Section("Between sessions", [Bullets(sentences)]))
    for cohort in results.cohorts:
        tests = rows_of(results.tests, cohort.key | {"design": ""})
        sentences = [*model_findings(cohort), *_comparisons(tests, "group")]
        sentences += [s for own in checked if own.cohort is cohort for s in check_findings(own)]
        heading = f"Models of {title(cohort.key)} (n = {len(cohort.recordings)})"
        parts.append(Section(heading, [Bullets(sentences)]))
    return Section("Findings", parts)


def behaviour_findings(sample: BehaviourSample, tests: pd.DataFrame) -> Iterator[str]:
    """What one sample did, given its rows of the tests."""
    table, by_measure = participant_measures(sample), _by_measure(tests)
    if "presses" not in by_measure:
        yield "The blocks do not set a contingent action against a degraded one."
    for measure in ("share" if sample.actions == 2 else "presses", "rating", "delta_p"):
        if measure in by_measure:
            yield _paired(sample, measure, table, by_measure)
    line = by_measure.get("share_vs_rating")
    if line and pd.notna(line["p"]):
        way = "more" if line["estimate"] > 0 else "less"
        claim = f"Those who chose the contingent action more rated it as relatively {way} causal"
        claim = claim if line["p"] < ALPHA else "Choices and ratings were not reliably related"
        yield f"{claim}: {cite(line)}."
    for measure, noun in (("presses", "Pressing"), ("rating", "The causal rating")):
        effects = {"free_snack": "which snack was free", "delta_p": "ΔP"}
        claims = [
            f"{'depended' if test['p'] < ALPHA else 'did not reliably depend'} on {words} "
            f"({cite(test)})"
            for name, words in (effects | {"interaction": "their interaction"}).items()
            if (test := by_measure.get(f"{measure}_{name}")) and pd.notna(test["p"])
        ]
        if claims:
            yield f"{noun} {listed(claims)}."
    yield from _comparisons(tests, "signal")
    yield from _comparisons(tests, "group")


def model_findings(cohort: FittedCohort) -> Iterator[str]:
    """Which model won, whether that survives the repeat term, and how many fits hit a bound."""
    table = cohort.comparison.set_index("model").sort_values("bic")
    plain, repeating = table[~table["repeat"]], table[table["repeat"]]
    papers = plain[plain.index.isin(PAPERS_MODELS)]
    if len(papers) > 1:
        yield f"Among the paper's models, {_lead(papers)}."
    if len(plain) > 1 and (len(papers) < 2 or plain.index[0] not in papers.index):
        yield f"Among all models without the repeat term, {_lead(plain)}."
    if "repeat" in table.index and len(plain):
        yield _habit(table["bic"][plain.index[0]] - table["bic"]["repeat"], plain.index[0])
    if len(repeating) > 1:
        yield f"With the repeat term, {_lead(repeating)}."
    learning = cohort.parameters["model"][cohort.parameters["parameter"] == "k"]
    learners = repeating[repeating.index.isin(learning)]
    if len(learners) and "repeat" in table.index:
        gain = (table["bic"]["repeat"] - learners["bic"].iloc[0]) / 2
        claim = "Learning adds" if gain > EVIDENCE else "No learning model adds enough"
        yield (
            f"{claim} to repeating alone: the best, {learners.index[0]}, has a log Bayes factor "
            f"of {number(gain)} relative to it."
        )
    if repeating.empty:
        yield "No model had the repeat term, so a habit of repeating may be credited to learning."
    for repeat, family in cohort.selection.groupby("repeat"):
        if len(family) > 1 and len(cohort.recordings) > 1:
            best = family.sort_values("frequency").iloc[-1]
            chance = best["protected_exceedance"]
            kind, doubt = "with" if repeat else "without", ", but not clearly"
            yield (
                f"If people differ in their model, the most frequent {kind} the repeat term is "
                f"{best['model']}{'' if chance > 1 - ALPHA else doubt} (best for {best['best']} of "
                f"{best['participants']}; protected exceedance probability {chance:.3f})."
            )
    if bounded := int((cohort.fits["on_bound"] != "").sum()):
        yield (
            f"{bounded:,} of {counted(len(cohort.fits), 'fit')} ended with a parameter on a bound, "
            "where its value is a limit, not an estimate. τ trades off against the learning rate."
        )


def _overview(results: Results) -> Iterator[str]:
    people, recorded = results.participants, results.recordings
    yield f"This report covers {counted(int((~people['exclude']).sum()), 'participant')}."
    if excluded := int(people["exclude"].sum()):
        yield f"It excludes {excluded} more, listed under Data."
    simulated = {r.participant for r in recorded for h in r.headers if h.origin == "simulation"}
    if simulated:
        yield f"The logs of {len(simulated)} were simulated by a model."
    if unfitted := len(recorded) - sum(len(cohort.recordings) for cohort in results.cohorts):
        yield f"Of {counted(len(recorded), 'recording')}, {unfitted} could not be fitted."
    if flagged := results.flags["participant"].nunique():
        yield f"Quality flags mark {counted(flagged, 'participant')}."
    yield f"“Reliably” means p < {ALPHA}, two-sided; a result short of that does not show equality."


def _by_measure(tests: pd.DataFrame) -> dict[str, Mapping]:
    return {test["measure"]: test for test in tests.to_dict("records")}


def _paired(sample: BehaviourSample, measure: str, table: pd.DataFrame, tests: Mapping) -> str:
    (subject, more, less), test = CLAIMS[measure], tests[measure]
    if not test["n"]:
        return f"{subject} cannot be compared: nobody has it in both conditions."
    first, second = table[[f"{measure}_contingent", f"{measure}_degraded"]].dropna().mean()
    places = ("for the contingent action", "for the degraded one")
    if sample.actions == 1:
        places = ("where a different snack fell free", "where the same one did")
    if pd.isna(test["p"]):
        values = f"{number(first)} {places[0]} and {number(second)} {places[1]}"
        return f"{subject} was {values} (not tested: {test['note']})."
    claim = f"was {more if first > second else less} {places[0]} than {places[1]}"
    if test["p"] >= ALPHA:
        claim = f"was not reliably different {places[0]} and {places[1]}"
    sentence = f"{subject} {claim}: {number(first)} against {number(second)}, {cite(test)}."
    if test["left_out"]:
        sentence += f" This leaves out {len(table) - test['n']} without both values."
    if tests.get(f"{measure}_shapiro", {"p": 1})["p"] < ALPHA:
        ranks = p_text(tests[f"{measure}_wilcoxon"]["p"])
        sentence += f" The differences are not normal; Wilcoxon's test gives {ranks}."
    return sentence


def _comparisons(tests: pd.DataFrame, by: str) -> Iterator[str]:
    """The differences by group, session or signal that are reliable, and how many are not."""
    tests = tests[tests["measure"].str.endswith(f"_by_{by}")]
    for parameters, own in tests.groupby(tests["model"] != ""):
        p = own["p_holm" if parameters else "p"]
        kind = "fitted parameters" if parameters else "behaviour"
        if p.isna().all():
            yield f"No comparison of {kind} by {by} could be run: {own['note'].iloc[0]}."
            continue
        how = "Holm-adjusted within each model" if parameters else "uncorrected"
        found = own[p < ALPHA].to_dict("records")
        count = f"{len(found) or 'none'} of {counted(p.count(), 'test')} of {kind}"
        summary = f"By {by}, {count} found a reliable difference ({how})."
        yield " ".join([summary, *(_difference(test, by) for test in found)])


def _difference(test: Mapping, by: str) -> str:
    name, sides = test["measure"].removesuffix(f"_by_{by}"), test["contrast"].split(" − ")
    if test["model"]:
        what = f"The parameter {name.removeprefix(test['model'] + '_')} of {test['model']}"
        evidence = f"adjusted {p_text(test['p_holm'])}"
    else:
        what, evidence = SCORES[name], cite(test)
    what += f" in {test['protocol']}" if by == "session" else ""
    if len(sides) != 2:
        return f"{what} differed ({evidence})."
    higher, lower = sides if test["effect_size"] > 0 else sides[::-1]
    return f"{what} was greater for “{higher}” than for “{lower}” ({evidence})."


def _lead(table: pd.DataFrame) -> str:
    """The first two rows of a comparison that is sorted by BIC."""
    (first, second), lead = table.index[:2], (table["bic"].iloc[1] - table["bic"].iloc[0]) / 2
    if lead <= EVIDENCE:
        return f"BIC cannot separate {first} and {second} (log Bayes factor {number(lead)})"
    return f"{first} has the best BIC, ahead of {second} by a log Bayes factor of {number(lead)}"


def _habit(bic_lead: float, rival: str) -> str:
    evidence = f"(log Bayes factor {number(abs(bic_lead) / 2)})"
    if bic_lead / 2 > EVIDENCE:
        return (
            "Repeating or switching from the last choice, with no learning, predicts better than "
            f"{rival}, the best model without that term {evidence}. A comparison that lacks the "
            "term can credit habit to learning."
        )
    way = "better than" if bic_lead / 2 < -EVIDENCE else "about as well as"
    return f"{rival} predicts {way} repeating the last choice alone {evidence}."
