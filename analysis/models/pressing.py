"""When a simulated participant presses, for models that leave it open."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...task.log import microseconds
from ..data.recordings import Block


@dataclass(frozen=True)
class Pressing:
    """When a simulated participant presses.

    After an idle bin, pressing starts with probability ``start``; after a pressed bin, it stops
    with probability ``stop``. Such a bin holds one press, and on average ``extra`` more, at random
    moments. With one action the model itself decides whether to press, and only ``extra`` counts.
    """

    start: float
    stop: float
    extra: float

    @classmethod
    def like(cls, blocks: Sequence[Block]) -> "Pressing":
        """The pressing seen in some blocks."""
        counts = [
            np.bincount(
                b.press_times // microseconds(b.conditions.bin), minlength=b.conditions.bins
            )
            for b in blocks
        ]
        now = np.concatenate(counts)
        before = np.concatenate([np.append(0, block[:-1]) for block in counts])

        def mean(values: np.ndarray) -> float:
            return float(values.mean()) if len(values) else 0.0

        return cls(mean(now[before == 0] > 0), mean(now[before > 0] == 0), mean(now[now > 0] - 1))
