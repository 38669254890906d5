from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from handmade_blocks import block, recording
from pytest import approx
from scipy.optimize import minimize

from vending.analysis import (
    InputError,
    Parameter,
    Rule,
    cohorts,
    fit,
    fit_pooled,
    negative_log_likelihood,
    play_fitted,
    read_logs,
    recordings,
    simulate,
    summarise_play,
    trace,
)
from vending.analysis.cli import main
from vending.analysis.inference.hierarchy import Fitter
from vending.analysis.inference.verdict import verdict
from vending.analysis.models.catalogue import get_model
from vending.analysis.planning.population import population
from vending.task.protocol import load_protocol

EXAMPLES = Path(__file__).parents[1] / "examples"
FADING = f"habit+{EXAMPLES / 'fading.py'}"
KALMAN = ["habit+kalman"]


def people(model="habit+kalman", count=30, protocol="exp1", seed=1, **given):
    group = replace(population(load_protocol(protocol), model, None, "bursts", seed), given=given)
    return [group.person(index) for index in range(count)]


@pytest.fixture(scope="module")
def study_pooled(study_logs):
    return fit_pooled(study_logs)


def test_the_study_learns_and_is_predicted_well(study_pooled):
    table = study_pooled.evidence.set_index("model")
    assert table["learns"].tolist() == [False, True, True, True, True]
    kalman = table.loc["habit+kalman"]
    assert kalman["n_choices"] == 27_297
    assert kalman["choice_nll"] < 3750 and kalman["rating_rmse"] < 1.2
    assert kalman["gain"] == approx(table["choice_nll"]["habit"] - kalman["choice_nll"])
    assert "Participants learn" in next(verdict(study_pooled.evidence))


def test_the_shipped_population_is_the_studys(study_pooled):
    for name, rows in study_pooled.population.groupby("model"):
        shipped = get_model(name).study.loc[rows["parameter"], "mean"]
        assert rows["mean"].to_numpy() == approx(shipped.to_numpy(), rel=0.02, abs=0.01)


def test_the_fitted_people_play_like_the_real_ones_and_predict_the_signal(study_logs, study_pooled):
    table = summarise_play(play_fitted(study_logs, study_pooled)).set_index(["protocol", "source"])
    real, played = (table.loc["exp1", source] for source in ("participants", "habit+kalman"))
    assert real["contingent_share"] == approx(64.6, abs=0.05) and played["contingent_share"] > 59
    assert played["presses_per_block"] == approx(real["presses_per_block"], rel=0.1)
    assert played["switches"] == approx(real["switches"], abs=0.7)
    assert table["contingent_share"]["exp1", "habit"] == approx(50, abs=2)
    assert table["contingent_share"]["exp1-signalled", "habit+kalman"] == approx(51.2, abs=3)


def test_the_main_weight_agrees_between_halves_of_the_run(study):
    halves = [
        fit_pooled([replace(r, blocks=r.blocks[half]) for r in study], KALMAN)
        .estimates.query("parameter == 'background'")["estimate"]
        .to_numpy()
        for half in (slice(3), slice(3, 6))
    ]
    assert np.corrcoef(halves)[0, 1] > 0.7


@pytest.mark.parametrize("protocol", ["exp1", "exp2"])
@pytest.mark.parametrize(("model", "learns"), [("habit+kalman", True), ("habit", False)])
def test_the_verdict(protocol, model, learns):
    evidence = fit_pooled(people(model, 24, protocol), KALMAN).evidence
    assert evidence["learns"].tolist() == [False, learns]
    assert ("No learning was found" in next(verdict(evidence))) != learns


def test_a_habit_that_the_model_lacks_is_not_called_learning():
    recorded = people(FADING, own=0, background=0, groove=4, lapse=-20)
    evidence = fit_pooled(recorded, KALMAN).evidence.iloc[1]
    assert evidence["p"] < 0.05, "its beliefs do stand in for the habit"
    assert not evidence["learns"]


def test_a_model_of_ones_own_with_a_term_and_a_lapse():
    found = fit_pooled(people(FADING, 16, groove=2, lapse=-3, own=4, background=8), [FADING])
    means = found.population.query("model == 'habit+fading'").set_index("parameter")["mean"]
    assert means["lapse"] == approx(-3, abs=0.8) and means["groove"] > 0.5
    assert found.evidence["p"].iloc[1] < 0.01


