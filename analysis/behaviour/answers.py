"""Answers to the questions that no model explains: liking, hunger, confidence and quizzes."""

from collections.abc import Sequence

import pandas as pd

from ..data.keys import KEY, keyed
from ..data.recordings import Recording


def answers(logs: pd.DataFrame, recorded: Sequence[Recording]) -> pd.DataFrame:
    """A row per answer of these recordings, in order. ``phase`` is 0 outside a phase.

    With ``rate_all_pairs`` the causal ratings are here too, since no other table has every pair.
    """
    designs = (h.about.get("design", {}) for recording in recorded for h in recording.headers)
    events = ["liking", "answer", "quiz", "phase_start", "phase_end"]
    events += ["rating"] * any(design.get("rate_all_pairs") for design in designs)
    rows = keyed(logs[logs["event"].isin(events)])
    rows = rows.astype(dict.fromkeys([*KEY, "event", "note"], str)).sort_values(
        [*KEY, "run", "time"], kind="stable"
    )
    marks = (
        rows["value"].where(rows["event"] == "phase_start").mask(rows["event"] == "phase_end", 0)
    )
    rows = rows.assign(
        question=rows["note"].where(rows["event"] == "answer", rows["event"]),
        phase=marks.groupby([rows[name] for name in (*KEY, "run")]).ffill().fillna(0).astype(int),
    )
    wanted = {tuple(r.key.values()) for r in recorded if not r.dropped}
    kept = [key in wanted for key in rows[KEY].itertuples(index=False, name=None)]
    rows = rows[pd.Series(kept, rows.index, bool) & ~rows["event"].str.startswith("phase")]
    columns = [*KEY, "run", "time", "phase", "block", "question", "action", "outcome", "value"]
    return rows[columns].reset_index(drop=True)
