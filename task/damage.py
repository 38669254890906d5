"""Finished blocks that are not what the protocol meant, by the evidence in their own log."""

import math
from collections import Counter
from collections.abc import Iterator

from .log_reader import Log

FREEZE_SECONDS = 1.0
STRAY_KEYS = 3


def faults(log: Log) -> dict[int, str]:
    """The finished blocks that are damaged, or that an operator has ruled out, with the reason."""
    found = damaged_blocks(log) | dict(log.spoilt)
    return {block: found[block] for block in log.finished if block in found}


def damaged_blocks(log: Log) -> dict[int, str]:
    """Each damaged block, with the cause. Only the task's own logs can tell."""
    if log.header.origin != "task":
        return {}
    causes: dict[int, str] = {}
    for block, cause in (*_deaf(log), *_frozen(log)):
        if block in log.finished:
            causes.setdefault(block, f"damaged ({cause})")
    return dict(sorted(causes.items()))


def _deaf(log: Log) -> Iterator[tuple[int, str]]:
    """A device is lost until it is found, or until a button is heard and so proves to work."""
    heard = log.column("time", "press", "button")
    lost, found = (
        [time for time, what in log.rows(event, "time", "note") if what == "device"]
        for event in ("lost", "found")
    )
    starts, ends = (
        dict(log.rows(event, "block", "time")) for event in ("block_start", "block_end")
    )
    for since in lost:
        until = min((time for time in found + heard if time > since), default=math.inf)
        for block in log.finished:
            if since < ends[block] and until > starts[block]:
                yield block, "the buttons could not be heard"

    pressed = set(log.column("block", "press"))
    for block, frames in log.details("frames"):
        strays = frames.get("stray_keys")  # format 1 did not count them
        if strays is None and log.header.run > 1 and not heard:
            yield block, "no button was heard in a resumed run"
        elif block not in pressed and (strays or 0) >= STRAY_KEYS:
            yield block, "only keys that are not the rig's were pressed"


def _frozen(log: Log) -> Iterator[tuple[int, str]]:
    waits = [(block, row.get("longest_ms", 0) / 1e3) for block, row in log.details("frames")]
    late = log.numbers["time"] - log.numbers["scheduled"]
    overdue = log.words["event"].among("bin") & (late >= FREEZE_SECONDS)
    waits += zip(log.numbers["block"][overdue].tolist(), late[overdue].tolist(), strict=True)
    for block, seconds in sorted((w for w in waits if w[1] >= FREEZE_SECONDS), key=lambda w: -w[1]):
        yield block, f"the screen froze for {seconds:.1f} s"
    # Format 1 has no unshown rows. Only a delay, or no lock-out, can rightly bring two at once.
    crowded = {b for b, detail in log.details("block_start") if {"delay", "lock"} & set(detail)}
    onsets = Counter(row for row in log.rows("outcome", "block", "time") if row[0] not in crowded)
    for block in log.column("block", "unshown") + [b for (b, _), n in onsets.items() if n > 1]:
        yield block, "a snack or light was not shown"
