import math

import numpy as np
import pytest

from vending.analysis.rats import (
    Timing,
    action_frequencies,
    action_rates,
    fit_rats,
    score_rats,
    sequence,
)
from vending.analysis.rats.days import Day, Rat
from vending.analysis.rats.models import PAPER, Parameters, find_model
from vending.analysis.rats.replay import Replay
from vending.task.errors import InputError


def day(script, seconds):
    """A day from text such as ``p1 r1 v2``: a press and a reward at 1 s, and a visit at 2 s."""
    times = [round(float(word[1:]) * 1e6) for word in script.split()]
    kinds = ["pvr".index(word[0]) for word in script.split()]
    return Day("one", round(seconds * 1e6), np.array(times, np.int64), np.array(kinds, np.int64))


def replay(model, *days, timing=PAPER):
    return Replay.of(Rat("a", "g", days), find_model(model), timing)


def test_sequence_steps_hold_waits_forgetting_and_free_rewards():
    steps = sequence.day_steps(day("p1 r1 v2 v3 r9.5 p10 v11", 12), PAPER, 2)
    found = [
        (time / 1e6, sequence.state_name(state, 2), "pvew"[action], weight)
        for time, action, _, weight, state in zip(*steps, strict=True)
    ]
    assert found == [
        (1, "FO", "p", 1),
        (2, "LP&RD", "e", 1),
        (3, "RD&MR", "v", 1),
        (5.5, "MR&ME", "w", 1),
        (8, "MR&ME", "w", 1),
        (9.5, "FO", "w", 0),  # learnt from, but not chosen
        (10, "FO&RD", "p", 1),
        (11, "RD&LP", "e", 1),
    ]


def test_sequence_updates_step_by_step_and_across_days():
    first, second = day("p1 r1 v2 p3 r3 v4 p5", 6), day("p1 r1 v2 p3", 4)
    own = replay("sequence-1", first, second)
    fo_press = 0.4 * -0.1
    rd_eat = 0.4 * 1
    mr_press = 0.4 * (-0.1 + 0.7 * rd_eat)
    rd_eat_again = rd_eat + 0.4 * (1 + 0.7 * mr_press - rd_eat)
    press = [0, 0, 0, 0, mr_press, fo_press, 0, mr_press]
    magazine = [0, 0, 0, rd_eat, 0, 0, rd_eat_again, 0]
    np.testing.assert_allclose(own.values(Parameters()), [press, magazine])
    taken = [0, 0, 0, rd_eat, mr_press, fo_press, rd_eat_again, mr_press]
    nll = sum(math.log(2 + math.exp(2 * q)) - 2 * q for q in taken)
    assert own.predict(Parameters()).nll == pytest.approx(nll)


def test_factorized_updates_step_by_step():
    own = replay("factorized", day("p0 r0 v1 p2 r2 v3 p4", 5), timing=Timing(step=1))
    d = math.exp(-1 / 4)
    # Traces of LP, ME, MR and RD before each step. Before the first there is none to learn with.
    x1, x2 = np.array([d, 0, 0, d]), np.array([d**2, 0, d, d**2])
    x3, x4 = np.array([d, 0, d**2, d]), x2
    eat = 0.4 * 1 * x1  # at step 2: the meal of step 1
    delta = -0.1 + 0.7 * eat @ x3  # at step 3: the press of step 2
    press = 0.4 * delta * x2
    values = own.values(Parameters())
    np.testing.assert_allclose(values[:, 3], [0, eat @ x3], atol=1e-12)
    np.testing.assert_allclose(values[:, 4], [press @ x4, 0], atol=1e-12)


