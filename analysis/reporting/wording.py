"""How the report names things, and how it prints a test."""

from collections.abc import Mapping

import pandas as pd

from ..phrases import counted, number, p_text
from .page import Section, Table

MEASURES = {
    "share_vs_rating": "Differences",
    "rating": "Causal rating",
    "presses": "Presses per block",
    "share": "Share of presses (%)",
    "delta_p": "Experienced ΔP",
    "p_earned": "P(earned | press)",
    "delay": "Mean delay (s)",
    "press_rate": "Presses per minute",
    "contingent": "Outcomes",
    "degraded": "Outcomes",
}
SCORES = {  # on which people and sessions are compared
    "share": "Lead in share of presses (points)",
    "presses": "Lead in presses per block",
    "rating": "Lead in ratings",
    "press_rate": "Presses per minute",
    "own": "Weight on own beliefs",
    "background": "Weight on background beliefs",
    "cue": "Weight on cues",
    "value": "Weight on value",
    "stay": "Habit of staying",
}
SYMBOLS = {"nu": "ν", "alpha": "α", "tau": "τ", "rho": "ρ", "k": "k (s)"}
_STATISTICS = {
    "Shapiro-Wilk": "W",
    "Wilcoxon": "T",
    "Mauchly": "W",
    "Kolmogorov-Smirnov": "D",
}


def title(key: Mapping) -> str:
    """A protocol, with its session and its design where they add something."""
    session = f", session {key['session']}" if key["session"] else ""
    signalled = key.get("design", "").endswith("signalled") and "signalled" not in key["protocol"]
    return f"{key['protocol']}{session}{', signalled' * signalled}"


def file_name(stem: str, key: Mapping[str, str]) -> str:
    """The name of a figure or table that belongs to one protocol and session."""
    return f"{stem}_{title(key).replace(', session ', '_ses-').replace(', ', '_')}"


def folded_table(heading: str, table: Table) -> Section:
    """A table that is too long to read, behind a click."""
    return Section(f"{heading} ({counted(len(table.frame), 'row')})", [table], folded=True)


def statistic(test: Mapping) -> str:
    """``t(29) = 3.94``, from a row of tests."""
    if pd.isna(test["statistic"]):
        return "–"
    df = ", ".join(f"{round(test[n], 2):g}" for n in ("df", "df_error") if pd.notna(test[n]))
    symbol = _STATISTICS.get(test["test"], test["test"][-1])
    df = f"({df})" if df and symbol != "W" else ""
    return f"{symbol}{df} = {number(test['statistic'])}"


def cite(test: Mapping) -> str:
    """A test as a paper cites it: statistic, p and effect size."""
    effect = f", {test['effect']} = {number(test['effect_size'])}" if test["effect"] else ""
    return f"{statistic(test)}, {p_text(test['p'])}{effect}"


def tests_view(tests: pd.DataFrame, caption: str) -> Table:
    """Rows of ``tests.csv``, laid out to be read. What they share goes in the caption."""
    records = tests.to_dict("records")
    notes = {
        note: str(i) for i, note in enumerate(dict.fromkeys(filter(None, map(_note, records))), 1)
    }
    view = pd.DataFrame(
        {
            "Measure": _measure(test),
            "Contrast": test["contrast"],
            "Test": test["test"],
            "n": test["n"],
            "Statistic": statistic(test),
            "p": test["p"],
            "ε": test["epsilon"],
            "Estimate [95% CI]": _interval(test, "estimate", "estimate"),
            "Effect size [95% CI]": f"{test['effect']} {_interval(test, 'effect_size', 'effect')}",
            "Note": notes.get(_note(test), ""),
        }
        for test in records
    )
    hidden = [name for name in view if view[name].dropna().astype(str).str.strip("– ").eq("").all()]
    if view["Contrast"].nunique() == 1:
        hidden.append("Contrast")
        caption += f" Contrast: {view['Contrast'].iloc[0]}."
    caption += "".join(f" Note {mark}: {note}." for note, mark in notes.items())
    return Table("", view.drop(columns=hidden), caption)


def _measure(test: Mapping) -> str:
    name = test["measure"]
    return next(words for start, words in MEASURES.items() if name.startswith(start))


def _interval(test: Mapping, value: str, limits: str) -> str:
    low, high = test[f"{limits}_low"], test[f"{limits}_high"]
    return number(test[value]) + (f" [{number(low)}, {number(high)}]" if pd.notna(low) else "")


def _note(test: Mapping) -> str:
    names = test["left_out"].split(", ")
    who = test["left_out"] if len(names) <= 8 else f"{len(names)}, named in tests.csv"
    return "; ".join(filter(None, [test["note"], who and f"left out: {who}"]))
