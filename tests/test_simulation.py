import numpy as np
import pytest

from vending.analysis import InputError, belief_curves, read_logs, recordings, simulate
from vending.analysis.models._threshold.likelihood import Likelihood
from vending.analysis.models.catalogue import get_model
from vending.analysis.models.pressing import Pressing
from vending.analysis.planning.simulation import PRESSING, simulate_recording
from vending.task.protocol import load_protocol

FIELDS = ["press_times", "press_actions", "outcome_times", "outcome_snacks", "outcome_free"]


def play(protocol, name, count, pressing="steady", **given):
    design, model = load_protocol(protocol), get_model(name)
    values = model.complete(given, design.settings.actions)
    people = [simulate_recording(design, i, model, values, 5, pressing) for i in range(count)]
    return [block for person in people for block in person.blocks], values


@pytest.mark.parametrize("protocol", ["exp1", "exp1-signalled", "exp2"])
def test_the_tasks_schedule_gives_what_compiled_simulation_gave(protocol, tmp_path):
    simulate(protocol, "kalman+repeat", 4, 5, tmp_path, pressing="bursts")
    logged = [block for r in recordings(read_logs(tmp_path)) for block in r.blocks]
    played, _ = play(protocol, "kalman+repeat", 4, "bursts")
    for a, b in zip(logged, played, strict=True):
        assert (a.conditions, a.ratings) == (b.conditions, b.ratings)
        assert all(np.array_equal(getattr(a, name), getattr(b, name)) for name in FIELDS)


@pytest.mark.parametrize("protocol", ["exp1", "exp1-signalled", "exp2"])
@pytest.mark.parametrize("name", ["kalman+repeat", "mbrl", "static"])
def test_choices_follow_the_likelihood(protocol, name):
    """If players and likelihood agree, the fitted weights are the ones that were played with."""
    given = {} if name == "static" else {"k": 2.5}
    blocks, values = play(protocol, name, 30, "bursts", **given)
    held = {n: (v, v) for n, v in values.items() if n not in ("tau", "rho", "bias")}
    likelihood, model = Likelihood(blocks), get_model(name)
    assert 2 * (likelihood.at(model, values) - likelihood.maximise(model, held)["nll"]) < 14


def test_the_seed_alone_fixes_the_logs(tmp_path):
    def text(folder, seed):
        return [log.read_text() for log in simulate("exp1", "mbrl", 2, seed, tmp_path / folder).log]

    assert text("a", 1) == text("b", 1) != text("c", 2)


def test_logs_are_never_overwritten(tmp_path):
    (log,) = simulate("exp1", "kalman", 1, 1, tmp_path).log
    before = log.read_bytes()
    with pytest.raises(InputError, match="never overwritten"):
        simulate("exp1", "kalman", 2, 2, tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["sub-001"]
    assert log.read_bytes() == before


@pytest.mark.parametrize("name", PRESSING)
def test_pressing_is_as_asked(name):
    found, asked = Pressing.like(play("exp1", "repeat", 30, name)[0]), PRESSING[name]
    assert list(vars(found).values()) == pytest.approx(list(vars(asked).values()), abs=0.03)


def test_bursts_are_the_studys(study):
    found = Pressing.like([block for recording in study for block in recording.blocks])
    assert list(vars(found).values()) == pytest.approx(
        list(vars(PRESSING["bursts"]).values()), abs=0.005
    )


def test_beliefs_end_where_an_independent_simulation_put_them():
    last = (
        belief_curves("exp1", "kalman,prediction-error,mbrl", 300)
        .groupby(["model", "condition"])
        .belief.last()
    )
    expected = [0.136, 0.036, 0.190, 0.186, 0.118, 0.054]  # kalman, mbrl, prediction-error
    assert last.tolist() == pytest.approx(expected, abs=0.005)
