from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from reference import SECOND, block
from scipy.optimize import minimize

from vending.analysis import (
    InputError,
    Parameter,
    Rule,
    compare,
    comparisons,
    fit,
    fit_group,
    fit_recordings,
    left_out,
    negative_log_likelihood,
    read_logs,
    recordings,
    simulate,
    trace,
)
from vending.analysis.cli import main
from vending.analysis.data.recordings import Recording
from vending.analysis.inference.fitting import fitted_models
from vending.analysis.models._threshold.likelihood import Likelihood
from vending.analysis.models.catalogue import PAPERS, get_model
from vending.analysis.planning.simulation import simulate_recording
from vending.task.protocol import load_protocol

EXAMPLE = Path(__file__).parents[1] / "examples" / "noisy_or.py"
BEST_KNOWN = {
    "kalman": 14580.5,
    "kalman-drift": 13637.3,
    "prediction-error": 14754.5,
    "mbrl": 18792.3,
    "static": 16040.2,
    "repeat": 5236.1,
    "kalman+repeat": 5039.3,
    "prediction-error+repeat": 5067.3,
    "mbrl+repeat": 5105.7,
}


def simulated(protocol, model="kalman", index=0, **values):
    design, chosen = load_protocol(protocol), get_model(model)
    return simulate_recording(
        design, index, chosen, chosen.complete(values, design.settings.actions), 3
    )


@pytest.fixture(scope="module")
def study_fits(study):
    return fit_recordings(study)


def test_the_study_fits_as_well_as_the_best_known(study_fits):
    totals = study_fits.groupby("model")[["nll", "n_choices"]].sum()
    assert set(totals.index) == {model.name for model in PAPERS}
    assert (totals.n_choices == 27297).all()
    for model, best in BEST_KNOWN.items():
        assert best - 30 < totals.nll[model] < best + 0.05


def test_reported_parameters_give_the_reported_nll_across_the_k_interval(study, study_fits):
    for recording, model, row in fitted_models(study, study_fits):
        values = model.select(row)
        for k in [row["k_low"], values.get("k"), max(row["k_low"], row["k_high"] - 1e-6)]:
            given = values | ({"k": k} if model.rule else {})
            assert negative_log_likelihood(recording, model, given) == pytest.approx(
                row["nll"], abs=1e-5
            )


def test_a_model_never_fits_worse_than_one_nested_in_it(study_fits):
    nll = study_fits.pivot(index="participant", columns="model", values="nll")
    assert (nll["kalman-drift"] <= nll["kalman"] + 0.01).all()
    for name in [name for name in nll if name.endswith("+repeat")]:
        assert (nll[name] <= nll[["repeat", name.removesuffix("+repeat")]].min(axis=1) + 0.01).all()


@pytest.mark.parametrize("protocol", ["exp1", "exp1-signalled", "exp2"])
@pytest.mark.parametrize("name", ["kalman", "prediction-error+repeat", "mbrl", "kalman-drift"])
def test_no_general_optimiser_beats_the_fit(protocol, name):
    likelihood, model = Likelihood(simulated(protocol).blocks[:2]), get_model(name)
    best = likelihood.maximise(model)
    free = [p for p in model.parameters(likelihood.choices.actions) if p.name != "k"]

    def nll(scaled, k):
        values = {p.name: float(p.from_scale(z)) for p, z in zip(free, scaled, strict=True)}
        return likelihood.at(model, values | {"k": k})

    starts = [
        (best, best["k"]),
        *((model.complete({}, likelihood.choices.actions), k) for k in (0.5, 1, 3)),
    ]
    for values, k in starts:
        start = [p.to_scale(values[p.name]) for p in free]
        assert minimize(nll, start, (k,), "Nelder-Mead").fun > best["nll"] - 0.01


def test_fits_do_not_depend_on_the_number_of_cores():
    recorded = [simulated("exp1", index=index) for index in range(4)]
    pd.testing.assert_frame_equal(
        fit_recordings(recorded, jobs=1), fit_recordings(recorded, jobs=2), check_exact=True
    )


def test_the_group_fit_recovers_shared_parameters():
    recorded = [simulated("exp1", index=index, nu=5, k=1, tau=10) for index in range(25)]
    found = fit_group(recorded)
    assert found["nll"] == pytest.approx(
        sum(
            negative_log_likelihood(r, "kalman", get_model("kalman").select(found))
            for r in recorded
        )
    )
    assert [found["nu"], found["k"], found["tau"]] == pytest.approx([5, 1, 10], rel=0.25)


def test_odd_participants_are_fitted_or_listed():
    outcomes = [(2 * SECOND, 0, False), (5 * SECOND, 0, True)]
    one_sided = block([(s * SECOND + 5, 0) for s in (1, 2, 3, 7, 8)], outcomes)
    recorded = [
        Recording(
            "one-sided", "", "p", (one_sided, block([], outcomes, number=2)), unfinished=(3,)
        ),
        Recording("one-press", "", "p", (block([(5, 1)], outcomes),)),
        Recording("idle", "", "p", (block([], outcomes),)),
        Recording("untimed", "", "p", (block([(5, 1)], []),)),
        Recording("stopped", "", "p", ()),
    ]
    fits = fit_recordings(recorded)
    assert set(fits.participant) == {"one-sided", "one-press"}
    assert np.isfinite(fits[["nll", "bic"]]).all(axis=None)
    assert fits.set_index(["participant", "model"]).on_bound["one-sided", "repeat"] == "rho"
    assert left_out(recorded).set_index("participant").reason.to_dict() == {
        "one-sided": "block 3 is unfinished",
        "idle": "not fitted: no presses",
        "untimed": "not fitted: no outcome times",
        "stopped": "not fitted: no finished block",
    }


