"""The findings in plain sentences. Each is computed, and reads right whichever way it falls."""

from collections.abc import Iterator, Mapping

import pandas as pd

from ..behaviour.labels import PAPER
from ..behaviour.measures import BehaviourSample, participant_measures
from ..behaviour.statistics import ALPHA
from ..data.keys import rows_of
from ..data.recordings import cohorts
from ..inference.fitting import fittable
from ..phrases import counted, listed, number, p_text
from .difference_sections import effect_findings, reliability_findings
from .page import Bullets, Part, Section
from .pooled_sections import learning_findings
from .results import Results
from .wording import cite, title

CLAIMS = {  # a measure's subject, and its words for more and for less
    "share": ("The share of presses (%)", "larger", "smaller"),
    "presses": ("The number of presses per block", "higher", "lower"),
    "rating": ("The causal rating", "higher", "lower"),
}


def findings(results: Results) -> Section:
    """The section that opens the report. The paper's fits have no part in it."""
    parts: list[Part] = [" ".join(_overview(results))]
    for cohort in cohorts(results.recordings):
        sentences = list(learning_findings(results, cohort.key))
        for sample in (s for s in results.samples if s.key.items() >= cohort.key.items()):
            sentences += behaviour_findings(sample, rows_of(results.tests, sample.key))
        unfit = rows_of(results.left_out, cohort.key | {"participant": ""})["reason"]
        reasons = dict.fromkeys(r.partition(": ")[2] for r in unfit if "paper's models" in r)
        sentences += [f"The paper's method is left out: {reason}." for reason in reasons]
        if sentences:
            count = sum(bool(recording.blocks) for recording in cohort.recordings)
            parts.append(Section(f"{title(cohort.key)} (n = {count})", [Bullets(sentences)]))
    if sentences := [
        *effect_findings(results.differences),
        *reliability_findings(results.differences),
    ]:
        parts.append(Section("Between people and sessions", [Bullets(sentences)]))
    return Section("Findings", parts)


def behaviour_findings(sample: BehaviourSample, tests: pd.DataFrame) -> Iterator[str]:
    """What one sample did, given its rows of the tests."""
    table, by_measure = participant_measures(sample), _by_measure(tests)
    if "presses" not in by_measure:
        yield _no_contrast(sample)
    for measure in (sample.lead, "rating"):
        if measure in by_measure:
            yield _paired(sample, measure, table, by_measure)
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


def _no_contrast(sample: BehaviourSample) -> str:
    if sample.contrast != PAPER:
        return f"Nobody finished blocks on both sides of the contrast, {sample.difference}."
    if not sample.as_paper:
        return (
            "No conditions are compared: no contrast is declared, and the logs do not show a "
            "contingent action against a degraded one."
        )
    return "The blocks do not set a contingent action against a degraded one."


def _overview(results: Results) -> Iterator[str]:
    people, recorded = results.participants, [r for r in results.recordings if not r.dropped]
    covered = {recording.participant for recording in recorded}
    yield f"This report covers {counted(len(covered), 'participant')}."
    if dropouts := {recording.participant for recording in results.recordings} - covered:
        yield f"It leaves out {counted(len(dropouts), 'replaced dropout')}."
    if excluded := int(people["exclude"].sum()):
        yield f"It excludes {excluded} more, listed under Data."
    simulated = {r.participant for r in recorded for h in r.headers if h.origin == "simulation"}
    if simulated:
        yield f"The logs of {len(simulated)} were simulated by a model."
    if unfitted := len(recorded) - len(fittable(recorded)):
        yield f"Of {counted(len(recorded), 'recording')}, {unfitted} could not be fitted."
    if flagged := len(covered.intersection(results.flags["participant"])):
        yield f"Quality flags mark {counted(flagged, 'participant')}."
    yield f"“Reliably” means p < {ALPHA}, two-sided; a result short of that does not show equality."


def _by_measure(tests: pd.DataFrame) -> dict[str, Mapping]:
    return {test["measure"]: test for test in tests.to_dict("records")}


def _paired(sample: BehaviourSample, measure: str, table: pd.DataFrame, tests: Mapping) -> str:
    (subject, more, less), test = CLAIMS[measure], tests[measure]
    if not test["n"]:
        return f"{subject} cannot be compared: nobody has it in both conditions."
    first, second = table[[f"{measure}_{side}" for side in sample.contrast.names]].dropna().mean()
    places = ("for the contingent action", "for the degraded one")
    if not sample.as_paper:
        places = (f"for “{sample.contrast.names[0]}”", f"for “{sample.contrast.names[1]}”")
    elif sample.actions == 1:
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
