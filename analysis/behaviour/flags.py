"""Quality flags: what a reader should know about a recording before trusting it."""

import json
from collections.abc import Iterable, Iterator, Sequence

import pandas as pd
from scipy.special import bdtrc

from ...task.liking import doubt_about
from ..data.keys import KEY, keyed
from ..data.recordings import Recording
from .labels import PAPER
from .measures import block_measures, has_outcomes

UNLIKELY = 1e-4  # the chance below which a count of earned snacks is not luck


def quality_flags(logs: pd.DataFrame, recordings: Sequence[Recording]) -> pd.DataFrame:
    """A row for each ``flag`` on each of the ``recordings``, which come from ``logs``.

    A flag excludes nobody: that is the participants table's job.
    """
    presses = logs.loc[logs["event"] == "press", [*KEY, "run", "block", "time", "action"]]
    repeats = presses[presses.duplicated()].groupby(KEY, observed=True).size().to_dict()
    choices = keyed(logs[logs["event"].isin(["liking", "assignment"])])
    chosen = dict(iter(choices.groupby(KEY, observed=True)))
    rows = []
    for recording in recordings:
        flags = [*_completeness(recording), *_behaviour(recording)]
        if (own := chosen.get(tuple(recording.key.values()))) is not None:
            flags += _snacks(recording, own)
        if count := repeats.get(tuple(recording.key.values())):
            flags.append(f"presses that repeat a timestamp count once ({count})")
        rows += [recording.key | {"flag": flag} for flag in flags]
    return pd.DataFrame(rows, columns=[*KEY, "flag"])


def _completeness(recording: Recording) -> Iterator[str]:
    if recording.dropped:
        yield f"left out: {recording.dropped}"
        return
    yield from recording.flags
    yield from (f"block {n} is left out as {why}" for n, why in recording.spoilt.items())
    planned = max((header.blocks for header in recording.headers), default=0)
    if (finished := len(recording.blocks) + len(recording.spoilt)) < planned:
        yield f"finished {finished} of {planned} blocks"
    if recording.unfinished:
        yield f"unfinished and left out: {_blocks(recording.unfinished)}"
    if len(recording.headers) > 1:
        yield f"joined from {len(recording.headers)} runs"
    follows = {(block.run, block.number + 1) for block in recording.blocks}
    seamless = [block for block in recording.blocks if block.conditions.seamless]
    if cut := [block.number for block in seamless if (block.run, block.number) not in follows]:
        yield f"meant to be seamless, but began after a break or a lost block: {_blocks(cut)}"
    if any(header.pilot or header.practice for header in recording.headers):
        yield "pilot or practice"
    if recording.blocks and not has_outcomes(recording):
        yield "no outcomes were stored"


def _snacks(recording: Recording, rows: pd.DataFrame) -> Iterator[str]:
    rated = rows[rows["event"] == "liking"].dropna(subset="value")
    liking = dict(zip(rated["outcome"], rated["value"], strict=True))
    for detail in rows["detail"][rows["event"] == "assignment"].iloc[-1:]:
        if doubt := doubt_about(liking, json.loads(detail)["snacks"], recording.headers[-1]):
            yield doubt


def _behaviour(recording: Recording) -> Iterator[str]:
    table = block_measures([recording], PAPER)
    if table.empty:
        return
    number, presses = table["block"].to_numpy(), table["presses"].to_numpy()
    unused = set(table["action"]) - set(table["action"].to_numpy()[presses > 0])
    if unused:
        yield f"never pressed {' or '.join(sorted(unused))}"
    if presses.any() and (idle := set(number) - set(number[presses > 0])):
        yield f"no press in {_blocks(idle)}"
    seen = [b for b in recording.blocks if b.sourced and not b.conditions.hidden]
    never_free = [b for b in seen if b.conditions.p_free and not b.outcome_free.any()]
    if never_free and has_outcomes(recording) and not recording.contrast:
        yield f"no free outcome, so no degradation, in {_blocks(b.number for b in never_free)}"
    stated = table.dropna(subset="p_earn")
    earned, pressed = int(stated["earned"].sum()), int(stated["pressed"].sum())
    if earned > pressed or bdtrc(earned - 1, pressed, stated["p_earn"].max()) < UNLIKELY:
        yield f"{earned} snacks earned in {pressed} bins with a press is more than chance allows"

    own = all(header.origin != "import" for header in recording.headers)
    asked = [b.number for b in recording.blocks if b.ratings or (own and b.conditions.ratings)]
    ratings = table["rating"][table["block"].isin(asked) & _asks_cause(recording)]
    if missing := int(ratings.isna().sum()):
        yield f"{missing} of {len(ratings)} ratings missing"
    if ratings.count() > 2 and ratings.nunique() == 1:
        yield f"every rating is {ratings.max():g}"


def _asks_cause(recording: Recording) -> bool:
    asks = (header.about.get("design", {}).get("ask", ["cause"]) for header in recording.headers)
    return all("cause" in ask for ask in asks)


def _blocks(numbers: Iterable[int]) -> str:
    listed = sorted(numbers)
    return f"block{'s' * (len(listed) > 1)} {', '.join(map(str, listed))}"
