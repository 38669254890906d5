from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from fmri.scanner_logs import ONE, TWO
from handmade_blocks import ONE as ONE_ACTION
from handmade_blocks import block, recording

from vending.analysis import trace
from vending.analysis.fmri import prepare_runs
from vending.analysis.fmri.updates import MODULATORS, updates
from vending.analysis.models.catalogue import get_model
from vending.analysis.planning.simulation import play

LEFT, RIGHT = 0, 1


def learn(played, model="kalman", **given):
    chosen = get_model(model)
    parts = updates(played, chosen.trace([played], chosen.complete(given))[0])
    return [pd.DataFrame(part, columns=list(MODULATORS)) for part in parts]


def test_a_rewarded_press_and_its_outcome_worked_by_hand():
    # From C = I and nu = 2: s = 4, and the pressed action and the background each gain 1/4.
    presses, outcomes = learn(block(1, [(0.2, LEFT), (1.5, LEFT)], [(1.0, 0, False)]), nu=2)
    assert presses.iloc[0].tolist() == [0, 0, 0, 0.25, 0]
    assert outcomes.iloc[0].tolist() == [0.25, 0.25, 1, 0.25, 0]
    # Now Ca = (1/2, 0, 1/2) and s = 3, and half a snack is expected.
    assert presses.iloc[1].tolist() == pytest.approx([-1 / 12, -1 / 12, -0.5, 1 / 12, 0])


def test_an_outcome_on_a_wait_step_moves_action_and_background_apart():
    # After one press, a wait has Ca = (-1/4, 0, 3/4) and s = 11/4.
    _, outcomes = learn(block(1, [(0.2, LEFT)], [(2.0, 0, True)]), nu=2)
    assert outcomes.iloc[0].tolist() == pytest.approx([-1 / 11, 3 / 11, 1, -3 / 44, 0])


def test_a_snack_credited_to_the_wrong_action_updates_the_other_contingency():
    _, outcomes = learn(block(1, [(0.5, RIGHT)], [(1.0, 0, True)]), nu=2)
    assert outcomes.iloc[0].tolist() == [0, 0.25, 1, 0, 0.25]


def test_a_different_snack_with_one_action():
    played = block(1, [(0.5, LEFT)], [(1.0, 1, True)], earns=ONE_ACTION, free_snack="cookies")
    _, outcomes = learn(played, nu=2)
    assert outcomes.iloc[0].tolist() == pytest.approx([0, 0.25, 1, 0.25, np.nan], nan_ok=True)


def test_a_signalled_outcome_has_no_update():
    played = block(1, [(0.5, LEFT)], [(1.0, 0, False), (5.0, 0, True)], signalled=True)
    assert learn(played)[1]["delta_ao"].isna().tolist() == [False, True]


@pytest.mark.parametrize("model", ["kalman", "kalman-drift", "prediction-error", "mbrl"])
def test_outcomes_and_unrewarded_presses_carry_the_traced_step(model):
    chosen = get_model(model)
    (played,) = play(TWO[:1], chosen, chosen.complete({}), 3, "bursts")
    presses, outcomes = learn(played, model)
    steps = trace(recording(played), model)
    first = steps[steps["outcome"] == 1]
    own = outcomes[played.outcome_snacks == 0]
    assert len(first) > 2
    for ours, theirs in {
        "delta_ao": "change_left_o1",
        "delta_xo": "change_background_o1",
        "prediction_error": "error_o1",
        "delta_other": "change_right_o1",
    }.items():
        assert own[ours].tolist() == pytest.approx(first[theirs].tolist())
    pressed = steps[steps["action"] != "wait"].reset_index()
    plain = (pressed["action"] == "right") & (pressed["outcome"] == 0)
    assert plain.any()
    assert presses["delta_ao"][plain].tolist() == pressed["change_right_o2"][plain].tolist()
    if "covariance_right" in steps:
        assert presses["covariance"][plain].tolist() == pressed["covariance_right"][plain].tolist()
    else:
        assert presses["covariance"].isna().all()


@pytest.mark.parametrize("plan", [TWO, ONE[1:]])
@pytest.mark.parametrize("k", [0, 0.4, 1, 5])
def test_no_update_uses_an_outcome_before_it_was_shown(plan, k):
    model = get_model("kalman")
    (played,) = play(plan[:1], model, model.complete({}, len(plan[0].earns)), 2, "bursts")
    presses, outcomes = learn(played, k=k)
    assert len(outcomes) > 3
    for shown, onset in enumerate(played.outcome_times):
        fields = ("outcome_times", "outcome_snacks", "outcome_free")
        so_far = replace(played, **{name: getattr(played, name)[:shown] for name in fields})
        early_presses, early_outcomes = learn(so_far, k=k)
        before = played.press_times <= onset
        np.testing.assert_allclose(early_presses[before], presses[before], atol=1e-12)
        np.testing.assert_allclose(early_outcomes, outcomes[:shown], atol=1e-12)


def test_the_studys_default_regressors_rest_on_no_bound_and_differ(study_logs):
    runs = prepare_runs(study_logs, protocol="exp1")
    assert runs[0].learning.model == "habit+kalman" and 1 < runs[0].learning.values["nu"] < 20
    events = pd.concat(run.events for run in runs)
    assert events["delta_xo"].corr(events["prediction_error"]) < 0.8


def test_a_learner_in_time_gives_each_event_one_second_from_what_came_before():
    played = block(1, [(0.02, LEFT), (0.08, RIGHT)], [(0.05, 0, False)])
    presses, outcomes = learn(played, "habit+kalman", nu=2)
    assert presses.iloc[0].tolist() == [0, 0, 0, 0.25, 0]
    assert outcomes.iloc[0].tolist() == [0.25, 0.25, 1, 0.25, 0]