def test_a_rules_own_terms_are_not_learning():
    recorded = people(FADING, own=0, background=0, groove=4, lapse=-20)
    evidence = fit_pooled(recorded, [FADING]).evidence.iloc[1]
    assert evidence["p"] < 0.05 and not evidence["learns"]


def test_a_rule_in_numbers_joins_habit_but_is_left_out_where_there_is_a_cue():
    model = f"habit+{EXAMPLES / 'noisy_or.py'}"
    evidence = fit_pooled(
        [*people(count=2), *people(count=2, protocol="exp1-signalled")], [model]
    ).evidence
    assert evidence["choice_nll"].notna().tolist() == [True, True, True, False]
    assert "knows no cue" in evidence["note"].iloc[3]


def test_the_papers_method_takes_a_rule_with_many_parameters():
    def update(state, parameters, left, right, o1, o2):
        l1, l2, r1, r2, b1, b2 = state
        one, two = o1 - l1 * left - r1 * right - b1, o2 - l2 * left - r2 * right - b2
        a, b, c, d = parameters
        return (
            l1 + a * left * one,
            l2 + a * left * two,
            r1 + b * right * one,
            r2 + b * right * two,
            b1 + c * one,
            b2 + d * two,
        )

    rates = tuple(Parameter(name, 0.001, 1, 0.05) for name in "abcd")
    rule = Rule("four", rates, lambda parameters: (0.0, 0.0, 0.0, 0.0, 0.0, 0.0), update)
    (person,) = people("prediction-error", 1)
    nll = fit([replace(person, blocks=person.blocks[:2])], ["prediction-error", rule])["nll"]
    assert nll[1] <= nll[0] + 0.01


def test_a_rule_that_cannot_be_compiled_says_why():
    def update(state, parameters, step):
        return (state[0] + (1 if step.causes[0] > 0.5 else 0),)

    rule = Rule("iffy", Parameter("a", 0, 1, 0.5), lambda p, c, o: (np.zeros((c, o)),), update)
    with pytest.raises(InputError, match=r"iffy.*multiply by a comparison"):
        fit_pooled(people(count=1), [rule])


def test_the_kalman_filter_in_time_follows_its_equations():
    played = block(1, [(0.25, 0), (1.42, 1)], [(1.0, 0, False), (2.0, 1, True)], duration=3)
    M, C, a, expected = np.zeros((3, 2)), np.eye(3), np.array([0.0, 0, 1]), []
    for tick in range(30):
        a[:2] = {2: (1, 0), 14: (0, 1)}.get(tick, a[:2] * np.exp(-0.1 / 3))
        o = np.array([tick == 10, tick == 20]) / 0.1
        gain = C @ a / (2 / 0.1 + a @ C @ a)
        M, C = M + np.outer(gain, o - a @ M), C - np.outer(gain, a @ C)
        expected.append(M.ravel())
    found = trace(recording(played), "habit+kalman", {"nu": 2}).loc[:, "left_o1":"background_o2"]
    assert found.to_numpy() == approx(np.array(expected))


@pytest.mark.parametrize("protocol", ["exp1", "exp2"])
def test_no_term_sees_the_future(protocol):
    (person,) = people(count=1, protocol=protocol)
    whole, cut = person.blocks[0], person.blocks[0].outcome_times[3]
    presses, outcomes = whole.press_times < cut, whole.outcome_times < cut
    early = replace(
        whole,
        **{
            n: v[presses if "press" in n else outcomes]
            for n, v in vars(whole).items()
            if isinstance(v, np.ndarray)
        },
    )
    for part in get_model("habit+kalman").parts([whole.conditions])[:-1]:
        a, b = (
            np.vstack([part.rows(r).terms, *(part.learn(r, [{"nu": 3}]) if part.learnt else ())])
            for r in (recording(whole), recording(early))
        )
        rows = presses.sum() if part.name == "choice" else cut // 100_000 + 1
        assert rows and np.array_equal(a[:, :rows], b[:, :rows])


