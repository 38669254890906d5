from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import approx_fprime

from vending.analysis.cli import main
from vending.analysis.rats import (
    Timing,
    compare_rat_models,
    fit_rats,
    hold_out_days,
    report_rats,
    score_rats,
)
from vending.analysis.rats.fitting import METHODS
from vending.analysis.rats.models import PAPER, Parameters, find_model
from vending.analysis.rats.objectives import Space
from vending.analysis.rats.replay import Replay
from vending.analysis.rats.simulation import Learner, lives

TRUTH = {"alpha": 0.2, "gamma": 0.6, "beta": 3.0, "cost": -0.15}


def simulated(model, values, count=1):
    return [life.rat for life in lives(Learner.named(model, values), count, seed=1)]


@pytest.fixture(scope="module")
def rats():
    return [replace(rat, group="all") for rat in simulated("sequence-2", TRUTH, 4)]


def test_a_group_s_sequence_parameters_are_recovered(rats):
    fit = fit_rats(rats, ["sequence-2"], per="group").iloc[0]
    assert dict(fit[list(TRUTH)]) == pytest.approx(TRUTH, rel=0.15)
    assert fit["nll"] < score_rats(rats, "sequence-2", TRUTH)["nll"].sum()
    assert (fit["status"], fit["on_bound"]) == ("ok", "")


def test_factorized_parameters_are_recovered():
    truth = TRUTH | {"trace": 3.0, "press_bias": -3.5, "visit_bias": -4.0}
    rat = simulated("factorized+bias", truth)
    fit = fit_rats(rat, ["factorized+bias"]).iloc[0]
    assert dict(fit[list(truth)]) == pytest.approx(truth, rel=0.35)
    assert fit["nll"] < score_rats(rat, "factorized+bias", truth)["nll"][0]


def test_the_true_memory_wins_and_other_choices_stay_apart(rats):
    fits = fit_rats(rats[:2], ["sequence-1", "sequence-2"], jobs=2)
    assert fits.equals(fit_rats(rats[:2], ["sequence-1", "sequence-2"], jobs=1))
    others = [score_rats(rats[:2], m, timing=Timing(wait=2)) for m in ("sequence-1", "factorized")]
    table = compare_rat_models(pd.concat([fits, *others]))
    assert list(table.groupby("choices", sort=False).size()) == [3, 2, 2]
    assert table["model"][table["bic"][:3].idxmin()] == "sequence-2"


def test_frequency_matching_matches_better_than_the_truth_or_the_likelihood(rats):
    matched, likeliest = (
        fit_rats(rats[:1], ["sequence-2"], method=method).iloc[0]
        for method in ("frequency", "likelihood")
    )
    true = score_rats(rats[:1], "sequence-2", TRUTH).iloc[0]
    assert matched["frequency_error"] < min(true["frequency_error"], likeliest["frequency_error"])
    assert matched["nll"] > likeliest["nll"]


@pytest.mark.parametrize("method", list(METHODS))
@pytest.mark.parametrize("name", ["sequence-2+bias", "factorized+bias"])
def test_the_search_is_given_the_true_gradient(rats, name, method):
    model = find_model(name)
    replays = [Replay.of(replace(rat, days=rat.days[1:4]), model, PAPER) for rat in rats[:2]]
    objective = METHODS[method].of(replays, Space(model.free))
    point = objective.space.point(Parameters(press_bias=-1.0))
    expected = approx_fprime(point, lambda x: objective.at(x).height, 1e-6)
    found = objective.at(point).gradient
    np.testing.assert_allclose(found, expected, rtol=1e-3, atol=1e-4 * np.abs(found).max())


def test_from_a_table_to_the_report_with_sparse_animals(tmp_path):
    rng = np.random.default_rng(1)
    rows = ["rat,day,time,event", "lazy,1,0.5,v", "lazy,2,3.5,r"] + [
        f"{rat},{day},{time:.2f},{rng.choice(list('ppvvr'))}"
        for rat in ("a", "b")
        for day in (1, 2)
        for time in np.sort(rng.uniform(0, 90, 60))
    ]
    (tmp_path / "events.csv").write_text("\n".join(rows))
    (tmp_path / "map.yaml").write_text("press: p\nvisit: v\nreward: r")
    (tmp_path / "who.csv").write_text("participant,group,exclude\na,<b>,\nb,,yes\nlazy,sham,")
    raw, codes, logs, who, out = (
        str(tmp_path / name) for name in ("events.csv", "map.yaml", "logs", "who.csv", "out")
    )
    main(["import", raw, "--codes", codes, "--out", logs])
    options = ["--models", "sequence-1,factorized", "--participants", who, "--test-days", "1"]
    main(["rats", logs, "--out", out, *options])
    fits = pd.read_csv(tmp_path / "out" / "fits.csv")
    assert list(fits["group"]) == ["<b>", "<b>", "sham", "sham"]
    assert np.isfinite(fits[["nll", "bic", "alpha"]]).all().all()
    page = (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    assert "b is excluded" in page and "<b>" not in page
    assert list(fits["status"]) == ["ok", "ok", *["the lever is never pressed"] * 2]
    assert "never pressed: lazy" in page and "no verdict on learning" in page
    figures = sorted(path.stem for path in (tmp_path / "out" / "figures").iterdir())
    assert figures == [f"figure-{number}" for number in range(1, 7)]


def test_a_fit_in_which_no_reward_is_eaten_says_so(imported, tmp_path, caplog):
    table = "day,time,event\n" + "".join(
        f"{d},{n}.5,{'ppr'[n % 3]}\n" for d in "12" for n in range(40)
    )
    _, rats = imported({"r.csv": table}, "press: p\nreward: r")
    findings = report_rats(rats, tmp_path / "out", ["sequence-1"]).attrs["findings"]
    assert "no verdict" in findings[0] and "no reward is eaten: r." in caplog.text
    for name in ("fits", "group_matches"):
        assert pd.read_csv(tmp_path / "out" / f"{name}.csv")["status"][0] == "no reward is eaten"


def test_the_closed_loop_command(tmp_path, capsys):
    main(
        [
            "rats",
            "--closed-loop",
            "--models",
            "kalman-afresh",
            "--rats",
            "8",
            "--out",
            str(tmp_path),
        ]
    )
    assert capsys.readouterr().out.count("presses less") == 2
    assert "kalman-afresh" in (tmp_path / "closed_loop.html").read_text(encoding="utf-8")
    with pytest.raises(SystemExit, match="--wait has no effect"):
        main(["rats", "--closed-loop", "--wait", "3", "--out", str(tmp_path)])


@pytest.mark.parametrize("empty", [0, 3])
def test_a_day_of_no_length_breaks_nothing(imported, empty):
    rng = np.random.default_rng(empty)
    rows = [
        f"{day},{time:.2f},{rng.choice(list('ppvvr'))}"
        for day in {0, 1, 2, 3} - {empty}
        for time in np.sort(rng.uniform(0, 40, 30))
    ]
    table = "\n".join(["day,time,event", f"{empty},,", *rows])
    _, rats = imported({"r.csv": table}, "press: p\nvisit: v\nreward: r")
    models = ["sequence-1", "factorized+bias"]
    for method in METHODS:
        assert np.isfinite(fit_rats(rats, models, method=method)["nll"]).all()
    days = hold_out_days(rats, models)
    assert np.isfinite(days["nll"]).all() and (days["nll"] > 0).equals(days["n_choices"] > 0)
