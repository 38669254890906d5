"""The likelihood at many values of ``k`` and of a rule's parameters.

From one distinct ``k`` to the next, usually one outcome moves. Only its block is run again, and
only from the stretch that holds it.
"""

import numpy as np

from ..addresses import Address
from ..compiling import compiled, compiled_leaf
from ..lanes import LANES
from .choices import Choices
from .learner import learn, new_states
from .policy import TERMS, Weights, remeasure, settle
from .steps import OPERATION, READ_ONE, READ_TWO, new_program, write_block


@compiled
def sweep(
    rule: Address,
    size: int,
    choices: Choices,
    ks: np.ndarray,
    points: np.ndarray,
    starts: np.ndarray,
    limits: tuple[Weights, Weights],
    best: float,
    tolerance: float,
) -> tuple[np.ndarray, np.ndarray]:
    """The nll at each of the rising ``ks`` and each point, with the policy's weights optimised.

    Parameters
    ----------
    size
        The length of the rule's state.
    points, starts
        A row for each point: the rule's parameters, and the weights to start from.
    limits
        The weights' lowest and highest values.
    best, tolerance
        An nll near the lowest yet seen is found within ``tolerance``. One far above it is rough.
        With an infinite tolerance, the weights stay as they start.

    Returns
    -------
    The nll (ks × points), and weights near those that give it (ks × points × 3).
    """
    chosen, previous, changes = choices.chosen, choices.previous, choices.changes
    blocks, bounds = len(choices.bins), choices.bounds
    edges, firsts = choices.stretches, choices.firsts
    longest = bounds[1:] - bounds[:-1]
    program, cursor = new_program(
        choices.bins[:, 0].max(), longest[:, 0].max(), longest[:, 1].max()
    )
    parameters, states = np.zeros(points.shape[1] * LANES), new_states(size)
    preferences, terms = np.zeros((LANES, len(chosen) + 8)), np.empty((LANES, len(edges), TERMS))
    stale, kept = np.empty(len(edges), np.bool_), np.empty((len(edges), states.size))
    live, used = states.ravel(), states.size if choices.actions == 1 else states.shape[1]
    nll, weights = np.empty((len(ks), len(points))), np.empty((len(ks), len(points), 3))

    for first in range(0, len(points), LANES):
        lanes = min(LANES, len(points) - first)
        running = LANES if lanes > 1 else 1  # a full vector is quicker than most of one
        for entry in range(len(parameters)):  # spare lanes repeat the last point
            parameters[entry] = points[first + min(entry % LANES, lanes - 1), entry // LANES]
        stale[:], terms[:], change = True, np.nan, 0
        for index, k in enumerate(ks):
            while change < len(changes) and changes[change, 0] <= k:
                stale[changes[change, 1]], change = True, change + 1
            held = weights[index - 1] if index else starts
            for block in range(blocks):
                stretch, last = firsts[block], firsts[block + 1] - 1
                while stretch <= last and not stale[stretch]:
                    stretch += 1
                if stretch > last:
                    continue
                (p, o, choice), (p_end, o_end, _) = bounds[block], bounds[block + 1]
                events = choices.presses[p:p_end], choices.outcomes[o:o_end]
                bins, width = choices.bins[block]
                rows = write_block(program, cursor, *events, bins, width, k, choices.actions)
                row = 0
                if stretch > firsts[block]:
                    row = _read_row(program, 0, edges[stretch] - choice)
                    _copy(kept[stretch], live, used)
                for now in range(stretch, last + 1):
                    end = (
                        rows
                        if now == last
                        else _read_row(program, row, edges[now + 1] - edges[now])
                    )
                    learn(
                        rule, program[row:end], parameters, states, preferences, edges[now], running
                    )
                    if now < last:
                        _copy(live, kept[now + 1], used)
                    stale[now], row = False, end
                    for lane in range(lanes if index else 0):
                        w = row_weights(held, first + lane)
                        remeasure(preferences[lane], chosen, previous, edges, w, terms[lane], now)
            for lane in range(lanes):
                point = first + lane
                w = row_weights(held, point)
                box = limits if tolerance < np.inf else (w, w)
                nll[index, point], w = settle(
                    preferences[lane], chosen, previous, edges, w, terms[lane], box, best, tolerance
                )
                weights[index, point, 0], weights[index, point, 1], weights[index, point, 2] = w
                best = min(best, nll[index, point])
    return nll, weights


@compiled_leaf
def row_weights(table: np.ndarray, row: int) -> Weights:
    """One row of a table of weights."""
    return table[row, 0], table[row, 1], table[row, 2]


@compiled_leaf
def _read_row(program: np.ndarray, row: int, skipped: int) -> int:
    """The row of the first choice that follows ``skipped`` others, counted from ``row``."""
    while True:
        skipped -= READ_TWO <= program[row, OPERATION] <= READ_ONE
        if skipped < 0:
            return row
        row += 1


@compiled_leaf
def _copy(source: np.ndarray, target: np.ndarray, count: int) -> None:
    for entry in range(np.uint64(count)):
        target[entry] = source[entry]
