"""Find an objective's lowest point. Real animals give it several valleys, some of them narrow.

Learning depends on alpha, gamma and the trace alone, so a grid covers those. In each cell, the
other parameters are fitted roughly. Scouts then search a sample of the choices, from the grid's
valleys and best cells. The best of them go on with all choices.
"""

from collections.abc import Callable, Iterator
from itertools import product

import numpy as np
from scipy.ndimage import generate_binary_structure, minimum_filter

from .models import PARAMETERS, Parameters
from .objectives import Local, Objective

GRID = {
    "alpha": (1e-4, 1e-3, 5e-3, 0.02, 0.08, 0.3, 1.0),
    "gamma": (0.001, 0.5, 0.9, 0.99),
    "trace": (0.5, 3.0, 15.0, 60.0),
}
FINE_GRID = {  # the sequence model has one axis fewer, and a tenth of the steps
    "alpha": (1e-4, 3e-4, 1e-3, 3e-3, 0.01, 0.02, 0.04, 0.1, 0.2, 0.5, 1.0),
    "gamma": (0.001, 0.4, 0.7, 0.9, 0.99),
}
SLOWEST = Parameters(alpha=1e-4)  # a last resort, too slow to diverge
VALLEYS, CELLS = 5, 3  # how many of the best of each are starts
SAMPLE = 2000  # choices of each kind that the scouts use
HASTE = 30  # a rough search stops when a step promises under this many negligible falls
BEHIND = 0.01  # a scout whose nll is higher than the best by this share is given up
SCOUTING, PATIENCE = 12, 100  # steps for each start, and for those that then look best
Found = tuple[float, np.ndarray]  # a height, and the point that has it


def search(objective: Objective) -> np.ndarray:
    """The best point found. The values never diverge at it."""
    rough = objective.rough(SAMPLE)
    scouted = [descend(rough, point, SCOUTING, HASTE) for point in starts(rough, baseline(rough))]
    scouted.append(descend(rough, objective.space.point(SLOWEST), 0))
    if not objective.rugged:
        scouted = [end for end in scouted if end[0] <= (1 + BEHIND) * min(map(_height, scouted))]
    if len(points := _apart(scouted)[:3]) > 2:
        points = sorted(points, key=lambda point: descend(objective, point, 0)[0])[:2]
    return min((descend(objective, point, PATIENCE) for point in points), key=_height)[1]


def baseline(objective: Objective, start: np.ndarray | None = None) -> np.ndarray:
    """The best weights with no learning."""
    space = objective.space
    low, high = space.low[space.weights], space.high[space.weights]
    local, start = objective.without_learning, np.zeros(len(low)) if start is None else start
    return _newton(local, start, low, high, PATIENCE, objective.negligible, HASTE)[1]


def starts(objective: Objective, weights: np.ndarray) -> list[np.ndarray]:
    """Where to search from, best first, given the ``baseline`` weights."""
    axes = GRID if "trace" in objective.space.names else FINE_GRID
    cells = [Parameters(**dict(zip(axes, own, strict=True))) for own in product(*axes.values())]
    with np.errstate(all="ignore"):
        found = list((_fit_cells if objective.rugged else _step_cells)(objective, weights, cells))
    heights = np.array([height for height, _ in found])
    grid = heights.reshape([len(values) for values in axes.values()])
    valley = grid == minimum_filter(grid, footprint=generate_binary_structure(grid.ndim, 1))
    order = np.argsort(heights, kind="stable")
    valleys = order[(valley & np.isfinite(grid)).ravel()[order]]
    best = order[: CELLS * (3 if objective.rugged else 1)]
    return [found[i][1] for i in dict.fromkeys([*valleys[:VALLEYS], *best])]


