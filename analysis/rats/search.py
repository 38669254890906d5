"""Find an objective's lowest point. Real animals give it several valleys, some of them narrow.

Learning depends on alpha, gamma and the trace alone, so a grid covers those. In each cell, one
Newton step from no learning estimates the other parameters, and how much they gain. Searches on a
sample of the choices start from the grid's valleys and best cells. The best go on with all choices.
"""

from collections.abc import Callable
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
VALLEYS, CELLS = 5, 3  # how many of the best of each are starts
SHARPER = 10
SCOUTING, PATIENCE = 12, 100  # steps for each start, and for those that then look best
Found = tuple[float, np.ndarray]  # a height, and the point that has it


def search(objective: Objective) -> np.ndarray:
    """The best point found. The values never diverge at it."""
    rough = objective.rough()
    scouted = [descend(rough, point, SCOUTING, 30) for point in starts(rough, baseline(rough))]
    ends = sorted((descend(objective, point, 0) for point in _apart(scouted)[:3]), key=_height)
    return min((descend(objective, point, PATIENCE) for _, point in ends[:2]), key=_height)[1]


def baseline(objective: Objective, start: np.ndarray | None = None) -> np.ndarray:
    """The best weights with no learning."""
    low, high = (
        bound[objective.space.weights] for bound in (objective.space.low, objective.space.high)
    )
    local, start = objective.without_learning, np.zeros(len(low)) if start is None else start
    return _newton(local, start, low, high, PATIENCE, lambda h: 100 * objective.negligible(h), 2)[1]


def starts(objective: Objective, weights: np.ndarray) -> list[np.ndarray]:
    """Where to search from, best first, given the ``baseline`` weights."""
    axes = GRID if "trace" in objective.space.names else FINE_GRID
    cells = [Parameters(**dict(zip(axes, own, strict=True))) for own in product(*axes.values())]
    with np.errstate(all="ignore"):
        _, gradient, curvature = objective.without_learning(weights, cells)
    sound = np.isfinite(curvature).all(axis=(1, 2))
    gradient[~sound, :2] = curvature[~sound, :2] = curvature[~sound, :, :2] = 0
    # The weights follow the two other axes, and so take up what they can explain themselves.
    follow = curvature[:, :2, 2:] @ np.linalg.pinv(curvature[0, 2:, 2:], hermitian=True)
    pull = (follow @ gradient[:, 2:, None])[..., 0] - gradient[:, :2]
    bend = curvature[:, :2, :2] - follow @ curvature[:, 2:, :2]

    costs = np.sinh(np.linspace(-1, 1, 101) * np.arcsinh(100)) / 100  # closest together near 0
    ways = np.array([np.ones_like(costs), costs])
    pull, bend = pull @ ways, np.maximum((bend @ ways * ways).sum(axis=1), 1e-100)
    betas = (pull / bend).clip(PARAMETERS["beta"].low, PARAMETERS["beta"].high)
    changes = betas * (betas * bend / 2 - pull)
    heights, best = np.where(sound, changes.min(axis=1), np.inf), changes.argmin(axis=1)

    grid = heights.reshape([len(values) for values in axes.values()])
    valley = grid == minimum_filter(grid, footprint=generate_binary_structure(grid.ndim, 1))
    order = np.argsort(heights, kind="stable")
    picked = dict.fromkeys([*order[(valley.ravel() & sound)[order]][:VALLEYS], *order[:CELLS]], 1)
    others = {}
    if objective.rugged:  # one step cannot see the valleys of far-sighted, sharp choosers
        farthest = [i for i in order[::-1] if sound[i] and cells[i].gamma == axes["gamma"][-1]]
        others = dict.fromkeys({cells[i].alpha: i for i in farthest}.values(), SHARPER)
    points = []
    for i, times in [*picked.items(), *others.items()]:
        beta, cost = min(times * betas[i, best[i]], PARAMETERS["beta"].high), costs[best[i]]
        p, moved = cells[i]._replace(beta=beta, cost=cost), beta * ways[:, best[i]] @ follow[i]
        points.append(objective.space.point(p, weights - moved))
    return points


def descend(objective: Objective, point: np.ndarray, steps: int, haste: float = 1) -> Found:
    """Go downhill from ``point``, until a step promises under ``haste`` negligible falls."""
    low, high = objective.space.low, objective.space.high
    return _newton(objective.at, point, low, high, steps, lambda h: haste * objective.negligible(h))


def _newton(
    local: Callable[[np.ndarray], Local],
    point: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    steps: int,
    negligible: Callable[[float], float],
    radius: float = 1.0,
) -> Found:
    """Newton's method, within the bounds and a box that grows while steps keep their promise."""
    point, scale = point.clip(low, high), ((high - low) / 6).clip(max=3)
    with np.errstate(all="ignore"):  # where values diverge, the search steps back
        here = local(point)
        for _ in range(steps if np.isfinite(here.height) else 0):
            reach = radius * scale
            step = _step(here, np.maximum(low - point, -reach), np.minimum(high - point, reach))
            promised = -step @ (here.gradient + here.curvature @ step / 2)
            if not promised > negligible(here.height):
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
