"""The global search over ``k`` and a rule's parameters.

A first grid spans the parameters' bounds at every distinct ``k``. Each local minimum that might
still dip below the best value is searched on a finer patch, for the values of ``k`` that share it,
and so on until none can gain ``TOLERANCE``. Nothing is random.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ..addresses import Address
from ..compiling import compiled, compiled_leaf
from .choices import Choices
from .policy import Weights
from .sweep import row_weights, sweep

TOLERANCE = 5e-4
FIRST_GRID = {1: 48, 2: 20, 3: 12}  # values on each axis, by the number of parameters
SIDES = (16, 8, 5)  # the same for a patch


class Patch(NamedTuple):
    """A regular grid to search. Its corners count along the first grid's values."""

    low: np.ndarray
    high: np.ndarray
    side: int
    ks: np.ndarray
    values: np.ndarray  # for each k, the nll at the minimum that this patch surrounds
    hopes: np.ndarray  # and how low it might dip
    start: Weights


@compiled
def search(
    rule: Address,
    size: int,
    choices: Choices,
    ks: np.ndarray,
    grid: np.ndarray,
    start: Weights,
    limits: tuple[Weights, Weights],
) -> tuple[float, int, np.ndarray, Weights]:
    """The lowest nll over ``ks``, the box that ``grid`` spans, and the weights within ``limits``.

    Returns the nll, k, the rule's parameters and the weights.
    """
    dimensions, side = grid.shape
    corner, unknown = np.full(dimensions, side - 1.0), np.full(len(ks), math.inf)
    patches, order = [Patch(0 * corner, corner, side, ks, unknown, -unknown, start)], [0.0]
    best, k, point, weights = math.inf, ks[:1], grid[:, 0].copy(), start
    while min(order) < math.inf:
        index = order.index(min(order))  # the lowest first; popping would corrupt numba's list
        patch, order[index] = _narrowed(patches[index], best), math.inf
        if not len(patch.ks):
            continue
        places, points, starts = _lay_out(patch, grid)
        nll, found = sweep(
            rule, size, choices, patch.ks, points, starts, limits, best, TOLERANCE / 5
        )
        i, p = divmod(int(nll.argmin()), len(points))
        if nll[i, p] < best:
            best, k, point, weights = (
                nll[i, p],
                patch.ks[i : i + 1],
                points[p].copy(),
                row_weights(found[i], p),
            )
        for finer in _finer_patches(patch, places, nll, found, best, side - 1.0):
            patches.append(finer)
            order.append(finer.values.min())

    points, starts = point.reshape(1, -1), np.array(weights).reshape(1, -1)
    nll, found = sweep(rule, size, choices, k, points, starts, limits, math.inf, 0.0)
    return nll[0, 0], k[0], point, row_weights(found[0], 0)


@compiled
def _narrowed(patch: Patch, best: float) -> Patch:
    """The patch for those values of k that might still beat ``best``."""
    low, high, side, ks, values, hopes, start = patch
    alive = hopes < best - TOLERANCE
    return Patch(low, high, side, ks[alive], values[alive], hopes[alive], start)


