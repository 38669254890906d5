"""From a protocol to one participant's blocks: sides, snacks and order."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

from .block_table import LETTERS, BlockRow
from .conditions import ACTIONS, Conditions, Cue
from .protocol import Protocol


@dataclass(frozen=True)
class Cell:
    """One participant's place in the counterbalancing."""

    swapped: bool = False  # the second of the snacks is the left action's
    first_degraded: str = "left"  # action A
    order: int = 1


def cells(protocol: Protocol) -> list[Cell]:
    """Every cell of the design."""
    settings = protocol.settings
    orders, swaps = range(1, protocol.order_count + 1), (False, True)[: settings.outcomes]
    return [Cell(s, d, o) for o, d, s in product(orders, ACTIONS[: settings.actions], swaps)]


def roles(protocol: Protocol, cell: Cell, snacks: Sequence[str]) -> dict[str, str]:
    """The snack that each letter stands for."""
    turned = cell.swapped != (cell.first_degraded == "right" and protocol.settings.actions == 2)
    return dict(zip(LETTERS, [*snacks[:2][:: -1 if turned else 1], *snacks[2:]], strict=False))


def play_order(protocol: Protocol, cell: Cell, seed: int) -> list[list[range]]:
    """For each phase, its rounds in the order played, as ranges of rows in the table."""
    phases = []
    for number, phase in enumerate(protocol.phases, 1):
        rounds, order = protocol.rounds_of(phase), phase.order or protocol.settings.order
        if order == "shuffled":
            random.Random(f"{seed} order {number}").shuffle(rounds)
        elif order == "balanced":
            rounds = [rounds[place] for place in _williams(len(rounds), cell.order - 1)]
        phases.append(rounds)
    return phases


def plan_blocks(
    protocol: Protocol, cell: Cell, snacks: Sequence[str], seed: int = 0
) -> list[Conditions]:
    """The conditions that a participant in ``cell`` meets, in order. The seed shuffles."""
    rows = [
        (protocol.blocks[row], row == rows[-1])
        for rounds in play_order(protocol, cell, seed)
        for rows in rounds
        for row in rows
    ]
    names, levels = roles(protocol, cell, snacks), protocol.orders
    p_free = levels[(cell.order - 1) % len(levels)]
    return [
        _conditions(
            protocol,
            row.model_copy(update={"p_free": p_free[row.p_free]}) if row.p_free in p_free else row,
            cell,
            names,
            ends_round,
            random.Random(f"{seed} cues {number}") if row.cues else None,
        )
        for number, (row, ends_round) in enumerate(rows, 1)
    ]


def _williams(count: int, row: int) -> list[int]:
    """A row of the Latin square in which each item follows every other equally often."""
    first = [(place + 1) // 2 if place % 2 else -(place // 2) for place in range(count)]
    mirrored = count % 2 and row // count % 2
    return [(item + row) % count for item in first][:: -1 if mirrored else 1]


def _conditions(
    protocol: Protocol,
    row: BlockRow,
    cell: Cell,
    names: dict[str, str],
    ends_round: bool,
    chance: random.Random | None,
) -> Conditions:
    settings = protocol.settings
    letters = "ba" if cell.first_degraded == "right" and settings.actions == 2 else "ab"
    offered = row.offers(settings.actions)
    actions = {side: own for side, own in zip(ACTIONS, letters, strict=True) if own in offered}

    def each(column: str) -> dict[str, Any]:
        return {a: v for a, own in actions.items() if (v := row.own(column, own)) is not None}

    chances, free = each("p_earn"), {names[o]: p for o, p in row.free.items() if o in names}
    equal = len(chances) == len(actions) and len(set(chances.values())) == 1
    return Conditions(
        duration=row.duration,
        bin=settings.bin,
        earns={
            a: names.get(row.own("earns", own) or own, names["a"]) for a, own in actions.items()
        },
        p_earn=max(chances.values()) if equal else None,
        p_free=round(sum(free.values(), 0.0), 12),
        free_snack=next(iter(free)) if len(free) == 1 else "",
        signalled=row.signalled,
        p_earn_by_action={} if equal else chances,
        p_free_by_outcome=free if len(free) > 1 else {},
        schedules=each("schedule"),
        delay=row.delay,
        lock=settings.lock if row.lock is None else row.lock,
        cues=tuple(_cues(row, names, chance)) if chance else (),
        p_cued=row.p_cued or 0.0,
        hidden=row.hidden,
        cost=row.cost,
        worth={snack: settings.worth[snack] for snack in names.values() if snack in settings.worth},
        devalued=tuple(names[letter] for letter in row.devalued),
        ratings=ends_round and protocol.is_rated(row),
        seamless=row.seamless,
        carry=row.carry or row.seamless,
        label=row.label or "",
        label_by_action={a: label for a, label in each("label").items() if label != row.label},
    )


def _cues(row: BlockRow, names: dict[str, str], chance: random.Random) -> Iterator[Cue]:
    """Each cue follows a gap. They are shuffled in sets that hold each kind once."""
    kinds, period = list(row.cues), row.cue_gap + row.cue_seconds
    for showing in range(row.showings):
        if showing % len(kinds) == 0:
            chance.shuffle(kinds)
        colours, letter = kinds[showing % len(kinds)]
        onset = round(showing * period + row.cue_gap, 6)
        yield Cue(onset, row.cue_seconds, colours, names.get(letter, ""))
