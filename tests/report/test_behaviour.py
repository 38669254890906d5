import numpy as np
import pandas as pd
import pytest
from handmade_blocks import ONE, block, recording
from pytest import approx

from vending.analysis import recordings
from vending.analysis.behaviour.hypotheses import behaviour_tests
from vending.analysis.behaviour.measures import (
    cell_measures,
    delays,
    participant_measures,
    samples,
    time_course,
)
from vending.task.contingency import Counts, count_contingency, pool

EXAMPLE = block(
    presses=[(0.2, 0), (0.7, 0), (1.5, 1), (2.1, 1), (2.2, 0), (6.0, 1)],
    outcomes=[(1.0, 0, False), (3.0, 1, False), (5.0, 0, True)],
    ratings=(2, 6),
)


def counted(b):
    return count_contingency(
        b.conditions, b.press_times, b.press_actions, b.outcome_snacks, b.outcome_free
    )


def only_sample(*recorded):
    (sample,) = samples(recorded)
    return sample


@pytest.fixture(scope="module")
def study_samples(study_logs):
    return {sample.protocol: sample for sample in samples(recordings(study_logs))}


@pytest.mark.parametrize(
    ("protocol", "measure", "contingent", "degraded", "digits"),
    [
        ("exp1", "rating", 4.567, 2.578, 3),
        ("exp1", "presses", 100.49, 51.16, 2),
        ("exp1", "share", 64.6, 35.4, 1),
        ("exp1", "delta_p", 0.17, 0.02, 2),
        ("exp1-signalled", "presses", 51.64, 49.55, 2),
        ("exp1-signalled", "rating", 3.105, 3.728, 3),
    ],
)
def test_the_studys_means(study_samples, protocol, measure, contingent, degraded, digits):
    table = participant_measures(study_samples[protocol])
    assert round(table[f"{measure}_contingent"].mean(), digits) == contingent
    assert round(table[f"{measure}_degraded"].mean(), digits) == degraded


def test_the_studys_tests(study_samples):
    tests = pd.concat(map(behaviour_tests, study_samples.values()))
    tests = tests.set_index(["protocol", "measure"]).sort_index()
    assert tests.index.is_unique
    for key, t, df in [
        (("exp1", "rating"), 3.940, 29),
        (("exp1", "presses"), 4.233, 29),
        (("exp1", "share"), 5.217, 29),
        (("exp1-signalled", "presses"), 0.750, 18),
        (("exp1-signalled", "rating"), -2.222, 18),
    ]:
        assert list(tests.loc[key, ["statistic", "df"]]) == approx([t, df], abs=5e-4)
    line = tests.loc["exp1", "share_vs_rating"]
    assert [line["statistic"], line["df"], line["df_error"]] == approx([27.5, 1, 28], abs=0.05)
    assert ("exp1-signalled", "delta_p") not in tests.index  # its outcomes were not stored


def test_contingency_counts_bins_not_presses():
    counts = counted(EXAMPLE)
    assert counts == {"left": Counts(1, 2, 1, 6), "right": Counts(1, 3, 0, 6)}
    assert counts["left"].delta_p == approx(1 / 2 - 1 / 6)


def test_contingency_follows_the_bin_length_and_leaves_out_the_tail():
    counts = counted(block(presses=[(0.2, 0), (1.9, 0), (4.0, 0), (10.5, 0)], bin=2))
    assert counts["left"] == Counts(0, 2, 0, 3)
    assert np.isnan(counts["right"].delta_p)


def test_pooling_adds_counts_rather_than_averaging_ratios():
    assert pool(Counts(1, 1, 0, 5), Counts(0, 9, 2, 5)).delta_p == approx(0.1 - 0.2)
    assert np.isnan(pool().delta_p)


def test_the_degraded_action_comes_from_the_free_snack():
    for free_snack, rating_difference in (("sweets", 4), ("crackers", -4)):
        sample = only_sample(recording(block(ratings=(2, 6), free_snack=free_snack)))
        assert participant_measures(sample)["rating_difference"].item() == rating_difference


