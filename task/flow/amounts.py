"""Sums of money, as participants and operators read them."""

import math
from decimal import Decimal
from typing import NamedTuple

from ..money import owed
from ..protocol import Protocol
from .texts import Texts, fill

PAYABLE_PLACES = 2


class Currency(NamedTuple):
    """How to write a sum. A log's header holds it, so that ``status`` needs no text file."""

    pattern: str
    mark: str
    places: int

    @classmethod
    def of(cls, protocol: Protocol, texts: Texts) -> "Currency | None":
        """With the decimal places that show every gain and cost. ``None`` if there is no money."""
        if not protocol.settings.worth:
            return None
        sums = (*protocol.settings.worth.values(), *(row.cost for row in protocol.blocks))
        places = max(-int(Decimal(f"{s:.6f}").normalize().as_tuple().exponent) for s in sums)
        places = max(places, PAYABLE_PLACES) if places > 0 else 0
        return cls(texts.money, texts.money_decimal_mark, places)

    def write(self, amount: float) -> str:
        """``$1.25``."""
        digits = f"{abs(amount):.{self.places}f}".replace(".", self.mark)
        sign = "\N{MINUS SIGN}" * (round(amount, self.places) < 0)
        return sign + fill(self.pattern, amount=digits)

    def payable(self, balance: float) -> str:
        """What is owed for a visit: never below nothing, and rounded up to what can be paid."""
        coins = self._replace(places=min(self.places, PAYABLE_PLACES))
        unit = 10**coins.places
        return coins.write(math.ceil(round(owed([balance]) * unit, 4)) / unit)
