"""From inputs to BOLD: the bilinear, one-state model, expanded around rest as SPM expands it.

Each region has neural activity z, a vasodilatory signal s, and the logarithms of flow f, volume v
and deoxyhaemoglobin q (Friston, Harrison and Penny, 2003):

    dz/dt = J z + C u / 16,  with J = A + Σ u B off the diagonal, and -exp(A) (1 + Σ u B) / 2 on it
    ds/dt = z - κ s - 0.32 f
    df/dt = s
    τ dv/dt = f - v / α
    τ dq/dt = [1 + (1 - E0) ln(1 - E0) / E0] f - (1/α - 1) v - q

A fit needs this for many neighbouring sets of parameters. They run side by side, one to a lane of
the processor's vectors, and each stretch of constant input is a single step.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...models.compiling import compiler

ALPHA, E0, ECHO_TIME = 0.32, 0.4, 0.04
DECAY, FEEDBACK, TRANSIT = 0.64, 0.32, 2.0
EXTRACTION = 1 + (1 - E0) * math.log(1 - E0) / E0
LANES = 16
TOLERANCE = 1e-8  # where a step's power series is cut off
MAX_REACH, MAX_PARTS = 4.0, 100  # a step is split until its rate × its length is within reach
Z, S, F, V, Q = (LANES * state for state in range(5))
REGION = 5 * LANES


class Parameters(NamedTuple):
    """``A[to, from]``, ``B[input, to, from]``, ``C[region, input]``, and log haemodynamic scales.

    ``transit`` is each region's. Many sets at once have one more axis, in front.
    """

    A: np.ndarray
    B: np.ndarray
    C: np.ndarray
    transit: np.ndarray
    decay: np.ndarray
    epsilon: np.ndarray


class Course(NamedTuple):
    """Some runs as steps of constant input, and when each region is sampled."""

    seconds: np.ndarray
    inputs: np.ndarray
    from_rest: np.ndarray  # whether the step begins a run
    volume: np.ndarray  # steps × regions: the volume sampled at the step's start, or -1


def plan_course(
    u: np.ndarray, volumes: int, tr: float, delays: np.ndarray, starts: Sequence[int] = (0,)
) -> Course:
    """Join the bins of ``u`` into steps. Runs begin at the volumes ``starts``."""
    bins = len(u) // volumes
    lags = np.maximum(np.floor(delays * bins / tr + 0.5).astype(int), 1) - 1
    volume = np.full((len(u), len(delays)), -1)
    for region, lag in enumerate(lags):
        volume[lag::bins, region] = np.arange(volumes)
    from_rest = np.isin(np.arange(len(u)), bins * np.array([0, *starts]))
    changes = np.diff(u, axis=0, prepend=0).any(axis=1)
    edges = np.flatnonzero(from_rest | changes | (volume >= 0).any(axis=1))
    seconds = np.diff(edges, append=len(u)) * tr / bins
    return Course(seconds, u[edges], from_rest[edges], volume[edges])


def predict(sets: Parameters, course: Course) -> np.ndarray:
    """BOLD in per cent, as regions × sets × volumes. Dynamics that run away are not finite."""
    count, regions = sets.transit.shape
    volumes, own = course.volume.max() + 1, np.eye(regions, dtype=bool)
    with np.errstate(all="ignore"):
        resting = np.where(own, -np.exp(sets.A) / 2, sets.A)
        modulated = np.where(own, resting[:, None] * sets.B, sets.B)
        rates = DECAY * np.exp(sets.decay), np.exp(-sets.transit) / TRANSIT
        parts = resting, modulated, sets.C / 16, *rates
        logs = np.empty((-(-count // LANES), 2, regions, LANES, volumes))
        for block, sampled in enumerate(logs):
            lanes = np.minimum(block * LANES + np.arange(LANES), count - 1)
            a, b, c, kappa, outflow = (np.moveaxis(part[lanes], 0, -1).copy() for part in parts)
            _integrate(a, b, c, kappa, outflow, *course, sampled)
        v, q = np.exp(np.concatenate(logs, axis=2)[:, :, :count])
        ratio = np.exp(sets.epsilon)[:, None]
        k1, k2 = 4.3 * 40.3 * E0 * ECHO_TIME, ratio * 25 * E0 * ECHO_TIME
        return np.asarray(4 * (k1 * (1 - q) + k2 * (1 - q / v) + (1 - ratio) * (1 - v)))


def simulate_bold(parameters: Parameters, course: Course) -> np.ndarray:
    """One set's BOLD, as volumes × regions."""
    sets = Parameters(*(np.array(part, float)[None] for part in parameters))
    return predict(sets, course)[:, 0].T