def _step_cells(
    objective: Objective, weights: np.ndarray, cells: list[Parameters]
) -> Iterator[Found]:
    """The fall that one Newton step from no learning promises in each cell, and where it leads."""
    _, gradient, curvature = objective.without_learning(weights, cells)
    # The weights follow the two other axes, and so take up what they can explain themselves.
    follow = curvature[:, :2, 2:] @ np.linalg.pinv(curvature[0, 2:, 2:], hermitian=True)
    pull = (follow @ gradient[:, 2:, None])[..., 0] - gradient[:, :2]
    bend = curvature[:, :2, :2] - follow @ curvature[:, 2:, :2]

    costs = np.sinh(np.linspace(-1, 1, 101) * np.arcsinh(100)) / 100  # closest together near 0
    ways = np.array([np.ones_like(costs), costs])
    pull, bend = pull @ ways, np.maximum((bend @ ways * ways).sum(axis=1), 1e-100)
    betas = (pull / bend).clip(PARAMETERS["beta"].low, PARAMETERS["beta"].high)
    changes = np.nan_to_num(betas * (betas * bend / 2 - pull), nan=np.inf, posinf=np.inf)
    for i, best in enumerate(changes.argmin(axis=1)):
        beta, cost = betas[i, best], costs[best]
        p, moved = cells[i]._replace(beta=beta, cost=cost), beta * ways[:, best] @ follow[i]
        yield changes[i, best], objective.space.point(p, weights - moved)


def _fit_cells(
    objective: Objective, weights: np.ndarray, cells: list[Parameters]
) -> Iterator[Found]:
    """Each cell's best fit, to a few animals of a large group."""
    few, space = objective.rough(SAMPLE, 4), objective.space
    own = [space.names.index("cost"), *range(space.names.index("beta"), len(space.low))]
    for cell, local in zip(cells, few.holding(cells), strict=True):
        point = space.point(cell._replace(cost=0.0), weights)
        bounds = space.low[own], space.high[own]
        height, point[own] = _newton(local, point[own], *bounds, 30, few.negligible, 1)
        yield height, point


def descend(objective: Objective, point: np.ndarray, steps: int, haste: float = 1) -> Found:
    """Go downhill from ``point``, until a step promises under ``haste`` negligible falls."""
    low, high = objective.space.low, objective.space.high
    return _newton(objective.at, point, low, high, steps, objective.negligible, haste)


def _newton(
    local: Callable[[np.ndarray], Local],
    point: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    steps: int,
    negligible: Callable[[float], float],
    haste: float,
) -> Found:
    """Newton's method, within the bounds and a box that grows while steps keep their promise."""
    point, scale, radius = point.clip(low, high), ((high - low) / 6).clip(max=3), 1.0
    with np.errstate(all="ignore"):  # where values diverge, the search steps back
        here = local(point)
        for _ in range(steps if np.isfinite(here.height) else 0):
            reach = radius * scale
            step = _step(here, np.maximum(low - point, -reach), np.minimum(high - point, reach))
            promised = -step @ (here.gradient + here.curvature @ step / 2)
            if not promised > haste * negligible(here.height):
                break
            there = local(point + step)
            kept = (here.height - there.height) / promised
            length = np.abs(step / scale).max()
            radius = max(radius, 2 * length) if kept > 0.6 else radius if kept > 0.2 else length / 3
            if kept > 0:
                point, here = (point + step).clip(low, high), there
    return here.height, point


def _step(here: Local, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Head for the parabola's lowest point, and go on along each wall of the box that is met."""
    step, ridge = np.zeros(len(low)), 1e-10 * here.curvature.diagonal() + 1e-30
    curvature = here.curvature + np.diag(ridge)
    free = np.where(here.gradient > 0, low, -high) < -1e-12
    while free.any():
        way, slope = np.zeros(len(step)), here.gradient + curvature @ step
        way[free] = -np.linalg.solve(curvature[free][:, free], slope[free])
        room = np.where(way != 0, (np.where(way < 0, low, high) - step) / way, np.inf)
        step += min(room.min(), 1) * way
        if not room.min() < 1:
            break
        free[room.argmin()] = False
    return step


def _apart(found: list[Found]) -> list[np.ndarray]:
    """The points, best first, without those that lie by a better one."""
    kept: list[np.ndarray] = []
    for _, point in sorted(found, key=_height):
        if all(np.abs(point - other).max() > 0.1 for other in kept):
            kept.append(point)
    return kept


def _height(found: Found) -> float:
    return found[0]
