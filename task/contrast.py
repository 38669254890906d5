"""The comparison that a design declares, between the labels of its conditions."""

import re
from collections.abc import Iterable
from typing import Annotated, NamedTuple

from pydantic import AfterValidator

from .conditions import tidy_label

FREE_LABELS = ("contingent", "degraded", "baseline")  # of an action, by what falls free
RANKS = ("better", "worse")  # of an action, by its chance of earning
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
            tuple(map(tidy_label, side.split(",")))
            for side in re.split(r"\s+(?:vs\.?|versus)\s+", text.strip().lower())
        ]
        labels = [label for side in sides for label in side]
        if len(sides) != 2 or not all(labels):
            raise ValueError("it must name labels, like short vs long, or a, b vs c")
        if len(set(labels)) < len(labels):
            raise ValueError("it must name each label once")
        return cls(*sides)

    @property
    def names(self) -> tuple[str, str]:
        """What to call each side."""
        return "+".join(self.first), "+".join(self.second)

    def side(self, label: str | None) -> str:
        """The name of the side that has this label, if either has."""
        return "+".join(next((side for side in self if label in side), ()))

    def lacks(self, labels: Iterable[str]) -> str:
        """What is wrong with it among blocks that have these labels, if anything."""
        known = set(labels)
        for label in (label for side in self for label in side if label not in known):
            listed = ", ".join(sorted(known))
            return f"no block with an action has the label {label}; the labels are {listed}"
        return ""

    def __str__(self) -> str:
        return f"{', '.join(self.first)} vs {', '.join(self.second)}"


Declared = Annotated[str, AfterValidator(lambda text: text and str(Contrast.parse(text)))]
