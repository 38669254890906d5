"""Rats with one lever or two, fitted by the pooled models."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from habitual_rats import ritual_rat

from vending.analysis import fit_pooled, read_logs
from vending.analysis.cli import main
from vending.analysis.models.catalogue import get_model
from vending.analysis.planning.simulation import play
from vending.analysis.rats import Day, Rat
from vending.analysis.rats.days import PRESSED, REWARDED, write_day
from vending.analysis.rats.pooled import as_recording
from vending.task.conditions import Conditions
from vending.task.log import Header

KALMAN = ["habit+kalman"]
EARNS = {"left": "pellet", "right": "sucrose"}


def rat(seed, earns, weight):
    """Two days of training, then three on which the left lever's reward also comes free."""
    model = get_model("habit+kalman")
    plan = [Conditions(240, 1, earns, 0.2, p, "pellet", carry=True) for p in (0, 0, 0.4, 0.4, 0.4)]
    values = model.complete({"own": weight, "background": weight}, len(earns))
    days = []
    for b in play(plan, model, values, seed):
        shown = b.outcome_times <= 240e6
        times = np.append(b.press_times, b.outcome_times[shown])
        kinds = np.repeat([PRESSED, REWARDED], [len(b.press_times), shown.sum()])
        levers = tuple(list(earns)[action] for action in b.press_actions)
        rewards = tuple(b.conditions.outcomes[snack] for snack in b.outcome_snacks[shown])
        events = times[times.argsort()], kinds[times.argsort()]
        days.append(Day(f"day-{b.number}", 240_000_000, *events, 0, levers, rewards, earns))
    return Rat(f"rat{seed}", "all", tuple(days))


@pytest.mark.parametrize("earns", [EARNS, {"left": "pellet"}], ids=["two-lever", "one-lever"])
def test_the_verdict_on_held_out_days(earns, request):
    for weight in (6, 0):
        evidence = fit_pooled([rat(seed, earns, weight) for seed in range(10)], KALMAN).evidence
        assert evidence["learns"].tolist() == [False, bool(weight)]
        assert set(evidence["protocol"]) == {request.node.callspec.id}


def test_resting_after_a_meal_is_not_learning():
    rats = [ritual_rat(seed, days=3, seconds=400) for seed in range(8)]
    evidence = fit_pooled(rats, ["habit+prediction-error"]).evidence
    assert evidence["p"].count() and not evidence["learns"].any()


def test_a_day_offers_the_levers_that_were_pressed():
    first, second, *_ = rat(1, EARNS, 0).days
    idle = Day("day-0", 10**7, np.array([5]), np.array([REWARDED]), 0, (), ("milk",), EARNS)
    right = replace(second, levers=("right",) * len(second.levers))
    plan = as_recording(Rat("r", "all", (idle, first, right, idle))).plan
    assert [list(c.earns) for c in plan] == [[], ["left", "right"], ["right"], ["right"]]
    assert all(c.carry for c in plan)


def test_logs_reach_the_pooled_models_from_python_and_the_command(tmp_path, capsys):
    for seed, origin in enumerate(["import", "import", "simulation"]):
        for day in rat(seed, EARNS, 6).days[:3]:
            header = Header(f"r{seed}", "operant", day.session, origin=origin, species="rat")
            write_day(tmp_path / "logs", header, day)
    assert fit_pooled(read_logs(tmp_path / "logs"), KALMAN).evidence["participants"][0] == 2
    options = ["--models", "habit+kalman", "--simulated", "--out", str(tmp_path / "out")]
    main(["rats", str(tmp_path / "logs"), *options])
    assert "a verdict needs at least 8 animals" in capsys.readouterr().out
    estimates = pd.read_csv(tmp_path / "out" / "estimates.csv")
    assert estimates.query("parameter == 'own'")["participant"].tolist() == ["r0", "r1", "r2"]
    assert not estimates["parameter"].str.startswith("rating").any()
