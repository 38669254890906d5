"""The comparison that a design declares, between the labels of its conditions."""

import re
from typing import NamedTuple

from .block_table import LABEL

FREE_LABELS = ("contingent", "degraded", "baseline")  # of an action, by what falls free
CUE_LABELS = ("same", "different", "neutral", "no_cue")  # of an action, by the cue that shows


class Contrast(NamedTuple):
    """What has any of the ``first`` labels, less what has any of the ``second``."""

    first: tuple[str, ...] = ("contingent",)
    second: tuple[str, ...] = ("degraded",)

    @classmethod
    def parse(cls, text: str) -> "Contrast":
        """Read ``a, b vs c``. With no text, it is the paper's."""
        if not text.strip():
            return cls()
        sides = [
            tuple("_".join(label.split()) for label in side.split(","))
            for side in re.split(r"\s+(?:vs\.?|versus)\s+", text.strip().lower())
        ]
        labels = [label for side in sides for label in side]
        if len(sides) != 2 or not all(re.fullmatch(LABEL, label) for label in labels):
            raise ValueError("it must name labels, like short vs long, or a, b vs c")
        if len(set(labels)) < len(labels):
            raise ValueError("it must name each label once")
        return cls(*sides)

    @property
    def names(self) -> tuple[str, str]:
        """What to call each side."""
        return "+".join(self.first), "+".join(self.second)

    def __str__(self) -> str:
        return f"{', '.join(self.first)} vs {', '.join(self.second)}"
