"""The choice rule, and Newton's method for its weights.

P(left), or with one action P(press), is logistic(tau * preference + rho * previous + bias).
The negative log likelihood is convex in the three weights.
"""

import math

import numpy as np

from ..compiling import compiled, compiled_leaf, compiler

# The terms of some choices: their nll, its gradient (1 to 3) and Hessian (4 to 9), and the sum of
# their preferences to the 8th power. That bounds the largest, and unlike a maximum it vectorises.
NLL, GRADIENT, POWERS, TERMS = 0, 1, 10, 11
Weights = tuple[float, float, float]
_vectorised = compiler(_nrt=False, fastmath=True)


@_vectorised
def drive(weights: Weights, preference: float, previous: float) -> float:
    """The log odds of choosing left or, with one action, of pressing."""
    tau, rho, bias = weights
    return tau * preference + rho * previous + bias


@_vectorised
def _decay(x: float) -> float:
    """exp(-x) for x from 0, within 1e-13. A call to ``exp`` would stop vectorisation."""
    y = min(x, 40.0) * (-1 / 64)
    y = 1 + y * (
        1 + y * (1 / 2 + y * (1 / 6 + y * (1 / 24 + y * (1 / 120 + y * (1 / 720 + y / 5040)))))
    )
    for _ in range(6):
        y *= y
    return y


@_vectorised
def measure(
    preferences: np.ndarray,
    chosen: np.ndarray,
    previous: np.ndarray,
    weights: Weights,
    terms: np.ndarray,
) -> None:
    """Fill ``terms`` for these choices."""
    nll = g0 = g1 = g2 = h00 = h01 = h02 = h11 = h12 = h22 = powers = 0.0
    for first in range(0, len(chosen), 512):  # one log for each 512 factors, which cannot overflow
        product = 1.0
        for i in range(np.uint64(first), np.uint64(min(first + 512, len(chosen)))):
            x, r, sign = preferences[i], previous[i], chosen[i]
            z = sign * drive(weights, x, r)
            small = _decay(abs(z)) * abs(sign)
            likelier = 1 / (1 + small)
            product *= 1 + small
            nll += max(-z, 0.0)
            miss = sign * (likelier if z < 0 else small * likelier)
            spread = small * likelier * likelier
            g0, g1, g2 = g0 - miss * x, g1 - miss * r, g2 - miss
            h02, h12, h22 = h02 + spread * x, h12 + spread * r, h22 + spread
            h00, h01, h11 = h00 + spread * x * x, h01 + spread * x * r, h11 + spread * r * r
            powers += ((x * x) ** 2) ** 2
        nll += math.log(product)
    for index, term in enumerate((nll, g0, g1, g2, h00, h01, h02, h11, h12, h22, powers)):
        terms[index] = term


@compiled_leaf
def _solve(terms: np.ndarray, held: tuple[bool, bool, bool], at: Weights) -> Weights:
    """The step to the quadratic's lowest point, with its ``held`` entries as in ``at``."""
    h00, h01, h02, h11, h12, h22 = terms[4], terms[5], terms[6], terms[7], terms[8], terms[9]
    h00, h11, h22 = _ridge(h00), _ridge(h11), _ridge(h22)
    a0, a1, a2 = at[0] * held[0], at[1] * held[1], at[2] * held[2]
    b0 = -terms[1] - h01 * a1 - h02 * a2
    b1 = -terms[2] - h01 * a0 - h12 * a2
    b2 = -terms[3] - h02 * a0 - h12 * a1
    if held[0]:
        h00, h01, h02, b0 = 1.0, 0.0, 0.0, a0
    if held[1]:
        h11, h01, h12, b1 = 1.0, 0.0, 0.0, a1
    if held[2]:
        h22, h02, h12, b2 = 1.0, 0.0, 0.0, a2
    f1, f2 = h01 / h00, h02 / h00  # Gaussian elimination
    h11, h12, h22 = h11 - f1 * h01, h12 - f1 * h02, h22 - f2 * h02
    b1, b2, f3 = b1 - f1 * b0, b2 - f2 * b0, h12 / h11
    s2 = (b2 - f3 * b1) / (h22 - f3 * h12)
    s1 = (b1 - h12 * s2) / h11
    return (b0 - h01 * s1 - h02 * s2) / h00, s1, s2


@compiled_leaf
def _ridge(curvature: float) -> float:
    """Keep the Hessian invertible where a weight has no effect, or two have the same."""
    return max(curvature, 0.0) * (1 + 1e-9) + 1e-20


@compiled_leaf
def _gain(terms: np.ndarray, step: Weights) -> float:
    s0, s1, s2 = step
    squares = terms[4] * s0 * s0 + terms[7] * s1 * s1 + terms[9] * s2 * s2
    products = terms[5] * s0 * s1 + terms[6] * s0 * s2 + terms[8] * s1 * s2
    return -(terms[1] * s0 + terms[2] * s1 + terms[3] * s2 + squares / 2 + products)


