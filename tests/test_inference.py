from dataclasses import replace

import numpy as np
import pytest
from scipy.special import logsumexp
from scipy.stats import norm

from vending.analysis import (
    cross_validate,
    fit_recordings,
    hierarchical_fit,
    negative_log_likelihood,
    predictive_checks,
    profile_intervals,
)
from vending.analysis.models._threshold.likelihood import Likelihood
from vending.analysis.models.catalogue import get_model
from vending.analysis.planning.population import population
from vending.task.protocol import load_protocol


def people(model, count):
    group = population(load_protocol("exp1"), get_model(model), None, "steady", 2)
    return [group.person(index) for index in range(count)]


def test_a_held_out_block_is_scored_by_the_fit_to_the_others():
    (person,) = people("kalman", 1)
    scores = cross_validate([person], ["kalman"])
    others = fit_recordings([replace(person, blocks=person.blocks[1:])], ["kalman"]).iloc[0]
    values = get_model("kalman").select(others)
    first = negative_log_likelihood(replace(person, blocks=person.blocks[:1]), "kalman", values)
    assert scores.block.tolist() == [1, 2, 3, 4, 5, 6]
    assert scores.nll[0] == pytest.approx(first)
    assert cross_validate([replace(person, blocks=person.blocks[:1])]).empty


def test_the_profile_rises_by_the_threshold_at_each_end():
    recorded, model = people("kalman", 3), get_model("kalman")
    fits = fit_recordings(recorded, [model])
    intervals = profile_intervals(recorded, fits).set_index(["participant", "parameter"])
    for person, best in zip(recorded, fits.nll, strict=True):
        likelihood = Likelihood(person.blocks)
        for end in intervals.loc[person.participant, "tau"][["low", "high"]]:
            if 0 < end < 1000:
                rise = likelihood.maximise(model, {"tau": (end, end)})["nll"] - best
                assert 1.9 < rise < 2.1
        edges = likelihood.k_edges
        close = [
            k for k in edges[:-1] if likelihood.maximise(model, {"k": (k, k)})["nll"] < best + 1.92
        ]
        expected = [close[0], edges[edges > close[-1]][0]]
        assert intervals.loc[person.participant, "k"][["low", "high"]].tolist() == expected


def test_hierarchical_estimates_match_quadrature():
    recorded, model = people("static", 8), get_model("static")
    estimates, group = hierarchical_fit(recorded, [model])
    spread, grid = (group.high[0] - group.estimate[0]) / 1.96, np.linspace(0, 60, 3000)
    for person, found in zip(recorded, estimates.estimate, strict=True):
        nll = Likelihood(person.blocks).table(model, {"tau": grid})[0]
        posterior = norm.logpdf(grid, group.estimate[0], spread) - nll
        median = np.interp(0.5, np.exp(posterior - logsumexp(posterior)).cumsum(), grid)
        assert found == pytest.approx(median, rel=0.03)


def test_a_cohort_shares_the_rules_parameters_and_k():
    group = replace(
        population(load_protocol("exp1"), "kalman", None, "steady", 2), given={"nu": 2, "k": 1}
    )
    recorded = [group.person(index) for index in range(20)]
    estimates = hierarchical_fit(recorded, ["kalman"]).estimates
    found = estimates.pivot(index="participant", columns="parameter", values="estimate")
    assert found["nu"].unique() == pytest.approx([2], rel=0.5)
    assert found["k"].unique() == pytest.approx([1], rel=0.3)
    assert np.corrcoef(found["tau"], [group.parameters(i)["tau"] for i in range(20)])[0, 1] > 0.9


def test_predictive_checks_replay_each_persons_design():
    recorded = people("static", 2)
    played = predictive_checks(recorded, fit_recordings(recorded, ["static"]), repeats=3)
    for real, copy in zip(recorded, played["static"], strict=True):
        assert [b.conditions for b in copy.blocks] == 3 * [b.conditions for b in real.blocks]
        shares = [np.mean([b.press_actions.mean() for b in r.blocks[::6]]) for r in (real, copy)]
        assert shares[1] == pytest.approx(shares[0], abs=0.15)
