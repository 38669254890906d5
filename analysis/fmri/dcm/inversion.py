"""Fit one model to one person's time series by variational Laplace (Friston et al., 2007)."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import lapack

from ....task.errors import InputError
from .dynamics import Course, Parameters, plan_course, predict

MAX_REGIONS = 8
MAX_ITERATIONS = 128
WIDE = (3, 4)  # the mean and variance of a region's log noise precision
PRIOR_MEAN = Parameters(*np.array([1 / 128, 0, 0, 0, 0, 0]))
PRIOR_VARIANCE = Parameters(*np.array([1 / 64, 1, 1, 1 / 256, 1 / 256, 1 / 256]))
CONFOUND_VARIANCE = 1e8
NUDGE = math.exp(-8)  # of a parameter, for the prediction's slope


@dataclass(frozen=True, eq=False)
class DcmFit:
    """A model's posterior. It describes the data once they are multiplied by ``scale``.

    Attributes
    ----------
    free_energy
        The approximate log evidence.
    mean, sd
        Of each parameter. The means of the connections are also ``A``, ``B`` and ``C``.
    log_precision
        Of each region's noise.
    explained, explained_by_region
        The share of the variance that the model explains, of what the confounds leave.
    """

    free_energy: float
    mean: Parameters
    sd: Parameters
    log_precision: np.ndarray
    explained: float
    explained_by_region: np.ndarray
    scale: float
    iterations: int
    converged: bool

    @property
    def A(self) -> np.ndarray:
        """``[to, from]``, in Hz. The diagonal is the log of self-inhibition over 0.5 Hz."""
        return self.mean.A

    @property
    def B(self) -> np.ndarray:
        """``[input, to, from]``: how much an input changes a connection."""
        return self.mean.B

    @property
    def C(self) -> np.ndarray:
        """``[region, input]``: how much an input drives a region."""
        return self.mean.C


def fit_dcm(
    y: ArrayLike,
    u: ArrayLike,
    *,
    tr: float,
    a: ArrayLike,
    b: ArrayLike,
    c: ArrayLike,
    confounds: ArrayLike,
    delays: ArrayLike,
    noise_prior: tuple[float, float] = WIDE,
    starts: Sequence[int] = (0,),
) -> DcmFit:
    """Fit a bilinear, one-state, deterministic dynamic causal model, with SPM's priors.

    Parameters
    ----------
    y
        Volumes × regions, in per cent. It is centred, and shrunk if its range is over 4.
    u
        Bins × inputs, with a whole number of bins to a volume (16 in SPM). It is used as given.
    a, b, c
        Which parameters are free: ``a[to, from]``, ``b[input, to, from]``, ``c[region, input]``.
    confounds
        Volumes × columns, with a constant among them. Each region has its own weights.
    delays
        When each region is sampled, in seconds from the start of a volume.
    noise_prior
        The mean and variance of the log noise precision. SPM's default is ``(6, 1 / 128)``.
    starts
        The volumes at which a run begins, from rest, if several runs are joined.
    """
    y, u, confounds = _array("y", y, 2), _array("u", u, 2), _array("confounds", confounds, 2)
    (volumes, n), inputs = y.shape, u.shape[1]
    masks = [
        _array(name, mask, shape) != 0
        for name, mask, shape in (("a", a, (n, n)), ("b", b, (inputs, n, n)), ("c", c, (n, inputs)))
    ]
    delays = _array("delays", delays, (n,))
    for right, fault in (
        (n <= MAX_REGIONS, f"y has {n} regions (columns); the limit is {MAX_REGIONS}"),
        (len(u) % volumes == 0, f"u has {len(u)} rows; it must be a multiple of y's {volumes}"),
        (len(confounds) == volumes, f"confounds has {len(confounds)} rows, but y has {volumes}"),
        (confounds.shape[1] < volumes, "confounds must have fewer columns than rows"),
        (0 < tr < 100, f"tr is {tr}; it must be in seconds, above 0"),
        (0 <= delays.min() <= delays.max() <= tr, "delays must lie between 0 and tr"),
        (np.ptp(y, axis=0).all(), "y has a region that never changes"),
        (_array("noise_prior", noise_prior, (2,))[1] > 0, "noise_prior needs a variance above 0"),
        (all(0 <= start < volumes for start in starts), "starts must be volumes of y, from 0"),
    ):
        if not right:
            raise InputError(f"{fault}.")
    y = y - y.mean(axis=0)
    scale = 4 / max(float(np.ptp(y)), 4)
    course = plan_course(u, volumes, tr, delays, starts)
    problem = _Problem(scale * y.T, course, masks, confounds, noise_prior)
    best, iterations, converged = _ascend(problem)

    raw = (problem.y.T, best.residuals.T)
    total, left = (((x - confounds @ np.linalg.lstsq(confounds, x)[0]) ** 2).sum(0) for x in raw)
    return DcmFit(
        best.free_energy,
        problem.unpack(problem.prior + best.p[: problem.size]),
        problem.unpack(np.sqrt(best.variances[: problem.size])),
        best.h,
        float(1 - left.sum() / total.sum()),
        1 - left / total,
        scale,
        iterations,
        converged,
    )


class _Point(NamedTuple):
    """``p`` is the free parameters less their prior means, and then the confounds' weights."""

    p: np.ndarray
    h: np.ndarray
    free_energy: float
    gradient: np.ndarray
    curvature: np.ndarray
    variances: np.ndarray
    residuals: np.ndarray


