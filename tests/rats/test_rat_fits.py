from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import approx_fprime

from vending.analysis.cli import main
from vending.analysis.rats import Timing, compare_rat_models, fit_rats, score_rats
from vending.analysis.rats.models import PAPER, Parameters, find_model
from vending.analysis.rats.objectives import Likelihood, Space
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


@pytest.mark.parametrize("name", ["sequence-2+bias", "factorized+bias"])
def test_the_search_is_given_the_true_gradient(rats, name):
    model = find_model(name)
    space = Space(model.free, Parameters(press_bias=-1.0))
    objective = Likelihood(
        [Replay.of(replace(rats[0], days=rats[0].days[1:3]), model, PAPER)], space
    )
    point = space.point(space.others)
    expected = approx_fprime(point, lambda x: objective.residuals(x)[0] ** 2 / 2, 1e-6)
    found = objective.jacobian(point).T @ objective.residuals(point)
    np.testing.assert_allclose(found, expected, rtol=1e-3, atol=0.05)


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
    figures = sorted(path.stem for path in (tmp_path / "out" / "figures").iterdir())
    assert figures == [f"figure-{number}" for number in range(1, 7)]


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