def test_factorized_matches_its_equations_on_a_random_day():
    rng = np.random.default_rng(0)
    kinds, steps = rng.integers(3, size=150), np.sort(rng.choice(900, 150, replace=False))
    own = replay("factorized", Day("one", 90_000_000, steps * 100_000, kinds))
    p, decay = Parameters(alpha=0.2, trace=2.0), math.exp(-0.1 / 2)
    w, e, x = np.zeros((4, 4)), np.zeros((4, 4)), np.zeros(4)
    happens, food, last, expected = dict(zip(steps, kinds, strict=True)), False, 3, []
    for step in range(900):
        action = {0: 0, 1: 2 if food else 1}.get(happens.get(step), 3)
        q = w @ x
        expected.append(q[[0, 2 if food else 1]] - q[3])
        w += 0.2 * ([-0.1, 0, 1, 0][last] + 0.7**0.1 * q[action] - w[last] @ e[last]) * e
        e *= decay
        e[action], last = x, action
        if step in happens:
            x[action] = 1  # with no action, what happened is a reward: event 3
            food = action == 3 or (food and action == 0)
        x *= decay
    np.testing.assert_allclose(own.values(p), np.transpose(expected), atol=1e-12)


def test_sets_of_parameters_learn_side_by_side_as_they_do_alone():
    own = replay("factorized", day("p1 r1 v3 p4 r6 p6.05 v9", 12), day("p1 r1 v2", 4))
    sets = [Parameters(0.05 * n, 0.08 * n, cost=-0.1 * n, trace=1.0 * n) for n in range(1, 12)]
    rows = np.arange(3, 160, 7)
    alone = [own.values(p)[:, rows] for p in sets]
    np.testing.assert_allclose(own.values_at(sets, rows), alone, atol=1e-12)


def test_the_wait_and_the_step_decide_the_choices_and_memory_does_not():
    one = day("p1 v1 r1 v12.05 v12.07", 20)
    assert replay("sequence-1", one).choices == 4 + 4 + 3
    assert replay("sequence-20", one, timing=Timing(forget=0.5)).choices == 4 + 4 + 3
    assert replay("sequence-1", one, timing=Timing(wait=5)).choices == 4 + 2 + 1
    assert replay("factorized", one).choices == 200 + 2  # two steps hold a second action
    with pytest.raises(InputError, match="the limit is 10,000,000"):
        replay("factorized", *[day("p1", 80_000)] * 2, timing=Timing(step=0.01))


def test_there_is_no_lever_before_the_first_day_with_a_press():
    own = replay("sequence-1", day("v1 v2", 3), day("p1", 2))
    assert own.predict(Parameters(beta=0.0)).nll == pytest.approx(2 * math.log(2) + math.log(3))


def test_diverging_values_give_a_clear_result_and_fits_keep_away_from_them():
    rng = np.random.default_rng(0)
    times = np.sort(rng.integers(20_000 * 10**6, size=1500))
    rats = [Rat("a", "g", (Day("one", 20_000 * 10**6, times, rng.integers(3, size=1500)),))]
    slow = Timing(step=1)
    row = score_rats(
        rats, "factorized", {"alpha": 1, "trace": 60, "gamma": 0.99}, timing=slow
    ).iloc[0]
    assert row["status"] == "values diverge in session one"
    assert row["nll"] == row["bic"] == row["frequency_error"] == math.inf
    for method in ("likelihood", "frequency"):
        fit = fit_rats(rats, ["factorized"], method=method, timing=slow).iloc[0]
        assert fit["status"] == "ok" and math.isfinite(fit["nll"])


def test_frequencies_given_a_trace_and_a_sequence():
    rats = [Rat("a", "g", (day("p0 p2 v3 p4 v20", 21),))]
    table = action_frequencies(rats).query("day == 'last'")
    found = table.set_index(["given", "context", "action"])["frequency"]
    # Three passages through LP end in a press, a visit and forgetting; FO's long one counts once.
    assert found["last event", "LP", "press"] == found["last event", "LP", "visit"] == 1 / 3
    assert found["last event", "FO", "visit"] == 1 / 2
    integral = sum(4 * (1 - math.exp(-gap / 4)) for gap in (2, 2, 17))
    assert found["trace", "LP", "press"] == pytest.approx(2 * math.exp(-0.5) / integral, rel=0.02)
    assert ("trace", "RD", "press") not in found


def test_rates_allow_for_a_short_last_block():
    rates = action_rates([Rat("a", "g", (day("p1 p2 p301 v400", 420),))])
    assert list(rates["per_minute"]) == pytest.approx([0.4, 0.5, 0, 0.5])
