"""The quality summary that the operator reads after each run."""

import json
import math
from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import pandas as pd

from ..conditions import Conditions, read_conditions
from ..contingency import Counts, count_contingency, pool
from ..damage import damaged_blocks
from ..design import Design
from ..flow.plan import SHOWN
from ..flow.pulses import measure_tr
from ..liking import doubt_about
from ..log import MICROSECONDS
from ..log_reader import Log

FREEZE_MS = 100
LATE_FRAME_SHARE = 0.02
TR_TOLERANCE = 0.01
QUIZ_ATTEMPTS = 3
_WARNING = "CHECK: "


def summarise(log: Log) -> list[str]:
    """What went well, and then what needs a look."""
    events = log.events
    lines = [*_progress(log), *_responding(log), *_frames(events), *_pulses(log)]
    lines += [*_ratings(log), *_faults(events)]
    return sorted(lines, key=lambda line: line.startswith(_WARNING))


def _rows(events: pd.DataFrame, event: str) -> pd.DataFrame:
    return events[events["event"] == event]


def _count(rows: pd.DataFrame) -> tuple[Conditions, dict[str, Counts]]:
    start, presses = _rows(rows, "block_start"), _rows(rows, "press")
    conditions = read_conditions(start["detail"].iloc[0])
    outcomes = rows[rows["event"].isin(["outcome", "hidden"])]
    counts = count_contingency(
        conditions,
        np.rint((presses["time"].to_numpy() - start["time"].iloc[0]) * MICROSECONDS),
        np.array([list(conditions.earns).index(action) for action in presses["action"]], int),
        np.array([conditions.outcomes.index(snack) for snack in outcomes["outcome"]], int),
        (outcomes["source"] == "free").to_numpy(),
    )
    earned = outcomes["action"][outcomes["source"] == "earned"].tolist()  # both may earn one snack
    return conditions, {a: own._replace(earned=earned.count(a)) for a, own in counts.items()}


def _progress(log: Log) -> Iterator[str]:
    planned = log.header.about["planned"]["blocks"]
    yield f"Blocks finished: {len(log.finished)} of {len(planned)}."
    phases = set(log.header.about["planned"].get("phases", ())) - set(
        log.column("value", "phase_end")
    )
    left = [f"block {block}" for block in planned if block not in log.finished]
    left += [f"phase {phase}" for phase in sorted(phases)]
    if left and log.column("note", "run_end") != ["paused"]:
        yield f"{_WARNING}the run is not complete. Start it again to go on from {left[0]}."
    begun = log.rows("phase_start", "value", "note")
    for phase, kind in (row for row in begun if row[0] in phases and row[1] in SHOWN):
        yield f"{_WARNING}the {kind} of phase {phase:g} was cut off, and will be shown again first."
    starts = dict(log.rows("block_start", "block", "time"))
    devalues = any(row.get("devalued") for row in log.header.about["design"]["blocks"])
    shown = [time for time, kind in log.rows("phase_start", "time", "note") if kind in SHOWN]
    for block, why in damaged_blocks(log).items():
        too_late = devalues and any(time > starts[block] for time in shown)
        cure = "" if too_late else " Start again to redo it."
        yield f"{_WARNING}block {block} is {why} and will not count.{cure}"


def _responding(log: Log) -> Iterator[str]:
    roles, unpressed, undegraded = defaultdict(list), defaultdict(list), []
    for block in log.finished:
        rows = log.events[log.events["block"] == block]
        conditions, counts = _count(rows)
        for action, count in counts.items():
            label = conditions.label_by_action.get(action, conditions.label)
            roles[label or conditions.condition(action)].append(count)
            if not (count.pressed or conditions.hidden):  # in a test, that may be the result
                unpressed[action].append(block)
        if conditions.p_free and conditions.earns and not (rows["source"] == "free").any():
            undegraded.append(block)

    actions = _rows(log.events, "press")["action"]
    yield f"Presses: {(actions == 'left').sum()} left, {(actions == 'right').sum()} right."
    if roles:
        delta_p = {role: pool(*roles[role]).delta_p for role in sorted(roles)}
        shown = (f"{r} {'unknown' if math.isnan(p) else f'{p:.2f}'}" for r, p in delta_p.items())
        yield f"Experienced ΔP: {', '.join(shown)}."
    for action, blocks in unpressed.items():
        yield f"{_WARNING}no {action} press in {_named(blocks)}. Is that button dead?"
    if undegraded:
        yield (
            f"{_WARNING}no free snack fell in {_named(undegraded)}. "
            "Someone who presses every second is never degraded."
        )


