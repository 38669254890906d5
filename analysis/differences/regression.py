"""Regress people's values, each with its own uncertainty, with errors that trust no assumption."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import fdtrc, stdtr, stdtrit

from ..behaviour.statistics import ALPHA, NO_SPREAD, TOO_FEW, Result


class Regression(NamedTuple):
    """Coefficients, their covariance, and each one's degrees of freedom."""

    n: int
    coefficients: np.ndarray
    covariance: np.ndarray
    freedom: np.ndarray
    note: str = ""

    def test(self, columns: Sequence[int]) -> Result:
        """The t test of one coefficient, or the F test of several."""
        if self.note:
            return Result("robust t", self.n, note=self.note)
        own, df = self.coefficients[columns], float(self.freedom[columns].min())
        covariance = self.covariance[np.ix_(columns, columns)]
        if len(columns) > 1:
            f = own @ np.linalg.pinv(covariance) @ own / len(own)
            return Result("robust F", self.n, f, len(own), df, fdtrc(len(own), df, f))
        estimate, error = own[0], np.sqrt(covariance[0, 0])
        t, margin = estimate / error, stdtrit(df, 1 - ALPHA / 2) * error
        p = 2 * stdtr(df, -abs(t))
        return Result(
            "robust t", self.n, t, df, np.nan, p, estimate, estimate - margin, estimate + margin
        )


def regress(values: np.ndarray, variances: np.ndarray, design: np.ndarray) -> Regression:
    """Weighted least squares with HC3 errors, and Bell and McCaffrey's degrees of freedom.

    A person's weight is 1 over their own variance plus that between people, which is DerSimonian
    and Laird's estimate. With all variances 0, everyone weighs the same.
    """
    count, width = design.shape

    def failed(note: str) -> Regression:
        return Regression(count, np.empty(0), np.empty(0), np.empty(0), note)

    if count <= width:
        return failed(TOO_FEW)
    root = np.ones(count)
    if variances.any():
        root = variances**-0.5
        q = np.linalg.qr(design * root[:, None])[0]
        left = root * values - q @ (q.T @ (root * values))
        between = (left @ left - (count - width)) / (root**2 @ (1 - (q * q).sum(axis=1)))
        root = (variances + max(between, 0)) ** -0.5
    weighted = design * root[:, None]
    q, r = np.linalg.qr(weighted)
    spare = 1 - (q * q).sum(axis=1)
    if (np.abs(np.diag(r)) <= 1e-9 * np.linalg.norm(weighted, axis=0)).any():
        return failed("the terms cannot be told apart among those who have this measure")
    if spare.min() < 1e-9:
        return failed(f"{TOO_FEW} at some level of a term")
    influence = np.linalg.solve(r, q.T)
    coefficients = influence @ (root * values)
    residuals = root * values - weighted @ coefficients
    if np.abs(residuals).max() <= 1e-9 * np.abs(root * values).max():
        return failed(NO_SPREAD)
    shares, pulls = influence**2 / spare, influence * (residuals / spare)
    squares = [own**2 @ (2 * spare - 1) + np.sum(((q.T * own) @ q) ** 2) for own in shares]
    return Regression(count, coefficients, pulls @ pulls.T, (shares @ spare) ** 2 / squares)
