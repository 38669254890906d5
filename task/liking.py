"""Choose a participant's two snacks by how much they like each."""

from collections.abc import Mapping, Sequence
from itertools import combinations

from .log import Header


def closest_snacks(liking: Mapping[str, int]) -> tuple[str, str]:
    """The two snacks that were rated most alike. A tie goes to the better-liked pair."""
    return min(
        combinations(liking, 2),
        key=lambda pair: (
            abs(liking[pair[0]] - liking[pair[1]]),
            -liking[pair[0]] - liking[pair[1]],
        ),
    )


def doubt_about(liking: Mapping[str, float], snacks: Sequence[str], header: Header) -> str:
    """Why two snacks may not serve as equal rewards, if their ratings give a reason."""
    if not all(snack in liking for snack in snacks):
        return ""
    low, high = header.about["rating_scale"]
    least, most = sorted(liking[snack] for snack in snacks)
    rated = " and ".join(f"{snack} {liking[snack]:g}" for snack in snacks)
    if least < (low + high) / 2:
        return f"a chosen snack is disliked ({rated}, on {low} to {high})"
    if most - least >= (high - low) / 2:
        return f"the chosen snacks are liked unequally ({rated}, on {low} to {high})"
    return ""
