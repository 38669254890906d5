"""Numbers and lists, as pages and commands print them."""

from collections.abc import Iterable

import numpy as np
import pandas as pd


def number(value: float) -> str:
    """A number as a page prints it: three significant digits, but no fewer than its whole part."""
    if pd.isna(value):
        return "–"
    if isinstance(value, int | np.integer) or value == 0:
        text = f"{abs(int(value)):,}"
    elif abs(value) >= 99.95:
        text = f"{abs(value):,.1f}"
    else:
        text = f"{abs(value):#.3g}"
    return f"−{text}" if value < 0 else text


def p_value(p: float) -> str:
    """A p value as a page prints it."""
    return "–" if pd.isna(p) else "< 0.001" if p < 0.001 else f"{p:.3f}"


def counted(count: int, noun: str) -> str:
    """``1 participant``, ``2 participants``."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(words: Iterable[str]) -> str:
    """``a, b and c``."""
    *first, last = words
    return f"{', '.join(first)} and {last}" if first else last


def p_text(p: float) -> str:
    """``p = 0.012`` or ``p < 0.001``."""
    return f"p {p_value(p)}" if p < 0.001 else f"p = {p_value(p)}"
