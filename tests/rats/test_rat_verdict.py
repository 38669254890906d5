"""Learning is credited only for what it adds to habit, on days that no fit has seen."""

from dataclasses import replace

import numpy as np
import pytest
from habitual_rats import habitual_rat, ritual_rat

from vending.analysis.rats import (
    compare_rat_models,
    fit_rats,
    hold_out_days,
    report_rats,
    weigh_learning,
)
from vending.analysis.rats.days import PRESSED, REWARDED, Day, Rat
from vending.analysis.rats.habit import Habit
from vending.analysis.rats.models import PAPER, find_model
from vending.analysis.rats.replay import Replay
from vending.analysis.rats.simulation import Learner, lives


@pytest.mark.parametrize("name", ["sequence-1", "factorized+bias"])
def test_learners_learn(name):
    rats = [life.rat for life in lives(Learner.named(name, {}), 5, seed=2)]
    table = weigh_learning(hold_out_days(rats, [name]))
    assert list(table["model"]) == ["constant", "habit", f"habit+{name.removesuffix('+bias')}"]
    assert list(table["learns"]) == [False, False, True]


@pytest.mark.parametrize("make", [lambda seed: habitual_rat(seed, 6, moods=0.3), ritual_rat])
def test_habit_is_not_taken_for_learning_though_sarsa_beats_a_constant(make):
    rats = [make(seed) for seed in range(5)]
    alone = compare_rat_models(fit_rats(rats[:2], ["sequence-1+bias"]))
    assert alone["log_bayes_factor"][0] > 100
    table = weigh_learning(hold_out_days(rats, ["sequence-1", "factorized"]))
    assert not table["learns"].any() and table["p"].notna().sum() == 2
    assert (table["gain"][table["model"] == "constant"] < -1000).all()


def test_the_report_opens_with_the_verdict(tmp_path):
    learners = [life.rat for life in lives(Learner.named("sequence-1", {"beta": 4}), 4, seed=1)]
    for rats, said in (
        (learners, "These animals learn"),
        ([habitual_rat(seed, 4, 600) for seed in range(4)], "No SARSA model reliably"),
    ):
        findings = report_rats(rats, tmp_path, ["sequence-1"]).attrs["findings"]
        assert findings[0].startswith(said)
        assert said in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_a_day_s_own_choices_do_not_fit_it():
    """Had the last day been fitted, the score of the day two before it would move with it."""
    rat = habitual_rat(1, 5, 600)
    other = replace(
        rat, days=(*rat.days[:-1], replace(ritual_rat(1, 1, 600).days[0], session="day-5"))
    )
    one, changed = (
        hold_out_days([own], ["sequence-1"])
        .query("model == 'constant'")
        .set_index("session")["nll"]
        for own in (rat, other)
    )
    assert list(one.index) == ["day-2", "day-3", "day-4", "day-5"]
    assert list(one == changed) == [False, True, False, False]


@pytest.mark.parametrize("name", ["sequence-2", "factorized"])
def test_habit_knows_nothing_of_a_choice_or_of_what_follows(name):
    day = habitual_rat(3, 1, 300).days[0]
    habit = Habit(Replay.of(Rat("a", "g", (day,)), find_model(name), PAPER))
    cut = np.flatnonzero((day.kinds == PRESSED) & (np.diff(day.times, prepend=0) > 300_000))[20]
    row = np.searchsorted(habit._steps.time, day.times[cut])
    idle = Day("one", day.duration, day.times[:cut], day.kinds[:cut])
    assert REWARDED in idle.kinds
    blind = Habit(Replay.of(Rat("a", "g", (idle,)), find_model(name), PAPER))
    blind._edges = habit._edges
    rows, count = np.arange(row + 1), -25 if name.startswith("seq") else None  # but for the states
    assert blind._steps.action[row] != habit._steps.action[row]
    np.testing.assert_allclose(blind.terms(rows)[:count], habit.terms(rows)[:count])