@compiler(fastmath={"contract"})
def _integrate(
    resting: np.ndarray,
    modulated: np.ndarray,
    driven: np.ndarray,
    kappa: np.ndarray,
    outflow: np.ndarray,
    seconds: np.ndarray,
    inputs: np.ndarray,
    from_rest: np.ndarray,
    volume: np.ndarray,
    sampled: np.ndarray,
) -> None:
    """Fill ``sampled`` with v and q. The parameters' last axis is the lanes; ``outflow`` is 1/τ."""
    regions = len(resting)
    state, trial = np.zeros(regions * REGION), np.zeros(regions * REGION)
    coupling, drive = np.empty((regions, regions, LANES)), np.empty((regions, LANES))
    slope = np.empty((regions, LANES))
    blood = max(outflow.max() / ALPHA, kappa.max(), 1.0)
    for step in range(len(seconds)):
        if from_rest[step]:
            state[:] = trial[:] = 0
        fastest = blood
        for to in range(regions):
            if volume[step, to] >= 0:
                for lane in range(LANES):
                    sampled[0, to, lane, volume[step, to]] = state[to * REGION + V + lane]
                    sampled[1, to, lane, volume[step, to]] = state[to * REGION + Q + lane]
            for lane in range(LANES):
                drive[to, lane] = 0
            for source in range(regions):
                for lane in range(LANES):
                    coupling[to, source, lane] = resting[to, source, lane]
            for k in range(inputs.shape[1]):
                u = inputs[step, k]
                if u != 0:
                    for lane in range(LANES):
                        drive[to, lane] += u * driven[to, k, lane]
                    for source in range(regions):
                        for lane in range(LANES):
                            coupling[to, source, lane] += u * modulated[k, to, source, lane]
            rate = 0.0
            for source in range(regions):
                rate += abs(coupling[to, source, 0])
            fastest = max(fastest, rate)

        reach = fastest * seconds[step]
        if not reach < MAX_REACH * MAX_PARTS:
            sampled[:] = np.nan
            return
        parts, order, term = int(reach / MAX_REACH) + 1, 0, 1.0
        while term > TOLERANCE:
            order += 1
            term *= reach / parts / (order + 1)
        for _ in range(parts):  # the matrix exponential's series, by Horner's rule
            for power in range(order, 0, -1):
                h = seconds[step] / parts / power
                for to in range(regions):
                    for lane in range(LANES):
                        slope[to, lane] = drive[to, lane]
                    for source in range(regions):
                        for lane in range(LANES):
                            z = trial[source * REGION + Z + lane]
                            slope[to, lane] += coupling[to, source, lane] * z
                for to in range(regions):
                    for lane in range(LANES):
                        at = to * REGION + lane
                        z, s, f = trial[at + Z], trial[at + S], trial[at + F]
                        v, q, out = trial[at + V], trial[at + Q], h * outflow[to, lane]
                        trial[at + Z] = state[at + Z] + h * slope[to, lane]
                        trial[at + S] = state[at + S] + h * (z - kappa[lane] * s - FEEDBACK * f)
                        trial[at + F] = state[at + F] + h * s
                        trial[at + V] = state[at + V] + out * (f - (1 / ALPHA) * v)
                        washed = (1 / ALPHA - 1) * v + q
                        trial[at + Q] = state[at + Q] + out * (EXTRACTION * f - washed)
            for index in range(len(state)):
                state[index] = trial[index]
