"""The example designs, and all else that a protocol can say, from simulation to export."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from handmade_blocks import block, recording
from pytest import approx
from scipy.io import loadmat

from vending.analysis import (
    InputError,
    behaviour_tests,
    block_measures,
    fit,
    fit_pooled,
    left_out,
    negative_log_likelihood,
    power,
    predict_behaviour,
    quality_flags,
    read_logs,
    recordings,
    report,
    samples,
    simulate,
    trace,
)
from vending.analysis.fmri import ScanFacts, export, prepare_runs
from vending.analysis.models.catalogue import get_model
from vending.analysis.planning.population import population
from vending.analysis.planning.simulation import play
from vending.task.conditions import Conditions, Cue
from vending.task.log import Header
from vending.task.protocol import load_protocol
from vending.task.timetable import timetable

EXAMPLES = ["money", "delay", "reversal", "devaluation", "transfer"]
KALMAN = ["habit+kalman"]
EARNS = {"left": "sweets", "right": "crackers"}
# People who do not even pause for a snack, so that nothing ties their pressing to the design.
UNMOVED = dict.fromkeys(("snack_1s", "snack_3s", "stay_snack", "stay_snacks"), 0)
EVERYTHING = """\
duration,actions,p_earn_a,schedule_b,earns_b,p_free_a,p_free_d,delay,lock,signalled,cues,p_cued,hidden,devalued,seamless,carry
10.25,both,0.5,FR 3,,0.2,0.2,1.3,no,yes,,,,,,
14.5,both,0.3,VI 2,C,0.1,0.1,0,yes,no,red+blue:D,0.3,,,yes,
9,B,,VR 2,,0.3,0,4.05,no,no,,,,,,yes
12,none,,,,0,0.1,0,,,green:A,0.5,,,,yes
12,both,0.5,FI 1,,0,0,0,,,green:A,0,yes,B,,yes
"""


def people(protocol, model="habit+kalman", count=30, **given):
    design = load_protocol(protocol)
    if design.settings.actions == 1:
        given = {name: value for name, value in given.items() if not name.startswith("stay")}
    group = replace(population(design, model, None, "bursts", 1), given=given)
    return [group.person(index) for index in range(count)]


def own_protocol(folder, table, settings=""):
    (folder / "ours.csv").write_text(table)
    (folder / "ours.yaml").write_text(f"blocks: ours.csv\n{settings}")
    return folder / "ours.yaml"


def assert_logs_hold_what_was_played(protocol, model, folder):
    simulate(protocol, model, 4, 1, folder, pressing="bursts")
    logged = recordings(read_logs(folder))
    for person, index in zip(logged, range(4), strict=True):
        values = person.headers[0].about["parameters"]
        played = people(protocol, model, index + 1, **values)[index]
        assert sum(len(b.outcome_times) for b in played.blocks) > 5
        for a, b in zip(person.blocks, played.blocks, strict=True):
            assert (a.conditions, a.ratings, a.start) == (b.conditions, b.ratings, approx(b.start))
            for name, value in vars(a).items():
                assert not isinstance(value, np.ndarray) or np.array_equal(value, vars(b)[name])
    return logged


@pytest.mark.parametrize("name", EXAMPLES)
def test_a_simulated_log_keeps_the_tasks_schedule_and_timetable(name, tmp_path):
    person, *_ = assert_logs_hold_what_was_played(name, "habit+kalman", tmp_path)
    protocol, logs = load_protocol(name), read_logs(tmp_path)
    assert person.headers[0].about["design"] == protocol.design
    last = logs.groupby("participant", observed=True)["time"].max()
    assert last.to_numpy() == approx(timetable(protocol, scanner=True).seconds, abs=2)


def test_every_column_at_once_is_played_by_the_tasks_own_rules_fitted_and_traced(tmp_path):
    settings = "snacks: [w, x, y, z]\noutcomes: 4\nbin: 0.25"
    ours = own_protocol(tmp_path, EVERYTHING, settings)
    logged = assert_logs_hold_what_was_played(ours, "habit+prediction-error", tmp_path / "data")
    found = fit_pooled(logged, ["habit+prediction-error"])
    assert {"own", "background", "cue", "value"} <= set(found.estimates["parameter"])
    steps = trace(logged[0], "habit+prediction-error")
    assert set(steps.query("block == 3")["action"]) == {"right", "wait"}
    assert (steps["outcome"] > 0).sum() > 5


def test_the_papers_models_play_delays_and_schedules_by_the_tasks_own_rules(tmp_path):
    table = "duration,schedule_a,p_earn_b,p_free_a,p_free_b,delay,lock\n30,VR 3,.5,.2,.1,2.3,no"
    assert_logs_hold_what_was_played(own_protocol(tmp_path, table), "kalman", tmp_path / "data")


@pytest.mark.parametrize(
    ("name", "measure", "contrast", "given"),
    [
        ("money", "rating", "positive − negative", {}),
        ("money", "presses", "positive − negative", {"own": 3, "background": 3}),
        ("delay", "rating", "0s − 8s", {}),
        ("delay", "presses", "0s − 8s", {"own": 3, "background": 3}),
        ("reversal", "share", "better+now_better − worse+now_worse", {"nu": 0.3, "own": 5}),
        ("devaluation", "share", "valued − devalued", {}),
        ("transfer", "share", "same − different", {}),
    ],
)
def test_a_contrast_is_found_in_learners_and_not_in_others(name, measure, contrast, given):
    found, lacking = (
        behaviour_tests(samples(own)[0]).set_index("measure").loc[measure]
        for own in (people(name, count=60, **given), people(name, "habit", 60, **UNMOVED))
    )
    assert (found["contrast"], found["n"]) == (contrast, 60)
    assert found["estimate"] > 0 and found["p"] < 0.01
    assert lacking["p"] > 0.05


def test_presses_under_cues_are_counted_by_what_each_cue_stands_for():
    cues = (Cue(1, 2, ("red",), "sweets"), Cue(4, 2, ("green",), "crackers"), Cue(7, 2, ("blue",)))
    presses = [(0.5, 0), (1.0, 0), (2.9, 0), (2.95, 1), (3.0, 1), (4.5, 1), (8.0, 0)]
    header = Header("a", "p", about={"contrast": "Same vs different"})
    person = replace(recording(block(1, presses, cues=cues, p_free=0)), headers=(header,))
    table = block_measures([person]).groupby("cue")[["presses", "duration"]].sum()
    assert table.T.to_dict("list") == {
        "": [7, 20],
        "same": [3, 4],
        "different": [1, 4],
        "neutral": [1, 4],
        "no_cue": [2, 8],
    }
    assert samples([person])[0].measures["share_same"][0] == 75


@pytest.mark.parametrize(("name", "weight"), [("devaluation", "value"), ("transfer", "cue")])
def test_a_new_weight_is_recovered_and_alone_decides_the_verdict(name, weight):
    for size in (6, 0):
        found = fit_pooled(people(name, count=40, own=0, **{weight: size}), KALMAN)
        means = found.population.query("model == 'habit+kalman'").set_index("parameter")["mean"]
        assert means[weight] == approx(size, abs=1.8)
        assert found.evidence["learns"].tolist() == [False, bool(size)]
        assert not {"background", "rating_background"} & set(means.index)


def test_with_one_outcome_for_both_actions_there_is_no_background_to_weigh(tmp_path):
    table = "duration,p_earn_a,p_earn_b,p_free,ratings\n30,.5,.1,.2,no\n30,.1,.5,.2,no"
    recorded = people(own_protocol(tmp_path, table, "snacks: [coin]"), count=8)
    found = set(fit_pooled(recorded, KALMAN).estimates["parameter"])
    assert "own" in found
    assert not [name for name in found if "background" in name or "rating" in name]
    blocks = block_measures(recorded)
    assert blocks.groupby("p_earn")["earned"].sum().is_monotonic_increasing
    free = blocks.groupby(["participant", "block"]).agg(
        {"earned": "sum", "free": "first", "outcomes": "first"}
    )
    assert (free["earned"] + free["free"]).equals(free["outcomes"])


def test_beliefs_carry_over_where_a_block_says_so_and_stand_still_while_hidden():
    first = block(1, [(0.5, 0)], [(1.0, 0, False)])
    for conditions, kept in (({}, False), ({"carry": True, "hidden": True}, True)):
        steps = trace(recording(first, block(2, [(0.5, 0)], **conditions)), "habit+kalman")
        before, after = (steps.query(f"block == {n}")["left_o1"].iloc[-1] for n in (1, 2))
        assert before > 0.05 and after == (before if kept else 0)


def test_a_seamless_change_to_the_same_conditions_is_no_change_to_a_model():
    whole = Conditions(40, 1, EARNS, 0.4, 0.2, "sweets", delay=2.5)
    halves = [replace(whole, duration=20), replace(whole, duration=20, seamless=True, carry=True)]
    model = get_model("habit+kalman")
    values = model.complete({f"wait_{knot}": -1 for knot in range(1, 9)})
    one, two = (recording(*play(plan, model, values, 3)) for plan in ([whole], halves))
    assert len(one.blocks[0].press_times) == sum(len(b.press_times) for b in two.blocks) > 20
    assert negative_log_likelihood(one, model) == approx(negative_log_likelihood(two, model))
    beliefs = [trace(own, model).loc[:, "left_o1":"background_o2"] for own in (one, two)]
    pd.testing.assert_frame_equal(*beliefs)


def test_a_model_that_cannot_apply_is_left_out_with_the_reason(tmp_path, caplog):
    recorded = [*people("reversal", count=1), *people("delay", count=1)]
    assert fit(recorded, ["kalman"])["protocol"].tolist() == ["delay"]
    assert "In reversal, kalman cannot apply: the paper's models begin each block" in caplog.text
    scheduled = people(own_protocol(tmp_path, "duration,schedule\n30,FR 2"), count=1)
    (reason,) = left_out(scheduled, ["kalman", "static"])["reason"]
    assert reason.startswith("static cannot apply: it needs each action's programmed ΔP")
    with pytest.raises(InputError, match=r"kalman cannot apply .* know no cue"):
        simulate("transfer", "kalman", 1, 1, tmp_path / "data")


def test_the_report_and_the_exports_follow_the_design(tmp_path):
    simulate("transfer", None, 12, 1, tmp_path / "data", difference=0)
    table = tmp_path / "data" / "participants.tsv"
    results = report(tmp_path / "data", tmp_path / "out", table, ["habit+kalman", "kalman"], jobs=1)
    page = (tmp_path / "out" / "report.html").read_text("utf-8")
    assert "was larger for “same” than for “different”" in page and "know no cue" in page
    assert list((tmp_path / "out").rglob("contrast_transfer.*"))
    assert results.effects.query("primary")["measure"].tolist() == ["share", "cue"]
    assert {"share", "cue"} <= set(results.differences.reliability["measure"])
    assert set(results.played["contrast"]) == {"same − different"}

    runs = prepare_runs(
        read_logs(tmp_path / "data" / "sub-001"), every_scan=ScanFacts(scan_start=0)
    )
    events = runs[0].events.astype({"block": float})
    cues = events.query("trial_type == 'cue'")
    assert (len(cues), set(cues["duration"]), set(cues["stimulus"])) == (
        36,
        {6},
        {"red", "green", "blue"},
    )
    assert events.query("trial_type == 'instructions'")["duration"].tolist() == [20, 20]
    assert events.query("block > 5")["delta_ao"].isna().all()
    assert events.query("block < 4 and trial_type == 'outcome'")["delta_ao"].notna().all()
    export(runs, "spm", tmp_path / "spm")
    names = loadmat(next((tmp_path / "spm").rglob("*_blocks.mat")), squeeze_me=True)["names"]
    assert {"training", "pairing", "test", "cue_red", "instructions"} <= set(names)


def test_planning_takes_the_declared_contrast():
    found = power("devaluation", pool=60).summary.set_index("measure").loc["share"]
    assert (found["term"], found["needed"] < 60) == ("valued vs devalued", True)
    (share,) = predict_behaviour("devaluation", KALMAN, 40)["contingent_share"]
    assert share > 58
    group = population(load_protocol("money"), None, None, "bursts", 1)
    assert group.group(0) != group.group(1)


def test_the_discriminating_design_takes_no_longer_than_the_papers():
    ours, papers = (timetable(load_protocol(name)).seconds for name in ("discriminate", "exp1"))
    assert ours <= papers


def test_a_reversal_that_an_interruption_gave_away_is_flagged(tmp_path):
    simulate("reversal", None, 1, 1, tmp_path)
    logs = read_logs(tmp_path)
    (whole,) = recordings(logs)
    resumed = replace(whole, blocks=tuple(replace(b, run=1 + (b.number > 3)) for b in whole.blocks))
    flags = quality_flags(logs, [whole, resumed])["flag"]
    assert [flag[-7:] for flag in flags if "seamless" in flag] == ["block 4"]


def test_a_lone_choice_block_gives_no_verdict_and_no_test_of_free_snacks(tmp_path):
    table = "duration,p_earn,p_free,free_snack,actions\n20,.3,0,,A\n20,.3,0,,B\n20,.3,.2,A,both"
    recorded = people(own_protocol(tmp_path, table), count=8)
    assert "two blocks" in fit_pooled(recorded, KALMAN).evidence["note"].iloc[0]
    measures = pd.concat(map(behaviour_tests, samples(recorded)))["measure"]
    assert not measures.str.contains("free_snack").any()


def test_nobody_is_simulated_answering_what_is_never_asked(tmp_path):
    (tmp_path / "p.csv").write_text("duration,p_earn\n10,.3")
    (tmp_path / "p.yaml").write_text("blocks: p.csv\nask: [hunger]")
    simulate(tmp_path / "p.yaml", None, 1, 1, tmp_path / "data")
    assert "rating" not in set(read_logs(tmp_path / "data")["event"])
