import numpy as np
import pytest
import reference
from hypothesis import given
from hypothesis import strategies as st
from reference import SECOND, block

from vending.analysis import InputError, negative_log_likelihood, trace
from vending.analysis.data.recordings import Recording
from vending.analysis.models._threshold.likelihood import Likelihood
from vending.analysis.models.catalogue import RULES, get_model


def recording(*blocks):
    return Recording("p", "", "test", blocks)


@st.composite
def blocks(draw, actions):
    """Times on a coarse lattice, so that presses, outcomes and bin ends often coincide."""
    width = draw(st.sampled_from([0.5, 1.0]))
    tick = round(width * SECOND / 4)
    press = st.tuples(st.integers(0, 39).map(tick.__mul__), st.integers(0, actions - 1))
    outcome = st.tuples(st.integers(0, 44).map(tick.__mul__), st.integers(0, 1), st.booleans())
    return block(
        draw(st.lists(press, max_size=14)),
        draw(st.lists(outcome, max_size=9)),
        width=width,
        actions=actions,
        signalled=draw(st.booleans()),
    )


@pytest.mark.parametrize("actions", [1, 2])
@pytest.mark.parametrize("rule", [rule.name for rule in RULES])
@given(data=st.data(), k=st.sampled_from([0, 0.25, 0.3, 1, 2.5, 10]))
def test_likelihood_equals_the_matrix_form(rule, actions, data, k):
    played = data.draw(st.lists(blocks(actions), min_size=1, max_size=2))
    model = get_model(f"{rule}+repeat")
    values = model.complete(
        {"k": k, "rho": 0.7} | ({"bias": -0.4} if actions == 1 else {}), actions
    )
    found = negative_log_likelihood(recording(*played), model, values)
    assert found == pytest.approx(reference.nll(played, rule, values), abs=1e-9)


@pytest.mark.parametrize("actions", [1, 2])
@given(data=st.data())
def test_the_distinct_ks_cover_every_k(actions, data):
    played = data.draw(st.lists(blocks(actions), min_size=1, max_size=3))
    likelihood, model = Likelihood(played), get_model("kalman")
    values = model.complete({}, actions)
    table = likelihood.table(model, {name: np.array([v]) for name, v in values.items()})[:, 0]
    for k in np.arange(0, 10.01, 0.125):
        row = np.searchsorted(likelihood.k_edges[:-1], k, side="right") - 1
        assert table[row] == pytest.approx(likelihood.at(model, values | {"k": k}), abs=1e-9)


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        ("kalman", [705.9994, 102.0830]),
        ("kalman-drift", [718.5374, 104.9027]),
        ("prediction-error", [833.1766, 99.1569]),
        ("mbrl", [2033.0188, 161.5788]),
    ],
)
def test_reference_values(study, model, expected):
    found = [negative_log_likelihood(r, model, {"k": 1, "tau": 10}) for r in study[:2]]
    assert found == pytest.approx(expected, abs=1e-4)
    assert [len(trace(r, model)) for r in study[:2]] == [1573, 794]


def test_one_kalman_step_by_hand():
    steps = trace(recording(block([(200_000, 0)], [(SECOND, 0, False)], bins=2)), "kalman")
    first = steps.iloc[0]  # s = 5 + 2, and Ca = (1, 0, 1)
    assert (first.action, first.time, first.outcome, first.outcome_time) == ("left", 0.2, 1, 1)
    assert [first.left_o1, first.right_o1, first.background_o1] == pytest.approx([1 / 7, 0, 1 / 7])
    assert (first.error_o1, first.covariance_left) == pytest.approx((1, 1 / 7))
    assert steps.iloc[1].covariance_left < 0  # a wait moves the two beliefs apart


def test_static_uses_programmed_contingencies():
    presses = [(1, 0), (2, 1), (3, 1)]  # left is degraded, so Q is 0 against 0.2
    expected = np.logaddexp(0, 2) + 2 * np.logaddexp(0, -2)
    assert negative_log_likelihood(recording(block(presses, [])), "static") == pytest.approx(
        expected
    )
    signalled = recording(block(presses, [], signalled=True))
    assert negative_log_likelihood(signalled, "static") == pytest.approx(3 * np.log(2))


@pytest.mark.parametrize(
    ("values", "message"),
    [({"nu": -1}, "nu is -1; it must be between 0.01 and 1000"), ({"alpha": 1}, "has no alpha")],
)
def test_wrong_parameters_are_refused(values, message):
    with pytest.raises(InputError, match=message):
        negative_log_likelihood(recording(block([(1, 0)], [])), "kalman", values)
