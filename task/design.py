"""Tell whether two runs under one protocol's name had the same design."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import count
from typing import Any

from .log import Header

Design = Mapping[str, Any]
ALWAYS_STATED = (  # any other setting is stated only where it is not at its default
    *("actions", "bin", "snacks", "liking", "counterbalance_p_free", "rating_min", "rating_max"),
    *("rate_all_pairs", "rating_seconds", "pause_seconds"),
)


def recorded_design(header: Header) -> Design:
    """As much of a run's design as its log states."""
    scale = dict(
        zip(("rating_min", "rating_max"), header.about.get("rating_scale", ()), strict=False)
    )
    return {**scale, **header.about.get("design", {}), "imported": header.origin == "import"}


def differences(old: Design, new: Design) -> list[str]:
    """What changed, in words. What an older or imported log leaves unsaid counts as the same."""
    before, after = old.get("blocks"), new.get("blocks")
    known = [name for name in new if name in old]
    if before and after:
        known += sorted({*old, *new} - {*known, *ALWAYS_STATED, "imported"})
    changes = [
        "the phases differ" if name == "phases" else _change(name, old, new)
        for name in known
        if name != "blocks" and old.get(name) != new.get(name)
    ]
    if before and after and len(before) != len(after):
        changes.append(f"there are {len(after)} blocks, not {len(before)}")
    elif before and after and before != after:
        changes += [
            f"block {number}'s {_change(name, earlier, row)}"
            for number, (earlier, row) in enumerate(zip(before, after, strict=True), 1)
            for name in row | earlier
            if row.get(name) != earlier.get(name)
        ][:1]
    return changes


def _change(name: str, old: Design, new: Design) -> str:
    return f"{name} is {new.get(name, 'its default')}, not {old.get(name, 'its default')}"


def name_designs(headers: Sequence[Header]) -> tuple[list[str], dict[str, str]]:
    """A name for each run's design, given the runs oldest first, and what each new name changed.

    A protocol's first design keeps its name, and later ones become ``exp1-v2`` and so on.
    """
    taken = {header.protocol.lower() for header in headers}
    known: dict[str, dict[str, dict[str, Any]]] = defaultdict(dict)
    names, notes = [], {}
    for header in headers:
        protocol, design, versions = (
            header.protocol,
            recorded_design(header),
            known[header.protocol],
        )
        name = next((n for n, old in versions.items() if not differences(old, design)), None)
        if name is None and versions:
            name = next(n for v in count(2) if (n := f"{protocol}-v{v}").lower() not in taken)
            taken.add(name.lower())
            changes = "; ".join(differences(versions[protocol], design))
            notes[name] = f"The design of {protocol} changed ({changes})"
        names.append(name or protocol)
        versions.setdefault(names[-1], {}).update(design)
    return names, notes
