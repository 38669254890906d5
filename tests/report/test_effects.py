from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from pytest import approx
from scipy import stats

from vending.analysis import InputError, analyse, read_logs, samples, simulate
from vending.analysis.data.recordings import cohorts
from vending.analysis.differences.comparing import compare_people
from vending.analysis.differences.effects import find_effects
from vending.analysis.differences.people import weight_values
from vending.analysis.differences.predictors import Predictors, read_predictors
from vending.analysis.differences.regression import regress
from vending.analysis.differences.reliability import behaviour_halves, retest
from vending.analysis.inference.evidence import fit_pooled
from vending.analysis.inference.hierarchy import Fitter
from vending.analysis.planning.population import population
from vending.analysis.reporting.difference_sections import effect_findings, reliability_findings
from vending.task.protocol import load_protocol

GROUP = population(load_protocol("exp1"), None, None, "steady", 4)


def long(values, measure="share", session=""):
    key = {"protocol": "p", "design": "", "model": "", "session": session, "measure": measure}
    return pd.DataFrame(
        {"participant": list(map(str, range(len(values)))), "value": values, "variance": 0.0, **key}
    )


def predictors(relate=(), **columns):
    table = pd.DataFrame(columns).rename(index=str)
    table = table.astype({n: float if table[n].dtype.kind in "if" else object for n in table})
    return Predictors(table, tuple(n for n in columns if n not in ("group", *relate)), relate)


def test_the_regression_is_statsmodels_hc3():
    rng = np.random.default_rng(0)
    design, y = sm.add_constant(rng.normal(size=(25, 2))), rng.standard_t(3, 25)
    ours, theirs = regress(y, np.zeros(25), design), sm.OLS(y, design).fit(cov_type="HC3")
    assert ours.coefficients == approx(theirs.params) and ours.covariance == approx(
        theirs.cov_params()
    )
    halves = sm.add_constant(np.arange(24) % 2)
    assert regress(y[:24], np.zeros(24), halves).freedom[1] == approx(22)


def test_an_uncertain_person_counts_for_less():
    y, variances = np.array([0.9, 1.1, 1.0, 0.8, 1.2, 40]), np.array([0.1] * 5 + [1000])
    assert regress(y, variances, np.ones((6, 1))).coefficients[0] == approx(1, abs=0.02)


def test_a_covariate_explains_away_a_confounded_group():
    rng = np.random.default_rng(1)
    patient = np.arange(80) % 2
    age = 30 + 10 * patient + rng.normal(0, 4, 80)
    values, group = long(age + rng.normal(0, 2, 80)), np.where(patient, "patient", "Control")
    plain = find_effects(values, predictors(group=group)).iloc[0]
    assert plain["contrast"] == "patient − Control" and plain["low"] < 10 < plain["high"]
    adjusted = find_effects(values, predictors(group=group, age=age)).set_index("term")
    assert adjusted["low"]["group"] < 0 < adjusted["high"]["group"]
    assert adjusted["estimate"]["age"] == approx(1, abs=0.15)
    assert adjusted["primary"].to_dict() == {"group": True, "age": False}


def test_missing_values_are_named_and_three_groups_get_one_primary_test():
    score = np.append(np.nan, np.arange(1, 18.0) ** 2)
    given = predictors(("score",), group=list("abc") * 6, score=score)
    table = find_effects(long(np.sin(np.arange(18))), given).set_index("term")
    assert table["left_out"]["score"] == "0" and table["n"].tolist() == [18, 18, 18, 17]
    assert table.index[table["primary"]].tolist() == ["group", "score"]
    assert table["test"]["group"] == "robust F"


def test_sessions_are_compared_within_people():
    rng = np.random.default_rng(2)
    base, patient = rng.normal(0, 10, 40), np.arange(40) % 2
    drug = base + 1 + 2 * patient + rng.normal(0, 0.3, 40)
    values = pd.concat([long(drug, session="drug"), long(base, session="placebo")])
    table = find_effects(values, predictors(group=np.where(patient, "patient", "control")))
    assert table["term"].tolist() == ["group", "session", "group:session"]
    assert table["estimate"][1:].tolist() == approx([2, 2], abs=0.2)
    assert (table["p_adjusted"] < 0.05).tolist() == [False, True, True]


@pytest.mark.parametrize("first", ["base", "patients"])
def test_groups_with_other_sessions_keep_their_difference(first):
    patient = np.arange(20) >= 10
    base = np.tile(np.arange(10.0), 2) + 7 * patient
    visits = long(base, session="base")[~patient], long(base, session=first)[patient]
    values = pd.concat([*visits, long(base + 3, session="later")[patient & (first == "base")]])
    table = find_effects(values, predictors(group=np.where(patient, "patient", "control")))
    assert table.set_index("term")["estimate"]["group"] == approx(7)


