"""Statistical tests, each as one record. Their inputs are indexed by participant.

A test never drops someone silently: ``left_out`` names them. One that cannot be run has no
statistic, and its ``note`` says why.
"""

import warnings
from dataclasses import dataclass, replace
from math import nan
from typing import Any

import numpy as np
import pandas as pd
from scipy import optimize, stats

ALPHA = 0.05
TOO_FEW = "too few participants"
NO_SPREAD = "the values do not vary"


@dataclass(frozen=True)
class Result:
    """A two-sided test. Intervals are 95%. An F test has ``df`` and ``df_error``."""

    test: str
    n: int
    statistic: float = nan
    df: float = nan
    df_error: float = nan
    p: float = nan
    estimate: float = nan
    estimate_low: float = nan
    estimate_high: float = nan
    effect: str = ""
    effect_size: float = nan
    effect_low: float = nan
    effect_high: float = nan
    epsilon: float = nan
    p_uncorrected: float = nan
    p_greenhouse_geisser: float = nan
    left_out: str = ""
    note: str = ""


def paired_t(differences: pd.Series) -> Result:
    """Test the mean of paired differences, with Cohen's dz and its exact interval."""
    x, result = _usable("paired t", differences, 2)
    result = replace(result, estimate=x.mean() if len(x) else nan)
    if result.note:
        return result
    t = stats.ttest_1samp(x, 0)
    return _with_t(result, t, "dz", 1 / np.sqrt(len(x)))


def shapiro_wilk(differences: pd.Series) -> Result:
    """Test whether paired differences are normal."""
    x, result = _usable("Shapiro-Wilk", differences, 3)
    return result if result.note else _with_p(result, stats.shapiro(x))


def wilcoxon(differences: pd.Series) -> Result:
    """The signed-rank test, with the median difference and the rank-biserial correlation."""
    x, result = _usable("Wilcoxon", differences, 2)
    if result.note:
        return result
    x = x.round(10)  # equal differences must tie, whatever the rounding error in them
    ranks = stats.rankdata(np.abs(x[x != 0]))
    size = np.sign(x[x != 0]) @ ranks / ranks.sum()
    result = replace(result, estimate=np.median(x), effect="rank-biserial r", effect_size=size)
    if len(x) > 13:
        return _with_p(result, stats.wilcoxon(x))
    # With so few, SciPy also tries every pattern of signs, but needs seconds where values tie.
    sums = (np.arange(2 ** len(ranks))[:, None] >> np.arange(len(ranks)) & 1) @ ranks
    smaller = min(ranks[x[x != 0] > 0].sum(), ranks[x[x != 0] < 0].sum())
    return replace(result, statistic=smaller, p=min(2 * np.mean(sums <= smaller), 1.0))


def regression(x: pd.Series, y: pd.Series) -> Result:
    """The F test of a straight line, with its slope and Pearson's r."""
    both = x.notna() & y.notna()
    (xs, result), (ys, other) = (_usable("regression F", v.where(both), 3) for v in (x, y))
    if result.note or other.note:
        return result if result.note else other
    line, r, df = stats.linregress(xs, ys), stats.pearsonr(xs, ys), len(xs) - 2
    margin, interval = stats.t.isf(ALPHA / 2, df) * line.stderr, r.confidence_interval()
    with np.errstate(divide="ignore"):
        f = df * r.statistic**2 / (1 - r.statistic**2)
    return replace(
        result,
        statistic=f,
        df=1,
        df_error=df,
        p=r.pvalue,
        estimate=line.slope,
        estimate_low=line.slope - margin,
        estimate_high=line.slope + margin,
        effect="r",
        effect_size=r.statistic,
        effect_low=interval.low,
        effect_high=interval.high,
    )


def kolmogorov_smirnov(first: pd.Series, second: pd.Series) -> Result:
    """Compare two distributions of pooled events."""
    result = Result("Kolmogorov-Smirnov", len({*first.index, *second.index}))
    if first.empty or second.empty:
        return replace(result, note="too few events")
    note = f"{len(first) + len(second):,} pooled events, not independent, so p is too small"
    with np.errstate(divide="ignore", invalid="ignore"):
        return _with_p(replace(result, note=note), stats.ks_2samp(first, second, method="asymp"))