def test_comparison_by_hand():
    fits = pd.DataFrame(
        {
            "participant": ["a", "a", "b", "b"],
            "model": ["kalman", "static"] * 2,
            "n_choices": 100,
            "n_parameters": [3, 1] * 2,
            "nll": [40, 60, 65, 64],
            "bic": [90, 120, 140, 132],
        }
    )
    row = compare(fits).set_index("model").loc["kalman"]
    assert (row.reference, row.log_bayes_factor, row.n_for, row.n_against) == ("static", 11, 1, 1)
    assert row.pseudo_r2 == pytest.approx(1 - 105 / (200 * np.log(2)))
    assert row.likelihood == pytest.approx((np.exp(-0.4) + np.exp(-0.65)) / 2)
    with pytest.raises(InputError, match="same choices"):
        compare(fits[1:])


def test_the_command_writes_the_table_that_python_returns(tmp_path, capsys):
    main(["simulate", "--participants", "2", "--out", str(tmp_path / "data")])
    main(["fit", str(tmp_path / "data"), "--out", str(tmp_path / "out")])
    printed = capsys.readouterr().out
    assert "without the repeat term" in printed
    assert "with the repeat term" in printed
    written = pd.read_csv(tmp_path / "out" / "fits.csv", dtype={"participant": str})
    returned = fit(read_logs(tmp_path / "data"), jobs=1)
    assert list(written.participant.unique()) == ["001", "002"]
    assert list(written.columns) == list(returned.columns)
    assert written.nll.tolist() == pytest.approx(returned.nll.tolist())
    with pytest.raises(SystemExit, match="model is kalmann; it must be"):
        main(["fit", str(tmp_path / "data"), "--out", str(tmp_path / "no"), "--models", "kalmann"])
    assert not (tmp_path / "no").exists()


def test_a_model_from_a_file_is_simulated_fitted_and_traced(tmp_path):
    model = get_model(EXAMPLE)
    simulate("exp1", model, 6, 1, tmp_path, {"tau": 20})
    logs = read_logs(tmp_path)
    fits = fit(logs, ["kalman", model])
    assert compare(fits, "kalman").set_index("model").log_bayes_factor["noisy-or"] > 10
    steps = trace(recordings(logs)[0], model)
    assert steps.filter(regex="^(left|right|background)_").stack().between(0, 1).all()


def test_a_rule_that_diverges_is_fitted_where_it_does_not():
    rule = get_model("prediction-error").rule
    wild = replace(rule, name="wild", parameters=(Parameter("alpha", 0.001, 500, 0.05),))
    fits = fit_recordings([simulated("exp1")], [rule, wild])
    assert fits.nll[1] == pytest.approx(fits.nll[0], abs=0.01)


def test_a_malformed_rule_is_refused():
    rate = (Parameter("rate", 0, 1, 0.1),)
    with pytest.raises(InputError, match="tuples of one length"):
        Rule("short", rate, lambda p: (0.0,) * 6, lambda s, *rest: s[:5])


@pytest.mark.parametrize("grid", [(), [0.3, 0.4], np.linspace(0, 1, 9) ** 4])
def test_a_parameter_spans_its_bounds_whatever_its_grid(grid):
    values = Parameter("rate", 0, 1, 0.1, grid).values(48)
    assert (values[0], values[-1]) == (0, 1)


def test_a_rate_from_zero_is_searched_near_zero(study):
    rule = get_model("prediction-error").rule
    own = replace(rule, name="own", parameters=[Parameter("a", 0, 1, 0.1)])
    fits = fit_recordings(study[1:2], [rule, own])
    assert fits.nll[1] < fits.nll[0] + 0.01


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
def test_a_rule_that_raises_stops_the_fit():
    def update(state, parameters, left, right, o1, o2):
        if not (left or right):
            raise ValueError("a wait")
        return state

    rule = Rule("fragile", (Parameter("rate", 0, 1, 0.1),), lambda p: (0.0,) * 6, update)
    with pytest.raises(InputError, match="the learning rule raised"):
        fit_recordings([simulated("exp1")], [rule])


def test_a_fault_in_a_model_file_is_named(tmp_path):
    (tmp_path / "own.py").write_text("x = 1\ny = x / 0\n")
    with pytest.raises(InputError, match=r"own\.py, row 2: ZeroDivisionError"):
        get_model(tmp_path / "own.py")


def test_fits_read_back_from_their_file_still_match(study, study_fits, tmp_path):
    study_fits.to_csv(tmp_path / "fits.csv")
    saved = pd.read_csv(tmp_path / "fits.csv")
    assert len(fitted_models(study, saved)) == len(study_fits)
    assert len(comparisons(saved)) == len(PAPERS)
    with pytest.raises(InputError, match="no row of the fits"):
        fitted_models(study, saved.assign(participant="other"))