class _Problem:
    """The data (regions × volumes) and the model, and the free energy at any point."""

    def __init__(
        self,
        y: np.ndarray,
        course: Course,
        masks: list[np.ndarray],
        confounds: np.ndarray,
        noise_prior: tuple[float, float],
    ) -> None:
        self.y, self.course, self.confounds, self.noise_prior = y, course, confounds, noise_prior
        regions, columns = len(y), confounds.shape[1]
        self.masks = [*masks, np.ones(regions, bool), np.array(True), np.array(True)]
        counts = [int(mask.sum()) for mask in self.masks]
        self.size, self.ends = sum(counts), np.cumsum(counts)[:-1]
        self.prior = np.repeat(PRIOR_MEAN, counts)
        self.precision = 1 / np.repeat(
            [*PRIOR_VARIANCE, CONFOUND_VARIANCE], [*counts, regions * columns]
        )
        # A transit time touches its own region alone, so one nudge serves all of them.
        transits = np.repeat(Parameters._fields, counts) == "transit"
        self.nudge_of = np.cumsum(~(transits & np.roll(transits, 1)))
        self.nudges = NUDGE * (np.arange(self.nudge_of[-1] + 1)[:, None] == self.nudge_of)
        self.touches = np.ones((regions, self.size, 1))
        self.touches[:, transits, 0] = np.eye(regions)
        # Where in ``p`` the parameters lie that bear on each region.
        weights = self.size + np.arange(regions * columns).reshape(regions, -1)
        self.own = np.hstack([np.tile(np.arange(self.size), (regions, 1)), weights])

    def unpack(self, free: np.ndarray) -> Parameters:
        parts = [np.zeros(free.shape[:-1] + mask.shape) for mask in self.masks]
        values = np.split(free, self.ends, axis=-1)
        for part, mask, own in zip(parts, self.masks, values, strict=True):
            part[..., mask] = own
        return Parameters(*parts)

    def start(self) -> tuple[np.ndarray, np.ndarray]:
        weights = np.linalg.lstsq(self.confounds, self.y.T)[0].T
        return np.append(np.zeros(self.size), weights), np.full(len(self.y), self.noise_prior[0])

    def evaluate(self, p: np.ndarray, h: np.ndarray) -> _Point | None:
        """The point ``p``, with the noise fitted from ``h`` on. ``None`` if the model runs away."""
        (regions, volumes), (noise_mean, noise_variance) = self.y.shape, self.noise_prior
        bold = predict(self.unpack(self.prior + p[: self.size] + self.nudges), self.course)
        if not np.abs(bold).max() < 1e6:
            return None
        residuals = self.y - bold[:, 0] - p[self.size :].reshape(regions, -1) @ self.confounds.T
        slopes = np.empty((*self.own.shape, volumes))
        slopes[:, : self.size] = (bold[:, self.nudge_of] - bold[:, :1]) * (self.touches / NUDGE)
        slopes[:, self.size :] = self.confounds.T
        grams, squares = np.zeros((regions, len(p), len(p))), (residuals**2).sum(axis=1)
        for gram, own, slope in zip(grams, self.own, slopes, strict=True):
            gram[own[:, None], own] = slope @ slope.T
        flat = grams.reshape(regions, -1)

        following = h
        for _ in range(8):
            h, w = following, np.exp(following)
            curvature = (w @ flat).reshape(len(p), -1) + np.diag(self.precision)
            root, failed = lapack.dpotrf(curvature)
            if failed:
                return None
            inverse_root = lapack.dtrtri(root)[0]
            covariance = inverse_root @ inverse_root.T
            expected = w * (squares + flat @ covariance.ravel()) / 2
            rise = volumes / 2 - expected - (h - noise_mean) / noise_variance
            bend = expected + 1 / noise_variance
            following = h + np.clip(rise / bend, -1, 1)
            if rise @ (following - h) < 0.01:
                break

        accuracy = np.sum(volumes * (h - math.log(2 * math.pi)) - w * squares)
        narrowing = np.log(self.precision).sum() - 2 * np.log(root.diagonal()).sum()
        noise = np.sum(np.log(noise_variance * bend) + (h - noise_mean) ** 2 / noise_variance)
        free_energy = float(accuracy + narrowing - p @ (self.precision * p) - noise) / 2
        pulls = slopes @ (w[:, None] * residuals)[:, :, None]
        gradient = np.bincount(self.own.ravel(), pulls.ravel()) - self.precision * p
        variances = covariance.diagonal()
        return _Point(p, following, free_energy, gradient, curvature, variances, residuals)


