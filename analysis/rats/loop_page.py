"""The closed loop's page: which learners press less in each test."""

from pathlib import Path

import pandas as pd

from ..outputs import staged
from ..phrases import number
from ..reporting.page import Bullets, Part, Section, Table, plot, write_page
from .closed_loop import verdicts
from .figures import draw_loop


def report_loop(loop: pd.DataFrame, out: str | Path) -> pd.DataFrame:
    """Write ``out/closed_loop.html`` from ``close_the_loop``'s table, and return the verdicts."""
    table, omission = verdicts(loop), loop["omission"].iloc[0]
    reduced = table[table["verdict"] == "presses less"]
    findings = [
        f"Pressing falls under {test} for: "
        + (
            "; ".join(
                f"{row['learner']} ({number(row['change'])}%)"
                for row in reduced[reduced["test"] == test].to_dict("records")
            )
            or "no learner"
        )
        + "."
        for test in loop["test"].dropna().unique()
    ]
    findings.append(
        "The size of a fall depends on how strongly values drive choice: beta for SARSA (by "
        "default the paper's 2) and tau for the Kalman learners (10). So it does not rank the "
        "learning rules. Try another with --set."
    )
    method = (
        "Each learner chose its own actions through two days of magazine training, seven that thin "
        f"to VI 60 s, and a 30 min test: omission, with a reward for each {omission:g} s with no "
        "press, or zero contingency, yoked to an omission rat. Rates are per minute. The control "
        "is the same rat on one more day of VI 60 s. The change is in percent, with 95% limits, "
        "and p is from a paired t test with Holm's correction. A learner that seldom pauses earns "
        "few rewards on omission, so both tests are then close to extinction: see its rewards."
    )
    parts: list[Part] = [
        plot("closed_loop", draw_loop(loop), "Means over rats, with their standard errors."),
        Table("closed_loop", table, method),
        Section("Each rat", [Table("closed_loop_rats", loop)], folded=True),
    ]
    with staged(out) as folder:
        sections = [Section("Findings", [Bullets(findings)]), Section("The tests", parts)]
        write_page(folder, "closed_loop.html", "Learners that choose their own actions", sections)
    return table
