import os
import subprocess
import sys

import numpy as np
import pytest

from vending.analysis import read_logs
from vending.analysis.rats import close_the_loop, read_rats, schedules, simulate_rats, verdicts
from vending.analysis.rats.days import PRESSED, REWARDED, VISITED, Rat
from vending.analysis.rats.models import PAPER, find_model
from vending.analysis.rats.replay import Replay
from vending.analysis.rats.simulation import Learner, as_day, lives
from vending.analysis.rats.steps import PRESS, WAIT
from vending.task.errors import InputError


def test_training_thins_to_a_mean_interval_of_a_minute():
    eager = Learner.named("kalman", {"bias": 20})  # presses each second
    rats = [life.days for life in lives(eager, 30, seed=1)]
    gaps = [np.mean([1800 / len(days[i].of(REWARDED)) for days in rats]) for i in range(9)]
    assert gaps == pytest.approx([60, 60, 1, 8, 15.5, 30.5, 60.5, 60.5, 60.5], rel=0.1)
    for days in rats:
        assert not len(days[0].of(PRESSED)) and not len(days[1].of(PRESSED))
        assert all(np.isin(day.of(REWARDED), day.of(PRESSED)).all() for day in days[2:9])


@pytest.mark.parametrize("name", ["sequence-2", "factorized+bias", "kalman-afresh"])
def test_omission_rewards_each_quiet_window_and_the_yoked_rat_gets_the_same(name):
    master, partner = (life.days[-1] for life in lives(Learner.named(name, {}), 2, 3, window=10))
    presses, rewards = np.append(0, master.of(PRESSED)), master.of(REWARDED)
    expected = [
        time
        for press, following in zip(presses, [*presses[1:], master.duration], strict=True)
        for time in range(press + 10**7, following, 10**7)
    ]
    assert len(expected) > 10
    assert list(rewards) == expected == list(partner.of(REWARDED))
    assert list(master.of(PRESSED)) != list(partner.of(PRESSED))
    assert bool(len(master.of(VISITED))) == ("kalman" not in name)


@pytest.mark.parametrize("name", ["sequence-1", "sequence-3", "factorized+bias"])
def test_the_likelihood_sees_the_probabilities_that_the_rat_chose_by(name):
    learner, rng = Learner.named(name, {}), np.random.default_rng(2)
    boxes, learnt = [], learner.naive()
    for schedule in [s for _, s in schedules.training(0.1, rng)[1:4]] + [
        schedules.omission(7, 0.1)
    ]:
        box, learnt = learner.play(learnt, schedule, rng)
        boxes.append(box)
    rat = Rat("a", "g", tuple(as_day(index, box) for index, box in enumerate(boxes)))
    replay = Replay.of(rat, find_model(name), PAPER)
    for index, box in enumerate(boxes):
        rows, steps = replay.course.day(index), replay.course.steps
        acted = steps.action[rows] != WAIT
        press, visit = replay.predict(learner.parameters).probabilities[:, rows][:, acted]
        draws = box.draws[steps.time[rows][acted] // 100_000]
        assert np.array_equal(draws < press, steps.action[rows][acted] == PRESS)
        assert (draws < press + visit).all()


def test_simulated_logs_read_back_as_the_rats_that_wrote_them(tmp_path):
    assert len(simulate_rats(tmp_path, "sequence-1", rats=2, seed=4)) == 20
    played = lives(Learner.named("sequence-1", {}), 2, 4)
    for rat, life in zip(read_rats(read_logs(tmp_path)), played, strict=True):
        assert (rat.name, rat.group, rat.test_days) == (life.name, life.test, 1)
        for read, written in zip(rat.days, life.days, strict=True):
            assert np.array_equal([read.times, read.kinds], [written.times, written.kinds])
    with pytest.raises(InputError, match="never overwritten"):
        simulate_rats(tmp_path, "sequence-1", rats=1)


def test_verdicts_tell_a_fall_from_no_learning_and_from_divergence():
    options = {"learning_rates": [0, 5], "rats": 12}
    loop = close_the_loop(["sequence-1", "kalman-afresh"], jobs=2, **options)
    assert loop.equals(close_the_loop(["sequence-1", "kalman-afresh"], jobs=1, **options))
    assert list(verdicts(loop)["verdict"]) == [
        *["no clear change"] * 2,
        "values diverge",
        *["presses less"] * 2,
    ]


def test_rats_can_be_simulated_first_thing_after_an_install(tmp_path):
    code = "import sys; from vending.analysis.cli import main; main(sys.argv[1:])"
    words = ["rats", "--simulate", "sequence-1", "--rats", "2", "--out", tmp_path / "rats"]
    cold = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    subprocess.run([sys.executable, "-c", code, *words], env=cold, check=True, capture_output=True)
    assert any((tmp_path / "rats").rglob("*.csv"))