def test_shuffled_blocks_give_everyone_the_same_halves():
    money = population(load_protocol("money"), None, None, "steady", 1)
    (sample,) = samples([money.person(i) for i in range(12)])

    def rated(block, gain):
        return replace(
            block, ratings=dict.fromkeys(block.ratings, gain * block.conditions.delta_p("left"))
        )

    people = (
        replace(r, blocks=tuple(rated(b, 70 + 5 * i) for b in r.blocks))
        for i, r in enumerate(sample.recordings)
    )
    table = behaviour_halves(replace(sample, recordings=tuple(people)))
    assert table.set_index("measure")["reliability"]["rating"] == approx(1)


def test_random_labels_seldom_give_an_effect(study):
    found = compare_people(samples(study), fit_pooled(study, ["habit+kalman"]), Predictors())
    values, rng = (
        found.values.query("measure in ('share', 'rating', 'background')"),
        np.random.default_rng(3),
    )
    names, claims = values["participant"].unique(), 0
    for _ in range(60):
        table = pd.DataFrame({"group": rng.permutation(["a", "b"] * 15)}, names, dtype=object)
        claims += (find_effects(values, Predictors(table))["p_adjusted"] < 0.05).any()
    assert claims <= 5
    table = found.reliability.set_index("measure")
    assert table["usable"][["share", "rating", "background"]].all()


def test_shrinkage_does_not_hide_a_difference():
    everyone = [
        replace(GROUP, given={"background": 2.0 + 4 * (i % 2)}).person(i) for i in range(80)
    ]
    fit = Fitter(cohorts(everyone)[0]).fit(GROUP.model, {"nu": GROUP.fitted[0]["nu"]}, 1)
    table = pd.DataFrame(
        {"group": ["control", "patient"] * 40}, [r.participant for r in everyone], dtype=object
    )
    effects = find_effects(weight_values(fit), Predictors(table)).set_index("measure")
    assert effects["low"]["background"] < 4 < effects["high"]["background"] < 5.5
    assert effects["p"]["own"] > 0.05


def test_a_patient_study_from_logs_to_findings(tmp_path):
    simulate("exp1", None, 48, 1, tmp_path, difference=2, correlation=0.9)
    table = tmp_path / "participants.tsv"
    results = analyse(read_logs(tmp_path), table, ["habit+kalman"], adjust="Age", relate=["score"])
    text = " ".join(effect_findings(results.differences))
    assert "background beliefs in exp1 is lower for “patient” than for “control”: −" in text
    assert "rises with score" in text
    mixed = results.differences.mixed.set_index(["measure", "term"])
    assert mixed["high"]["press_rate", "contingency:group"] < 0


def test_an_unreliable_measure_is_named():
    nobody_learns = population(load_protocol("exp1"), "habit", None, "steady", 1)
    found = compare_people(
        samples([nobody_learns.person(i) for i in range(40)]), None, Predictors()
    )
    text = " ".join(reliability_findings(found))
    assert "lead in share" in text and "presses per minute" not in text


def test_the_icc_by_hand():
    rng = np.random.default_rng(5)
    wide = rng.normal(size=(12, 1)) + rng.normal(0, 0.5, (12, 2)) + [0, 1]
    people, visits = 2 * wide.mean(axis=1).var(ddof=1), 12 * wide.mean(axis=0).var(ddof=1)
    error = stats.tvar(wide[:, 0] - wide[:, 1]) / 2
    key = {"protocol": "p", "design": "", "model": ""}
    found = retest(key, {s: pd.DataFrame({"x": wide[:, i]}) for i, s in enumerate("ab")})
    assert found["reliability"][0] == approx(
        (people - error) / (people + error + (visits - error) / 6)
    )


@pytest.mark.parametrize(
    ("column", "message"),
    [
        ("weight", "has no column weight; it has age, site"),
        ("site", "site is the same for everyone"),
        ("ward", "ward says the same as group"),
        ("dose", "row 4: dose is lots; it must be a number"),
        ("income", "row 3: income is 1.500; that could mean 1.500 or 1500"),
        ("born", "born says the same as age"),
    ],
)
def test_a_bad_column_is_named(tmp_path, column, message):
    rows = [
        f"{i};{'ab'[i % 2]};{20 + i * i},5;Leeds;{i % 2};{'lots' if i == 2 else i};{2000 - i * i};"
        + (f"{i}.500" if i else "900")
        for i in range(8)
    ]
    (tmp_path / "p.csv").write_text(
        "\n".join(["Participant_ID;group;age;site;ward;dose;born;income", *rows])
    )
    groups = pd.Series(list("ab") * 4, list("01234567"))
    with pytest.raises(InputError, match=message):
        read_predictors(tmp_path / "p.csv", groups, ["age", column], [])
