"""Choose a participant's snacks by how much they like each."""

from collections.abc import Mapping, Sequence
from itertools import combinations

from .log import Header


def closest_snacks(liking: Mapping[str, int], count: int = 2) -> tuple[str, ...]:
    """The snacks that were rated most alike. A tie goes to the better-liked ones."""

    def spread(snacks: tuple[str, ...]) -> tuple[int, int]:
        ratings = [liking[snack] for snack in snacks]
        return max(ratings) - min(ratings), -sum(ratings)

    return min(combinations(liking, count), key=spread)


def doubt_about(liking: Mapping[str, float], snacks: Sequence[str], header: Header) -> str:
    """Why some snacks may not serve as equal rewards, if their ratings give a reason."""
    if not all(snack in liking for snack in snacks):
        return ""
    low, high = header.about["rating_scale"]
    least, most = (end(liking[snack] for snack in snacks) for end in (min, max))
    rated = " and ".join(f"{snack} {liking[snack]:g}" for snack in snacks)
    if least < (low + high) / 2:
        return f"a chosen snack is disliked ({rated}, on {low} to {high})"
    if most - least >= (high - low) / 2:
        return f"the chosen snacks are liked unequally ({rated}, on {low} to {high})"
    return ""