def _named(blocks: list[int]) -> str:
    return ("blocks " if blocks[1:] else "block ") + ", ".join(map(str, blocks))


def _frames(events: pd.DataFrame) -> Iterator[str]:
    rows = _rows(events, "frames")
    reports = [json.loads(detail) for detail in rows["detail"]]
    if reports:
        late, frames = (sum(report[key] for report in reports) for key in ("late", "frames"))
        yield f"Late frames: {late} of {frames}."
        if late > LATE_FRAME_SHARE * frames:
            yield f"{_WARNING}many frames were late. Close other programs."
    for block, phase, report in zip(rows["block"], rows["value"], reports, strict=True):
        if (longest := report["longest_ms"]) > FREEZE_MS:
            where = f"block {block}" if block else f"phase {phase:g}"
            yield f"{_WARNING}the screen froze for {longest / 1e3:.1f} s in {where}."
    if late := (_rows(events, "press")["note"] == "late").sum():
        yield f"Presses that arrived after their bin was decided: {late}."


def _pulses(log: Log) -> Iterator[str]:
    tr, pulses = log.header.about["rig"]["tr"], _rows(log.events, "trigger")
    if not (tr and log.header.about["planned"]["blocks"]):
        return
    if pulses.empty:
        yield f"{_WARNING}no pulse came from the scanner after the run was armed."
        return
    volumes = pulses["value"].astype(int)
    first, last, seen = volumes.min(), volumes.max(), volumes.nunique()
    missed, extra = last - first + 1 - seen, len(volumes) - seen
    yield f"Pulses: {len(pulses)} logged, {missed} missed, {extra} extra."
    if first > 1:
        yield f"{_WARNING}the scan was at volume {first} when the run was armed."
    if missed or extra:
        yield f"{_WARNING}pulses were missed or extra. Check the trigger's cable."
    if (
        len(pulses) > 2
        and abs((measured := measure_tr(list(pulses["time"]))) / tr - 1) > TR_TOLERANCE
    ):
        yield f"{_WARNING}pulses came every {measured:.3f} s, but the rig's tr is {tr:g}."


def _ratings(log: Log) -> Iterator[str]:
    values, asked = (log.column(name, "rating", "answer") for name in ("value", "block"))
    cut = set(log.finished) - set(log.column("block", "rating_end"))
    unasked = sum(
        _questions(log.header.about["design"], conditions) - asked.count(block)
        for block, detail in log.rows("block_start", "block", "detail")
        if block in cut and (conditions := read_conditions(detail)).ratings
    )
    if missing := unasked + sum(map(math.isnan, values)):
        again = f" Start again to ask the {unasked} that were cut off." if unasked else ""
        yield f"{_WARNING}{missing} of {len(values) + unasked} ratings are missing.{again}"
    if owed := set(log.header.about["planned"].get("ratings", ())) - set(
        log.column("block", "asked_again")
    ):
        yield f"{_WARNING}the ratings of {_named(sorted(owed))} are still cut off. Start again."
    if attempts := [detail["attempt"] for _, detail in log.details("quiz")]:
        yield f"{_WARNING * (max(attempts) > QUIZ_ATTEMPTS)}Attempts at the quiz: {max(attempts)}."
    for _, chosen in log.details("assignment"):
        liking = dict(log.rows("liking", "outcome", "value"))
        if doubt := doubt_about(liking, chosen["snacks"], log.header):
            yield f"{_WARNING}{doubt}."


def _questions(design: Design, conditions: Conditions) -> int:
    snacks = design.get("outcomes", 2)
    pairs = len(conditions.earns) * (snacks if design.get("rate_all_pairs") else 1)
    return sum({"hunger": 1, "liking": snacks}.get(k, pairs) for k in design.get("ask", ["cause"]))


def _faults(events: pd.DataFrame) -> Iterator[str]:
    for what, rows in _rows(events, "lost").groupby("note", observed=True):
        times = ", ".join(f"{time:.0f}" for time in rows["time"][:5])
        yield f"{_WARNING}lost {what} at {times}{' and more' * (len(rows) > 5)} s."