def test_blocks_without_free_snacks_stay_out_of_the_contrast():
    baseline = block(2, presses=[(s, 0) for s in range(9)], ratings=(7, 1), p_free=0)
    row = participant_measures(only_sample(recording(EXAMPLE, baseline))).iloc[0]
    assert (row["share_contingent"], row["rating_difference"]) == (50, 4)


def test_sessions_and_signalled_blocks_are_never_pooled():
    found = samples(
        [
            recording(EXAMPLE, block(2, signalled=True), session="drug"),
            recording(EXAMPLE, session="placebo"),
        ]
    )
    assert [(s.session, s.signalled, len(s.recordings[0].blocks)) for s in found] == [
        ("drug", False, 1),
        ("drug", True, 1),
        ("placebo", False, 1),
    ]


def test_delays_run_from_the_latest_press_and_stop_at_ten_seconds():
    outcomes = [(0.5, 0, True), (1.25, 0, False), (6, 0, True), (15, 0, True)]
    sample = only_sample(recording(block(1, [(1, 0), (3, 1)], outcomes, duration=20)))
    assert delays(sample)[["condition", "delay"]].values.tolist() == [
        ["degraded", 0.25],
        ["contingent", 3],
    ]


def test_time_course():
    course = time_course(only_sample(recording(EXAMPLE, block(2)))).set_index(["condition", "time"])
    assert course["p_press"]["degraded"].tolist() == [0.5, 0, 0.5, 0, 0, 0, 0, 0, 0, 0]
    assert course["share"]["contingent"].dropna().tolist() == [0, 100, 50, 100]


def test_someone_with_no_rating_is_named():
    ratings = {"a": (1, 5), "b": (2, 3), "c": (np.nan, 4), "d": (1, 7)}
    sample = only_sample(*(recording(block(ratings=r), participant=n) for n, r in ratings.items()))
    test = behaviour_tests(sample).set_index("measure").loc["rating"]
    assert (test["n"], test["df"], test["left_out"]) == (3, 2, "c")


def one_action(participant, rng, cells):
    """Pressing falls with p_free, but only where the free snack is the action's own."""
    blocks = []
    for number, (p_free, snack) in enumerate(cells, 1):
        count = int(30 - 100 * p_free * (snack == "sweets") + rng.integers(6))
        presses, ratings = [(t, 0) for t in range(count)], [rng.integers(1, 8)]
        conditions = {"p_free": p_free, "free_snack": snack, "duration": 60}
        blocks.append(block(number, presses, (), ratings, ONE, **conditions))
    return recording(*blocks, participant=participant)


CELLS = [(p_free, snack) for p_free in (0, 0.1, 0.2) for snack in ("sweets", "crackers")]


def test_one_action_gets_the_anova_and_names_a_missing_cell():
    rng = np.random.default_rng(1)
    whole = [one_action(str(n), rng, CELLS) for n in range(8)]
    sample = only_sample(*whole, one_action("short", rng, CELLS[:-1]))
    tests = behaviour_tests(sample).set_index("measure")
    interaction = tests.loc["presses_interaction"]
    assert (interaction["n"], interaction["left_out"]) == (8, "short")
    assert interaction["p"] < 1e-6
    assert tests["estimate"]["presses_linear_interaction"] == approx(-100, abs=15)
    assert tests["estimate"]["presses"] == approx(15, abs=2)
    assert "rating_delta_p_mauchly" in tests.index


def test_one_action_with_one_factor():
    rng = np.random.default_rng(2)
    sample = only_sample(*(one_action(str(n), rng, CELLS[::2]) for n in range(5)))
    measures = set(behaviour_tests(sample)["measure"])
    assert "presses_delta_p" in measures
    assert not {"presses", "presses_interaction"} & measures


def test_one_action_blocks_of_unequal_length_are_compared_at_one_length():
    short = block(1, [(t, 0) for t in range(10)], earns=ONE, duration=10)
    long = block(2, [(t, 0) for t in range(30)], earns=ONE, duration=30, free_snack="crackers")
    assert cell_measures(only_sample(recording(short, long)))["presses"].tolist() == [20, 20]