def _ascend(problem: _Problem) -> tuple[_Point, int, bool]:
    """Follow the gradient flow for ever longer times, and back off when the free energy falls."""
    (p, h), log_time, quiet, best = problem.start(), -4.0, 0, None
    for iteration in range(1, MAX_ITERATIONS + 1):
        point = problem.evaluate(p, h)
        if point and (not best or iteration <= 2 or point.free_energy > best.free_energy):
            best, log_time = point, min(log_time + 0.5, 4)
            rates, axes = np.linalg.eigh(best.curvature)
            rates = np.maximum(rates, problem.precision.min())
        else:
            log_time = min(log_time - 2, -4)
        if not best:
            raise InputError("the model cannot be evaluated: are u or the confounds far too large?")
        time = math.exp(log_time - np.log(rates).mean())
        step = axes @ (-np.expm1(-time * rates) / rates * (best.gradient @ axes))
        p, h = best.p + step, best.h
        quiet = quiet + 1 if best.gradient @ step < 0.1 else 0
        if quiet == 4:
            break
    assert best
    return best, iteration, quiet == 4


def _array(name: str, values: ArrayLike, shape: int | tuple[int, ...]) -> np.ndarray:
    """Finite numbers of a ``shape``, or with that many axes."""
    try:
        array = np.array(values, float, order="C")
    except (TypeError, ValueError):
        raise InputError(f"{name} must be an array of numbers.") from None
    if shape not in (array.shape, array.ndim) or not array.size:
        wanted = f"{shape} axes, none empty" if isinstance(shape, int) else f"the shape {shape}"
        raise InputError(f"{name} has the shape {array.shape}; it must have {wanted}.")
    if not np.isfinite(array).all():
        raise InputError(f"{name} holds a value that is not finite.")
    return array