def repeated_anova(cells: pd.DataFrame) -> dict[str, Result]:
    """The repeated-measures ANOVA of a table with a row per participant and a column per cell.

    The columns' one or two levels are the factors. Results are keyed by factor, ``interaction``,
    and those names with ``_mauchly``. Where Mauchly's test rejects sphericity, ``p`` and the
    degrees of freedom carry Greenhouse and Geisser's correction.
    """
    factors = [str(name) for name in cells.columns.names]
    effects = {name: [name] for name in factors} | ({"interaction": factors} if factors[1:] else {})
    complete = cells.dropna()
    base = Result("ANOVA F", len(complete), left_out=_names(cells.index.difference(complete.index)))
    if len(complete) < 2:
        return dict.fromkeys(effects, replace(base, note=TOO_FEW))

    import pingouin

    long = complete.rename_axis("participant").melt(ignore_index=False).reset_index()
    design = {"data": long, "dv": "value", "subject": "participant"}
    results = {}
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")  # about cells that do not vary, which get a note instead
        try:
            table = pingouin.rm_anova(**design, within=factors, correction=False, effsize="np2")
        except (ZeroDivisionError, ValueError):  # its corrections need more people than it has
            return dict.fromkeys(effects, replace(base, note=TOO_FEW))
        for (name, within), row in zip(effects.items(), table.to_dict("records"), strict=True):
            if not row.get("F", nan) < 1e12:
                results[name] = replace(base, note=NO_SPREAD)
                continue
            f = replace(base, statistic=row["F"], df=row["ddof1"], df_error=row["ddof2"])
            f = replace(f, p=row["p_unc"], effect="partial η²", effect_size=row["np2"])
            results[name] = f
            if f.df > 1:
                mauchly = replace(base, test="Mauchly", note=TOO_FEW)
                if f.n > f.df:
                    _, w, _, df, p = pingouin.sphericity(**design, within=within)
                    mauchly = replace(mauchly, statistic=w, df=df, p=p, note="")
                epsilon = pingouin.epsilon(**design, within=within, correction="gg")
                results[name] = _corrected(f, epsilon, needed=not mauchly.p >= ALPHA)
                results[f"{name}_mauchly"] = mauchly
    return results


def holm(p: pd.Series) -> pd.Series:
    """Holm's adjustment of a family of p values. Missing ones do not count."""
    ordered = p.dropna().sort_values()
    return (ordered * np.arange(len(ordered), 0, -1)).cummax().clip(upper=1).reindex(p.index)


def _corrected(f: Result, epsilon: float, needed: bool) -> Result:
    df, df_error = f.df * epsilon, f.df_error * epsilon
    p = float(stats.f.sf(f.statistic, df, df_error))
    f = replace(f, epsilon=epsilon, p_uncorrected=f.p, p_greenhouse_geisser=p)
    note = "Greenhouse-Geisser corrected"
    return replace(f, df=df, df_error=df_error, p=p, note=note) if needed else f


def _usable(test: str, values: pd.Series, fewest: int) -> tuple[np.ndarray, Result]:
    """The values that exist, and a result with a note if they allow no test."""
    x = values.dropna().to_numpy(float)
    note = TOO_FEW if len(x) < fewest else "" if _varies(x) else NO_SPREAD
    return x, Result(test, len(x), left_out=_names(values.index[values.isna()]), note=note)


def _varies(x: np.ndarray) -> bool:
    return bool(np.ptp(x) > 1e-9 * max(1, np.abs(x).max()))


def _names(participants: pd.Index) -> str:
    return ", ".join(map(str, participants))


def _with_p(result: Result, test: Any) -> Result:
    return replace(result, statistic=float(test.statistic), p=float(test.pvalue))


def _with_t(result: Result, t: Any, effect: str, scale: float) -> Result:
    """Add a t test, and the effect size ``t × scale`` with its noncentral-t interval."""

    def noncentrality(tail: float) -> float:
        if abs(t.statistic) > 1e4:  # beyond what SciPy's noncentral t can compute
            return nan
        reach = 10 + 3 * abs(t.statistic)
        return optimize.brentq(
            lambda shift: (
                np.nan_to_num(stats.nct.cdf(t.statistic, t.df, shift), nan=shift < t.statistic)
                - tail
            ),
            t.statistic - reach,
            t.statistic + reach,
            xtol=1e-7,
        )

    interval = t.confidence_interval(1 - ALPHA)
    return replace(
        _with_p(result, t),
        df=float(t.df),
        estimate_low=interval.low,
        estimate_high=interval.high,
        effect=effect,
        effect_size=t.statistic * scale,
        effect_low=noncentrality(1 - ALPHA / 2) * scale,
        effect_high=noncentrality(ALPHA / 2) * scale,
    )
