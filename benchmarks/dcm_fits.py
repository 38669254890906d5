"""The CPU time of one dynamic causal model's fit, beside a plain numba version of the method.

    python benchmarks/dcm_fits.py

The plain version steps the whole state through every bin: by one matrix exponential where there is
no input, and by its series elsewhere. It runs once for each parameter's slope. Both run on one
core, already compiled, on 290 volumes with few, some and many events.
"""

import math
from collections.abc import Callable
from time import process_time

import numba
import numpy as np
from scipy.linalg import block_diag, expm
from threadpoolctl import threadpool_limits

from vending.analysis import fmri
from vending.analysis.fmri.dcm.network import PAPER_REGIONS, Wiring
from vending.analysis.fmri.design import PAPER_TR as TR
from vending.analysis.fmri.design import drifts
from vending.analysis.fmri.synthetic import planted_network, play_network

VOLUMES, DT, STEP = 290, TR / 16, math.exp(-8)
EVENTS = (350, 900, 1450)  # as for a slow, a middling and a fast participant of the study
ROUNDS = 3


@numba.njit(fastmath=True)
def propagate(resting, still, bilinear, u, regions):
    """The state at each volume. Its last element is a constant 1, which carries the drives."""
    size = len(resting)
    x, sampled = np.zeros(size), np.empty((len(u) // 16, 5 * regions))
    x[-1] = 1
    matrix, term, following = resting.copy(), x.copy(), x.copy()
    for now in range(len(u)):
        if now % 16 == 7:
            sampled[now // 16] = x[:-1]
        quiet = True
        for k in range(u.shape[1]):
            quiet &= u[now, k] == 0
        if quiet:
            np.dot(still, x, following)
            x, following = following, x
            continue
        for i in range(size):
            term[i] = x[i]
            for j in range(size):
                matrix[i, j] = resting[i, j]
        for k in range(u.shape[1]):
            for i in range(regions):
                for j in range(size):
                    matrix[i, j] += u[now, k] * bilinear[k, i, j]
        for order in range(1, 60):
            np.dot(matrix, term, following)
            largest = 0.0
            for i in range(size):
                term[i] = following[i] * DT / order
                x[i] += term[i]
                largest = max(largest, abs(term[i]))
            if largest < 1e-9:
                break
    return sampled


def plain_bold(free: np.ndarray, wiring: Wiring, u: np.ndarray) -> np.ndarray:
    n, (a, b, c) = len(wiring.a), (np.zeros(mask.shape) for mask in wiring)
    ends = np.cumsum([*(mask.sum() for mask in wiring), n])
    a[wiring.a], b[wiring.b], c[wiring.c], transit, (decay, epsilon) = np.split(free, ends)
    one, zero, out = np.eye(n), np.zeros((n, n)), np.diag(np.exp(-transit) / 2)
    neural = np.where(one, -np.exp(a) / 2, a)
    system = [
        [neural, zero, zero, zero, zero],
        [one, -0.64 * math.exp(decay) * one, -0.32 * one, zero, zero],
        [zero, one, zero, zero, zero],
        [zero, zero, out, -out / 0.32, zero],
        [zero, zero, (1 + 1.5 * math.log(0.6)) * out, (1 - 1 / 0.32) * out, -out],
    ]
    resting, bilinear = np.pad(np.block(system), (0, 1)), np.zeros((len(b), n, 5 * n + 1))
    bilinear[:, :, :n], bilinear[:, :, -1] = np.where(one, neural * b, b), c.T / 16
    states = propagate(resting, expm(resting * DT), bilinear, u, n)
    v, q, e = np.exp(states[:, 3 * n : 4 * n]), np.exp(states[:, 4 * n :]), math.exp(epsilon)
    return 4 * (2.77264 * (1 - q) + 0.4 * e * (1 - q / v) + (1 - e) * (1 - v)).T.ravel()


def plain_fit(y: np.ndarray, u: np.ndarray, wiring: Wiring, confounds: np.ndarray) -> float:
    """The free energy under the wide prior."""
    n, counts = y.shape[1], [*(mask.sum() for mask in wiring), y.shape[1] + 2]
    y = y - y.mean(axis=0)
    y, x0 = 4 / max(np.ptp(y), 4) * y.T.ravel(), block_diag(*[confounds] * n)
    prior, size = np.repeat([1 / 128, 0, 0, 0], counts), sum(counts)
    precision = np.diag(np.repeat([64, 1, 1, 256, 1e-8], [*counts, x0.shape[1]]))
    p, h = np.append(np.zeros(size), np.linalg.lstsq(x0, y)[0]), np.full(n, 3.0)
    t, quiet, kept = -4.0, 0, (-np.inf,)
    for iteration in range(128):
        bold = plain_bold(prior + p[:size], wiring, u)
        nudged = [plain_bold(prior + p[:size] + STEP * one, wiring, u) for one in np.eye(size)]
        slopes = np.split(np.hstack([(nudged - bold).T / STEP, x0]), n)
        errors = (y - bold - x0 @ p[size:]).reshape(n, -1)
        grams, squares = np.array([d.T @ d for d in slopes]), (errors**2).sum(axis=1)
        for _ in range(8):
            w, used = np.exp(h), h
            covariance = np.linalg.inv(curvature := np.tensordot(w, grams, 1) + precision)
            expected = w * (squares + (grams * covariance).sum(axis=(1, 2))) / 2
            rise, bend = VOLUMES / 2 - expected - (h - 3) / 4, expected + 1 / 4
            h = h + np.clip(rise / bend, -1, 1)
            if rise @ (h - used) < 0.01:
                break
        energy = np.sum(VOLUMES * np.log(w / 2 / np.pi) - w * squares) - p @ precision @ p
        energy += np.linalg.slogdet(precision @ covariance)[1]
        energy -= np.sum(np.log(4 * bend) + (used - 3) ** 2 / 4)
        if energy / 2 > kept[0] or iteration < 2:
            gradient = sum(w[r] * errors[r] @ slopes[r] for r in range(n)) - precision @ p
            kept, t = (energy / 2, p, h, gradient, curvature), min(t + 0.5, 4)
        else:
            t = min(t - 2, -4)
        _, p, h, gradient, curvature = kept
        rates, axes = np.linalg.eigh(curvature)
        time = math.exp(t - np.log(rates).mean())
        step = axes @ (-np.expm1(-time * rates) / rates * (gradient @ axes))
        p, quiet = p + step, quiet + 1 if gradient @ step < 0.1 else 0
        if quiet == 4:
            break
    return kept[0]


def our_fit(y: np.ndarray, u: np.ndarray, wiring: Wiring, confounds: np.ndarray) -> float:
    masks, delays = wiring._asdict(), [TR / 2] * 3
    return fmri.fit_dcm(y, u, tr=TR, **masks, confounds=confounds, delays=delays).free_energy


def timed(fit: Callable[..., float], *arguments: object) -> tuple[float, float]:
    start = process_time()
    energy = fit(*arguments)
    return process_time() - start, energy


def main() -> None:
    rng, models = (
        np.random.default_rng(1),
        fmri.read_network(None, dict.fromkeys(PAPER_REGIONS, "")).models,
    )
    confounds = np.column_stack(list(drifts(TR * np.arange(VOLUMES)).values()))
    for count in EVENTS:
        u = np.zeros((16 * VOLUMES, 4))
        u[rng.choice(len(u), count, replace=False)] = rng.normal(size=(count, 4)) / DT
        y = play_network(planted_network("segregate"), u, TR, rng)
        for name, wiring in models.items():
            (ours, energy), (plain, theirs) = (
                min(timed(fit, y, u, wiring, confounds) for _ in range(ROUNDS))
                for fit in (our_fit, plain_fit)
            )
            print(
                f"{count} events, {name}: {1000 * ours:.0f} ms against {1000 * plain:.0f} ms, "
                f"{plain / ours:.1f} times faster; F differs by {abs(energy - theirs):.4f}"
            )


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
