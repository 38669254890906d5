"""What a participant has won, where outcomes are worth money."""

from collections.abc import Iterable

from .conditions import read_conditions
from .log import Event
from .log_reader import Log


def balance(log: Log) -> float:
    """One run's winnings less its costs, hidden outcomes and unfinished blocks included."""
    blocks = {
        n: read_conditions(detail) for n, detail in log.rows("block_start", "block", "detail")
    }
    rows = (
        blocks[block].gain(Event(block, 0, event, outcome=outcome, note=note))
        for event in ("press", "outcome", "hidden") * any(c.worth for c in blocks.values())
        for block, outcome, note in log.rows(event, "block", "outcome", "note")
    )
    return round(sum(rows), 6)


def owed(balances: Iterable[float]) -> float:
    """What to pay for a visit's runs. A participant never owes anything."""
    return max(round(sum(balances), 6), 0.0)