@compiled
def _lay_out(patch: Patch, grid: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each of a patch's points: its place on the first grid, its parameters, and its start."""
    dimensions, side = len(grid), patch.side
    shape = (side**dimensions, dimensions)
    places, points = np.empty(shape), np.empty(shape)  # unpacking would compile sweep twice
    starts = np.empty((len(points), 3))
    for p in range(len(points)):
        for d in range(dimensions):
            share = p // side**d % side / (side - 1)
            places[p, d] = place = patch.low[d] * (1 - share) + patch.high[d] * share
            i = min(int(place), grid.shape[1] - 2)
            between = grid[d, i] * (i + 1 - place) + grid[d, i + 1] * (place - i)
            points[p, d] = min(max(between, grid[d, 0]), grid[d, -1])
        starts[p, 0], starts[p, 1], starts[p, 2] = patch.start
    return places, points, starts


@compiled
def _finer_patches(
    patch: Patch, places: np.ndarray, nll: np.ndarray, found: np.ndarray, best: float, last: float
) -> list[Patch]:
    """A patch around each local minimum that might beat ``best``."""
    finer, side, dimensions = [], patch.side, places.shape[1]
    spacing, hopes = (patch.high - patch.low) / (side - 1), np.empty(len(patch.ks))
    # A valley that crosses the grid shows a false minimum in each row, at every scale. So with
    # several parameters, each k goes on from a finer patch's lowest point alone.
    single = dimensions > 1 and patch.values[0] < math.inf
    lowest_points = [row.argmin() for row in nll]
    for p, place in enumerate(places):
        outward = False  # on an edge that is no bound, so the minimum may lie beyond the patch
        for d in range(dimensions):
            outward |= p // side**d % side in (0, side - 1) and 0 < place[d] < last
        for i in range(len(hopes)):
            dip = -1.0 if single and p != lowest_points[i] else _dip(nll[i], p, side, dimensions)
            if outward and dip >= 0 and nll[i, p] < patch.values[i] - TOLERANCE:
                hopes[i] = min(patch.hopes[i], nll[i, p] - dip)
            else:
                hopes[i] = nll[i, p] - dip if dip > TOLERANCE and not outward else math.inf
        lowest = hopes.argmin()
        if hopes[lowest] < best - TOLERANCE and spacing.max() > 1e-6:
            radius = spacing * ((side - 1) / 2 if outward else 1.0)
            low, high = np.maximum(place - radius, 0.0), np.minimum(place + radius, last)
            start = row_weights(found[lowest], p)
            around = Patch(
                low, high, SIDES[dimensions - 1], patch.ks, nll[:, p].copy(), hopes, start
            )
            finer.append(_narrowed(around, best))
    return finer


@compiled_leaf
def _dip(nll: np.ndarray, p: int, side: int, dimensions: int) -> float:
    """How far the nll might dip below its value at ``p``, or -1 if that is no local minimum.

    Between grid points, a parabola dips by at most an eighth of its second difference, and a sharp
    V by half. This allows for the V.
    """
    dip, stride = 0.0, 1
    for _ in range(dimensions):
        at = p // stride % side
        if (at > 0 and nll[p - stride] <= nll[p]) or (at < side - 1 and nll[p + stride] < nll[p]):
            return -1.0
        middle = p + stride if at == 0 else p - stride if at == side - 1 else p
        dip += max(0.0, nll[middle - stride] - 2 * nll[middle] + nll[middle + stride]) / 2
        stride *= side
    return dip


def evolve(
    rule: Address,
    size: int,
    choices: Choices,
    ks: np.ndarray,
    grid: np.ndarray,
    start: Weights,
    limits: tuple[Weights, Weights],
) -> tuple[float, int, np.ndarray, Weights]:
    """``search`` for a rule with too many parameters for a grid: differential evolution."""
    from scipy.optimize import differential_evolution

    def tried(places: np.ndarray, tolerance: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        axis = np.linspace(0, 1, grid.shape[1])
        points = np.column_stack([np.interp(p, axis, g) for p, g in zip(places, grid, strict=True)])
        starts = np.tile(start, (len(points), 1))
        return points, *sweep(rule, size, choices, ks, points, starts, limits, math.nan, tolerance)

    def lowest(places: np.ndarray, /) -> Any:
        return np.minimum(tried(places, TOLERANCE)[1].min(axis=0), 1e12)

    options: dict[str, Any] = {"seed": 0, "tol": 0, "atol": 0.01, "maxiter": 200, "polish": False}
    options |= {"bounds": [(0, 1)] * len(grid), "vectorized": True, "updating": "deferred"}
    best = differential_evolution(lowest, **options)
    points, nll, weights = tried(best.x[:, None], 0.0)
    return nll.min(), ks[nll.argmin()], points[0], row_weights(weights[nll.argmin()], 0)
