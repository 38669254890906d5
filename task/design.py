"""Tell whether two runs under one protocol's name had the same design."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import count
from typing import Any

from .log import Header

Design = Mapping[str, Any]


def recorded_design(header: Header) -> Design:
    """As much of a run's design as its log states."""
    scale = dict(
        zip(("rating_min", "rating_max"), header.about.get("rating_scale", ()), strict=False)
    )
    return {**scale, **header.about.get("design", {}), "imported": header.origin == "import"}


def differences(old: Design, new: Design) -> list[str]:
    """What changed, in words. A setting that either leaves unsaid is taken to be the same."""
    changes = [
        f"{name} is {new[name]}, not {old[name]}"
        for name in new
        if name in old and name != "blocks" and old[name] != new[name]
    ]
    before, after = old.get("blocks"), new.get("blocks")
    if before and after and len(before) != len(after):
        changes.append(f"there are {len(after)} blocks, not {len(before)}")
    elif before and after and before != after:
        changes += [
            f"block {number}'s {name} is {row.get(name)}, not {earlier.get(name)}"
            for number, (earlier, row) in enumerate(zip(before, after, strict=True), 1)
            for name in row | earlier
            if (row.get(name) or None) != (earlier.get(name) or None)
        ][:1]
    return changes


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
