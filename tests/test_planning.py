import numpy as np
import pandas as pd
import pytest
from pingouin import power_ttest

from vending.analysis import (
    InputError,
    Workers,
    parameter_maps,
    power,
    read_logs,
    recover,
    simulate,
)
from vending.analysis.cli import main
from vending.analysis.jobs import resumable


def test_power_agrees_with_the_noncentral_t():
    fits = pd.DataFrame({"model": ["static"], "tau": [0.3]})
    found = power(model="static", fits=fits, pool=300)
    size = found.summary.set_index("measure").effect_size["share"]
    curve = found.curve.query("measure == 'share'").set_index("participants").power
    for n in (10, 20, 40):
        assert curve[n] == pytest.approx(power_ttest(size, n, contrast="paired"), abs=0.04)


def test_no_default_uses_a_model_that_is_told_the_answer(tmp_path):
    (tmp_path / "brief.yaml").write_text("blocks: brief.csv")
    (tmp_path / "brief.csv").write_text(
        "duration,p_earn,p_free,free_snack\n" + "4,.2,.2,A\n4,.2,.2,B\n" * 3
    )
    fits = pd.DataFrame({"model": ["static"], "bic": [1], "tau": [10]})
    found = power(tmp_path / "brief.yaml", fits=fits, pool=300).summary.set_index("measure")
    assert set(found.model) == {"habit+kalman"} and found.needed.fillna(601)["share"] > 60


@pytest.mark.parametrize("term", ["difference", "correlation"])
def test_power_between_people_is_high_with_an_effect_and_low_without(term, monkeypatch):
    monkeypatch.setattr("vending.analysis.planning.sample_size.SIZES", (60,))
    monkeypatch.setattr("vending.analysis.planning.sample_size.STUDIES", 60)
    sizes = (0, 1.5 if term == "difference" else 0.8)
    none, large = (power(pool=150, **{term: size}).curve["power"].max() for size in sizes)
    assert none < 0.25 and large > 0.8


def test_recovery_of_pooled_models_counts_studies():
    found = recover(models=["habit", "habit+kalman"], studies=1)
    assert found.confusion.query("model == winner")["share"].tolist() == [1, 1]
    assert found.summary.set_index("parameter")["correlation"]["background"] > 0.6


def test_simulated_runs_keep_the_protocols_timing(tmp_path):
    (tmp_path / "p.yaml").write_text("blocks: p.csv\nrating_seconds: 8\npause_seconds: 5")
    (tmp_path / "p.csv").write_text("duration,p_earn,p_free,free_snack\n10,.2,.2,A\n10,.2,.2,B\n")
    simulate(tmp_path / "p.yaml", None, 1, 1, tmp_path / "data")
    times = read_logs(tmp_path / "data").groupby("event", observed=True)["time"].agg(list)
    assert times["block_start"] == [0, 25] and times["rating_end"] == [20, 45]


def test_no_effect_needs_more_participants_than_any_study_has():
    assert power(model="repeat", pool=1000).summary.needed.isna().all()
    assert power(model="habit", pool=40).summary.needed.isna().all()


def test_power_is_the_same_for_a_contrast_and_its_reverse(tmp_path):
    (tmp_path / "p.csv").write_text("duration,p_earn,p_free,free_snack\n60,.2,.2,A\n60,.2,.2,B\n")
    found = []
    for contrast in ("contingent vs degraded", "degraded vs contingent"):
        (tmp_path / "p.yaml").write_text(f"blocks: p.csv\ncontrast: {contrast}")
        found.append(power(tmp_path / "p.yaml", pool=100).summary.set_index("measure"))
    usual, reverse = (own.loc["rating"] for own in found)
    assert usual["needed"] == reverse["needed"] and reverse["effect_size"] < 0


def test_studies_too_small_for_a_verdict_are_not_won_by_habit():
    found = recover(models=["habit+kalman"], participants=3, studies=1)
    assert found.confusion.query("share > 0")["winner"].tolist() == ["no verdict"]


def test_recovery_tells_good_from_poor():
    models = ["static", "repeat"]
    clear = recover(models=models, participants=12)
    assert set(clear.summary.recovery) == {"good"}
    assert clear.confusion.set_index(["model", "winner"]).share["static", "static"] == 1
    tiny = pd.DataFrame({"model": "static", "tau": np.linspace(0.01, 0.02, 20)})
    assert set(recover(models=["static"], participants=12, fits=tiny).summary.recovery) == {"poor"}


def test_kalman_tells_the_actions_apart_and_mbrl_does_not():
    maps = (
        parameter_maps(models=["kalman", "mbrl"], participants=3).groupby("model").belief.median()
    )
    assert maps["kalman"] > 0.05 > abs(maps["mbrl"])


def test_results_are_the_same_on_one_core_two_cores_and_a_cluster():
    distributed = pytest.importorskip("distributed")

    def run(workers):
        return recover("exp1", ["mbrl", "static"], 2, workers=workers).estimates

    expected = run(Workers(1))
    pd.testing.assert_frame_equal(run(Workers(2)), expected, check_exact=True)
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(host="127.0.0.1", **options) as cluster:
        found = run(Workers(cluster=cluster.scheduler_address))
        assert cluster.scheduler.n_tasks > 0
    pd.testing.assert_frame_equal(found, expected)


def square(task):
    folder, number = task
    if (folder / f"stop-{number}").exists():
        raise KeyboardInterrupt
    with (folder / "calls").open("a") as calls:
        calls.write(str(number))
    return number**2


def test_an_interrupted_job_keeps_its_finished_tasks(tmp_path):
    tasks, out = [(tmp_path, number) for number in range(5)], tmp_path / "out"
    (tmp_path / "stop-3").touch()
    with pytest.raises(KeyboardInterrupt), resumable(out, 1) as workers:
        workers.map(square, tasks, "squares")
    (tmp_path / "stop-3").unlink()
    with resumable(out, 1) as workers:
        assert workers.map(square, tasks, "squares") == [0, 1, 4, 9, 16]
    assert (tmp_path / "calls").read_text() == "01234"
    assert not list(out.iterdir())


def test_fits_saved_in_another_locale_give_the_same_power(tmp_path):
    (tmp_path / "a.csv").write_text("model,tau\nstatic,0.5\nkalman,3\n")
    (tmp_path / "b.csv").write_text("Our fits\n\nModel; Tau\nStatic;0,5\n;\nkalman;3\n")
    (tmp_path / "c.csv").write_text("model,tau\nstatic,0.5\nstatic,high\n")
    a, b = (power(model="static", fits=tmp_path / f"{name}.csv", pool=20) for name in "ab")
    pd.testing.assert_frame_equal(a.summary, b.summary)
    with pytest.raises(InputError, match=r"c\.csv, row 3: tau is high"):
        power(model="static", fits=tmp_path / "c.csv", pool=20)


@pytest.mark.parametrize(
    ("command", "page"),
    [
        ("recover --models mbrl,static --participants 1", "recovery"),
        ("power --protocol exp2 --pool 20", "power"),
        ("predict --protocol exp2 --models mbrl --participants 1", "predictions"),
    ],
)
def test_each_command_writes_its_page_even_for_one_person(command, page, tmp_path):
    main([*command.split(), "--out", str(tmp_path)])
    assert "Findings" in (tmp_path / f"{page}.html").read_text(encoding="utf-8")
    assert list((tmp_path / "figures").glob("*.svg"))