def test_nothing_from_a_held_out_block_reaches_the_fit_that_predicts_it():
    recorded, others = people(count=8), people("habit+tally", 8, seed=2)
    swapped = [
        replace(r, blocks=(o.blocks[0], *r.blocks[1:]))
        for r, o in zip(recorded, others, strict=True)
    ]
    a, b = (fit_pooled(own, KALMAN).fits[1] for own in (recorded, swapped))
    assert a.shared[1] == approx(b.shared[1], rel=0.002)
    assert a.shared[2] != approx(b.shared[2], rel=0.002)
    for one, two in zip(a.parts, b.parts, strict=True):
        assert one.pooling.weights[1] == approx(two.pooling.weights[1], abs=0.03)
        assert one.pooling.weights[2] != approx(two.pooling.weights[2], abs=0.03)


def test_an_estimate_is_the_mode_of_that_persons_posterior():
    recorded, model = people(count=8), get_model("habit+kalman")
    fitted = Fitter(cohorts(recorded)[0]).fit(model)
    part, prior = fitted.parts[0].part, fitted.population.set_index("parameter")
    rows, prior = part.rows(recorded[0]), prior.loc[list(part.weights)]
    terms = np.vstack([rows.terms, *part.learn(recorded[0], fitted.shared)]).astype(float)

    def cost(z):
        odds = (prior["mean"].to_numpy() + z * prior["sd"].to_numpy()) @ terms
        return np.logaddexp(0, (1 - 2 * rows.answers) * odds).sum() + z @ z / 2

    mode = prior["mean"] + minimize(cost, np.zeros(len(prior))).x * prior["sd"]
    found = fitted.estimates.query("participant == '001'").set_index("parameter")
    assert ((found["estimate"] - mode) / found["sd"]).abs().max() < 0.02
    nll = negative_log_likelihood(recorded[0], model, found["estimate"].to_dict())
    assert nll == approx(
        cost((mode - prior["mean"]) / prior["sd"])
        - np.sum(((mode - prior["mean"]) / prior["sd"]) ** 2) / 2,
        abs=0.1,
    )


def test_the_rules_parameter_is_recovered():
    for nu in (0.5, 10):
        found = fit_pooled(people(nu=nu, own=3 + nu / 2, background=6 + nu), KALMAN)
        assert np.log(found.fits[1].shared[0]["nu"] / nu) == approx(0, abs=0.7)


def test_one_person_gets_estimates_but_no_verdict_and_can_be_simulated_again(tmp_path, capsys):
    simulate("exp1", None, 1, 3, tmp_path / "data")
    main(["fit", str(tmp_path / "data"), "--out", str(tmp_path), "--models", "habit+kalman"])
    assert "no verdict on learning: a verdict needs at least 8" in capsys.readouterr().out
    assert not (tmp_path / "fits.csv").exists()
    estimates = pd.read_csv(tmp_path / "estimates.csv").set_index(["model", "parameter"])
    assert 0 < estimates["sd"]["habit+kalman", "background"] < 3.5
    again = simulate(
        "exp2", "habit+kalman", 2, 1, tmp_path / "again", fits=tmp_path / "estimates.csv"
    )
    assert again["own"].tolist() == approx([estimates["estimate"]["habit+kalman", "own"]] * 2)


@pytest.mark.parametrize("protocol", ["exp1", "exp1-signalled", "exp2"])
def test_the_player_keeps_the_tasks_schedule(protocol, tmp_path):
    simulate(protocol, None, 2, 1, tmp_path, pressing="bursts")
    for logged, played in zip(
        recordings(read_logs(tmp_path)), people(count=2, protocol=protocol), strict=True
    ):
        for a, b in zip(logged.blocks, played.blocks, strict=True):
            assert np.array_equal(a.outcome_times, b.outcome_times)
            assert np.array_equal(a.outcome_snacks, b.outcome_snacks)


def test_what_the_data_do_not_determine_is_left_empty(study):
    fits = fit(study, ["mbrl"])
    idle = fits["tau"] == 0
    assert idle.sum() > 10 and fits["k"].median() != 5
    assert fits[["alpha", "k"]].isna().eq(idle, axis=0).all().all()


def test_fit_leaves_out_the_excluded(tmp_path):
    simulate("exp1", None, 2, 1, tmp_path / "data")
    (tmp_path / "p.csv").write_text("participant,exclude\nsub-001,yes")
    words = ["--participants", tmp_path / "p.csv", "--models", "habit", "--out", tmp_path / "out"]
    main(["fit", *map(str, [tmp_path / "data", *words])])
    assert set(pd.read_csv(tmp_path / "out" / "estimates.csv")["participant"]) == {2}