@compiled_leaf
def newton_step(terms: np.ndarray, low: Weights, high: Weights) -> tuple[Weights, float]:
    """The best step between ``low`` and ``high`` on the quadratic model, and what it would gain.

    The lowest point lies inside the box or on one of its faces, edges or corners; this tries each.
    """
    best, most = (0.0, 0.0, 0.0), 0.0
    for side2 in range(3 if low[2] < high[2] else 1):
        for side1 in range(3 if low[1] < high[1] else 1):
            for side0 in range(3 if low[0] < high[0] else 1):
                held = (
                    side0 > 0 or low[0] == high[0],
                    side1 > 0 or low[1] == high[1],
                    side2 > 0 or low[2] == high[2],
                )
                at = (
                    high[0] if side0 == 2 else low[0],
                    high[1] if side1 == 2 else low[1],
                    high[2] if side2 == 2 else low[2],
                )
                s = _solve(terms, held, at)
                if (
                    low[0] <= s[0] <= high[0]
                    and low[1] <= s[1] <= high[1]
                    and low[2] <= s[2] <= high[2]
                ):
                    gain = _gain(terms, s)
                    if side0 == side1 == side2 == 0:
                        return s, gain
                    if gain > most:
                        best, most = s, gain
    return best, most


@compiled_leaf
def _measure_blocks(
    preferences: np.ndarray,
    chosen: np.ndarray,
    previous: np.ndarray,
    bounds: np.ndarray,
    weights: Weights,
    terms: np.ndarray,
) -> None:
    """Fill a row of ``terms`` for each block, and the last row with their total."""
    for term in range(TERMS):
        terms[-1, term] = 0.0
    for block in range(len(bounds) - 1):
        for term in range(TERMS):
            terms[block, term] = 0.0
        remeasure(preferences, chosen, previous, bounds, weights, terms, block)


@compiled_leaf
def remeasure(
    preferences: np.ndarray,
    chosen: np.ndarray,
    previous: np.ndarray,
    bounds: np.ndarray,
    weights: Weights,
    terms: np.ndarray,
    block: int,
) -> None:
    """Renew one block's row of ``terms``, and with it the total in the last row."""
    own, total = terms[block], terms[len(terms) - 1]
    a, b = bounds[block], bounds[block + 1]
    for term in range(TERMS):
        total[term] -= own[term]
    measure(preferences[a:b], chosen[a:b], previous[a:b], weights, own)
    for term in range(TERMS):
        total[term] += own[term]


@compiled_leaf
def settle(
    preferences: np.ndarray,
    chosen: np.ndarray,
    previous: np.ndarray,
    bounds: np.ndarray,
    weights: Weights,
    terms: np.ndarray,
    limits: tuple[Weights, Weights],
    rival: float,
    tolerance: float,
) -> tuple[float, Weights]:
    """The lowest nll over the weights, and the weights at which ``terms`` now stands.

    ``terms`` holds the blocks' terms at ``weights``, or NaN. The search stops once the nll is known
    within ``tolerance``, or is known to lie well above ``rival``. Both rest on a duality bound: if
    Newton's step moves no choice's log odds by more than 1, then the true gain is at most twice the
    predicted one.
    """
    total, (low, high) = terms[len(terms) - 1], limits
    if not math.isfinite(total[NLL] + total[GRADIENT]):
        _measure_blocks(preferences, chosen, previous, bounds, weights, terms)
    for _ in range(100):
        nll, (w0, w1, w2) = total[NLL], weights
        if not math.isfinite(nll + total[GRADIENT]):
            return math.inf, weights
        below = (low[0] - w0, low[1] - w1, low[2] - w2)
        step, gain = newton_step(total, below, (high[0] - w0, high[1] - w1, high[2] - w2))
        largest = math.sqrt(math.sqrt(math.sqrt(abs(total[POWERS]))))
        reach = abs(step[0]) * largest + abs(step[1]) + abs(step[2])
        if gain < 1e-10 or (reach <= 1 and (gain < tolerance or 4 * gain < nll - rival)):
            return nll - gain, weights
        for halvings in range(60):
            share = 0.5**halvings
            weights = (
                min(max(w0 + share * step[0], low[0]), high[0]),
                min(max(w1 + share * step[1], low[1]), high[1]),
                min(max(w2 + share * step[2], low[2]), high[2]),
            )
            _measure_blocks(preferences, chosen, previous, bounds, weights, terms)
            if total[NLL] <= nll + 1e-9:
                break
    return total[NLL], weights


@compiled
def best_weights(
    preferences: np.ndarray,
    chosen: np.ndarray,
    previous: np.ndarray,
    start: Weights,
    limits: tuple[Weights, Weights],
) -> tuple[float, Weights]:
    """The lowest nll of some choices, and the weights that give it."""
    bounds, terms = np.array([0, len(chosen)]), np.full((2, TERMS), np.nan)
    return settle(preferences, chosen, previous, bounds, start, terms, limits, math.inf, 0.0)
