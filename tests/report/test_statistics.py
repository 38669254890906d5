import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

from vending.analysis.behaviour import statistics
from vending.analysis.inference.selection import select_models
from vending.task.errors import InputError

SLEEP = pd.Series([1.2, 2.4, 1.3, 1.3, 0.0, 1.0, 1.8, 0.8, 4.6, 1.4])  # Student (1908)


def test_paired_t_on_students_data():
    t = statistics.paired_t(SLEEP)
    assert (t.statistic, t.df, t.p) == approx((4.0621, 9, 0.002833), rel=1e-4)
    assert (t.estimate_low, t.estimate_high) == approx((0.7001, 2.4599), abs=1e-4)
    assert t.effect_size == approx(SLEEP.mean() / SLEEP.std())


def test_the_interval_of_dz_covers_the_truth():
    rng = np.random.default_rng(0)
    results = [statistics.paired_t(pd.Series(rng.normal(1, 1, 6))) for _ in range(300)]
    assert np.mean([r.effect_low < 1 < r.effect_high for r in results]) == approx(0.95, abs=0.03)


@pytest.mark.parametrize(
    "test", [statistics.paired_t, statistics.shapiro_wilk, statistics.wilcoxon]
)
@pytest.mark.parametrize("values", [[], [1.0], [np.nan] * 3, [0.3, 0.1 + 0.2, 0.3]])
def test_a_test_that_cannot_run_says_why(test, values):
    result = test(pd.Series(values, dtype=float))
    assert np.isnan(result.p) and result.note


@pytest.mark.parametrize("mean", [-200, 5, 50])
def test_a_huge_effect_has_an_interval(mean):
    t = statistics.paired_t(pd.Series(mean + np.linspace(-1, 1, 300)))
    assert t.effect_low < t.effect_size < t.effect_high


@pytest.mark.parametrize("values", [[1, 2, 2, 0, -1, 3, 5], [-4, -2.5, 1, -3], [1, -1], [0, 2]])
def test_wilcoxon_on_few_agrees_with_scipy(values):
    ours, theirs = statistics.wilcoxon(pd.Series(values)), stats.wilcoxon(values)
    assert (ours.statistic, ours.p) == approx((theirs.statistic, theirs.pvalue))


def cells_of(values):
    columns = pd.MultiIndex.from_product([["x", "y"], [0, 0.1, 0.2]], names=["snack", "level"])
    return pd.DataFrame(values, columns=columns)


@pytest.mark.parametrize("spread", [1, 8])
def test_the_anova_agrees_with_orthonormal_contrasts(spread):
    n = 14
    values = np.random.default_rng(3).normal(size=(n, 6)) * [1, 1, spread, 1, 1, 1] + np.arange(6)
    results = statistics.repeated_anova(cells_of(values))
    two, three = np.array([[1, -1]]) / 2**0.5, np.array([[1, 0, -1], [1, -2, 1]])
    three = three / np.linalg.norm(three, axis=1, keepdims=True)
    for name, contrasts in {
        "snack": np.kron(two, np.ones((1, 3))),
        "level": np.kron(np.ones((1, 2)), three),
        "interaction": np.kron(two, three),
    }.items():
        scores, df = values @ contrasts.T, len(contrasts)
        covariance = np.atleast_2d(np.cov(scores.T))
        f = n * np.sum(scores.mean(axis=0) ** 2) / covariance.trace()
        epsilon = covariance.trace() ** 2 / (df * np.sum(covariance**2))
        if df > 1:
            w = np.linalg.det(covariance) / (covariance.trace() / df) ** df
            mauchly = results[f"{name}_mauchly"]
            assert (mauchly.statistic, results[name].epsilon) == approx((w, epsilon))
            assert (mauchly.p < 0.05) == (spread > 1)
        df *= epsilon if spread > 1 else 1
        result = results[name]
        assert (result.statistic, result.df) == approx((f, df))
        assert result.p == approx(stats.f.sf(f, df, df * (n - 1)))


@pytest.mark.parametrize("values", [np.ones((5, 6)), np.ones((1, 6)), np.full((3, 6), np.nan)])
def test_an_anova_that_cannot_run_says_why(values):
    results = statistics.repeated_anova(cells_of(values))
    assert all(np.isnan(result.p) and result.note for result in results.values())


def test_holm():
    adjusted = statistics.holm(pd.Series([0.04, np.nan, 0.01, 0.03]))
    assert adjusted.tolist() == approx([0.06, np.nan, 0.03, 0.06], nan_ok=True)


def fits_won_by(winners, models, margin=20):
    rows = [
        (str(participant), model, 1000 + 2 * margin * (model != winner))
        for participant, winner in enumerate(winners)
        for model in models
    ]
    return pd.DataFrame(rows, columns=["participant", "model", "bic"])


def test_selection_reference_values():
    first = select_models(fits_won_by("a" * 22 + "b" * 8, "ab")).iloc[0]
    names = ["best", "frequency", "exceedance", "omnibus_risk", "protected_exceedance"]
    assert list(first[names]) == approx([22, 0.718750, 0.994663, 0.144553, 0.923158], abs=1e-6)


@pytest.mark.parametrize("counts", [(5, 3, 0), (1510, 1490, 1)])
def test_exceedance_agrees_with_sampling(counts):
    table = select_models(fits_won_by(np.repeat(list("abc"), counts), "abc"))
    draws = np.random.default_rng(0).dirichlet(np.add(counts, 1), 200_000).argmax(axis=1)
    assert table["exceedance"].tolist() == approx(np.bincount(draws, minlength=3) / 2e5, abs=0.005)


def test_selection_refuses_a_person_counted_twice():
    fits = fits_won_by("aab", "ab")
    with pytest.raises(InputError, match="twice"):
        select_models(pd.concat([fits, fits]))
