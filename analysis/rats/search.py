"""Find an objective's lowest point. Real animals give it several valleys, some of them narrow.

Learning depends on alpha, gamma and the trace alone, so a grid covers those. In each cell, the
other parameters are fitted to a sample of the steps. Searches on all the steps then start from
the grid's valleys and its best cells.
"""

from itertools import product

import numpy as np
from scipy.ndimage import minimum_filter
from scipy.optimize import least_squares

from .models import Parameters
from .objectives import Objective

GRID = {
    "alpha": (1e-4, 1e-3, 5e-3, 0.02, 0.08, 0.3, 1.0),
    "gamma": (0.001, 0.5, 0.9, 0.99),
    "trace": (0.5, 3.0, 15.0, 60.0),
}
FINE_GRID = {  # the sequence model has one axis fewer, and a tenth of the steps
    "alpha": (1e-4, 3e-4, 1e-3, 3e-3, 0.01, 0.02, 0.04, 0.1, 0.2, 0.5, 1.0),
    "gamma": (0.001, 0.4, 0.7, 0.9, 0.99),
}
STARTS = 5
SCOUTING, PATIENCE = 8, 100  # steps for each start, and for those that then look best


def search(objective: Objective) -> Parameters:
    """The best parameters found. The values never diverge at them."""
    space = objective.space
    scouted = [descend(objective, space.point(p), SCOUTING) for p in _starts(objective)]
    scouted.sort(key=lambda found: found[0])
    finished = [descend(objective, point, PATIENCE) for _, point in scouted[:2]]
    return space.parameters(min(finished, key=lambda found: found[0])[1])


def descend(
    objective: Objective, point: np.ndarray, steps: int, tolerance: float = 0
) -> tuple[float, np.ndarray]:
    """Go downhill from ``point``. Returns half the sum of squares, and where it is reached."""
    low, high = objective.space.low, objective.space.high
    point = point.clip(low + 1e-6, high - 1e-6)
    with np.errstate(all="ignore"):  # where values diverge, the search steps back
        if not np.isfinite(objective.residuals(point)).all():
            return np.inf, point
        found = least_squares(
            objective.residuals,
            point,
            objective.jacobian,
            (low, high),
            ftol=max(tolerance, objective.tolerance),
            max_nfev=steps,
        )
    return found.cost, found.x


def _starts(objective: Objective) -> list[Parameters]:
    axes = GRID if "trace" in objective.space.names else FINE_GRID
    cells, heights = [], []
    for values in product(*axes.values()):
        p = Parameters(cost=0.0, **dict(zip(axes, values, strict=True)))
        with np.errstate(all="ignore"):
            rough = objective.rough(p)
        height, point = descend(rough, rough.space.point(p), 30, 1e-4)
        cells.append(rough.space.parameters(point))
        heights.append(height)
    grid = np.reshape(heights, [len(values) for values in axes.values()])
    valley = (grid == minimum_filter(grid, footprint=_cross(grid.ndim))).ravel()
    order = np.argsort(heights, kind="stable")
    return [cells[i] for i in dict.fromkeys([*order[valley[order]][:STARTS], *order[:3]])]


def _cross(dimensions: int) -> np.ndarray:
    return np.abs(np.indices([3] * dimensions) - 1).sum(axis=0) <= 1
