"""Over months, protocols are edited, IDs are mistyped, folders are renamed and people drop out."""

import shutil
from collections import Counter
from contextlib import closing

import pandas as pd
import pytest
from live_task import write_protocol

from vending.analysis import analyse, left_out, read_logs, recordings, simulate
from vending.analysis.fmri import prepare_runs
from vending.analysis.reporting.findings import findings
from vending.task.cli import main
from vending.task.errors import InputError
from vending.task.operator.launch import begin_log
from vending.task.operator.preflight import Request


@pytest.fixture
def say(capsys):
    """Run a command, and give what it printed with single spaces."""

    def run(*words):
        main(list(map(str, words)))
        return "\n".join(" ".join(line.split()) for line in capsys.readouterr().out.splitlines())

    return run


@pytest.fixture
def questions(admit):
    """What the operator is asked before a run."""

    def run(*arguments, **options):
        asked = []
        admit(*arguments, ask=lambda question: not asked.append(question), **options)
        return " ".join(asked)

    return run


def keys(data, **options):
    return [tuple(person.key.values()) for person in recordings(read_logs(data, **options))]


def test_an_edited_protocol_is_questioned_and_never_pooled_unasked(
    attend, questions, data, tmp_path, say
):
    attend("a", protocol=write_protocol(tmp_path, [6]))
    assert not questions("b", protocol=write_protocol(tmp_path, [6], closing_seconds=5))
    assert "block 1's duration is 9.0, not 6.0" in questions(
        "b", protocol=write_protocol(tmp_path, [9])
    )
    wide = write_protocol(tmp_path, [6], rating_min=0, rating_max=20)
    assert "rating_max is 20, not 7" in questions("b", protocol=wide)
    attend("b", protocol=wide, cell=4)
    third = attend("c", protocol=write_protocol(tmp_path, [6]))
    assert third.header.about["cell_number"] == 4, "each design is balanced by itself"

    assert keys(data) == [("a", "", "short"), ("b", "", "short-v2"), ("c", "", "short")]
    assert "analysed apart as short-v2: b" in read_logs(data).attrs["notes"][0]
    assert {key[2] for key in keys(data, pool_designs=True)} == {"short"}
    assert "short-v2 4 1 1" in say("status", data)
    with pytest.raises(InputError, match="The design of short changed"):
        recordings(pd.concat([read_logs(data / "sub-a"), read_logs(data / "sub-b")]))


def test_edited_text_is_questioned(attend, questions, tmp_path, monkeypatch, say):
    say("init", tmp_path)
    monkeypatch.chdir(tmp_path)
    text = (tmp_path / "text" / "en.yaml").read_text("utf-8")
    (tmp_path / "new.yaml").write_text(text.replace("Very causal", "Always"), "utf-8")
    attend("a", protocol=write_protocol(tmp_path, [6], text="text/en.yaml"))
    assert "text or pictures" in questions(
        "b", protocol=write_protocol(tmp_path, [6], text="new.yaml")
    )


def test_a_session_has_one_spelling_in_a_study(attend, admit, questions, data, tmp_path):
    attend("a", session="drug"), attend("b", session="drug")
    with pytest.raises(InputError, match="already has drug"):
        admit("c", session="Drug")
    assert "Nobody has had the session drgu" in questions("a", session="drgu")
    assert "Nobody has had the session (none)" in questions("a")
    attend("c", session="Drug", data=tmp_path / "laptop")
    shutil.copytree(tmp_path / "laptop", data, dirs_exist_ok=True)
    assert {key[1] for key in keys(data)} == {"drug"}
    with pytest.raises(InputError, match="already finished"):
        admit("c", session="drug")


def test_a_mistyped_id_in_a_follow_up_is_questioned(attend, admit, questions, data):
    attend("P01", protocol="practice"), attend("P01")
    assert not questions("P02")
    assert not questions("P01", protocol="exp2")
    assert "everyone else began with exp1" in questions("P10", protocol="exp2")
    for typed in ("PO1", "P-01", "P0l", "sub-P01"):
        with pytest.raises(InputError, match=r"looks like P01.* add --yes"):
            admit(typed, protocol="exp2")
    attend("PO1", protocol="exp2", yes=True)
    assert [key[0] for key in keys(data)] == ["P01", "PO1"]


@pytest.mark.parametrize("right", ["P01", "PO1"])
def test_lookalike_ids_from_two_computers_must_be_settled(attend, data, tmp_path, say, right):
    attend("P01"), attend("PO1", protocol="exp2", data=tmp_path / "laptop")
    shutil.copytree(tmp_path / "laptop", data, dirs_exist_ok=True)
    assert "P01 and PO1 look alike" in say("status", data)
    with pytest.raises(InputError, match="may be one person"):
        read_logs(data)
    say("correct", data / "sub-PO1", "--participant", right)
    assert keys(data) == [("P01", "", "exp1"), (right, "", "exp2")]
    assert "look alike" not in say("status", data)


def test_a_corrected_group_is_the_persons_and_in_the_studys_spelling(attend, data, short, say):
    attend("a", protocol=short, group="patient")
    log = attend("b", protocol=short, group="control", session="pre").header.path(data)
    attend("b", protocol=short, session="post")
    say("correct", log, "--group", "Patient")
    assert [r.headers[0].about["group"] for r in recordings(read_logs(data))] == ["patient"] * 3


def test_a_wrong_id_is_corrected_with_the_log_untouched(attend, admit, data, say):
    log = attend("070", finish=2).header.path(data)
    attend("009", replaces="070")
    before = log.read_bytes()
    say("correct", log, "--participant", "007")
    say("correct", log, "--session", "drug", "--group", "Größe 1")
    assert log.read_bytes() == before
    for person in recordings(read_logs(data))[:1] + recordings(read_logs(log)):
        assert (person.label, person.headers[0].about["group"]) == ("007 drug exp1", "Größe 1")
    assert recordings(read_logs(data))[0].dropped == "replaced by 009"
    assert admit("007", session="drug", resume=True).blocks == (3, 4, 5, 6)
    assert attend("070").blocks[0] == 1, "the ID is free for its owner"


def test_a_run_under_a_wrong_id_joins_the_right_one_once_the_overlap_is_settled(attend, data, say):
    first = attend("007", finish=1).header.path(data)
    attend("070", cell=1)
    say("correct", data / "sub-070", "--participant", "007")
    assert "CHECK" in say("status", data)
    with pytest.raises(InputError, match="both hold a finished block 1"):
        read_logs(data)
    say("correct", first, "--spoilt", 1, "--reason", "asleep")
    [person] = recordings(read_logs(data))
    assert [block.run for block in person.blocks] == [2] * 6
    assert person.flags == ("block 1 was played again, having been spoilt (asleep)",)


@pytest.mark.parametrize(
    ("path", "options", "cause"),
    [
        ("", ["--group", "x"], "several people"),
        ("sub-none", ["--group", "x"], "is no log"),
        ("sub-a", [], "nothing to correct"),
        ("sub-a", ["--participant", "../b"], "participant is ../b"),
        ("sub-a", ["--participant", "B"], "spells it b"),
        ("sub-a", ["--spoilt", "7"], "the finished blocks are 1,2,3,4,5,6"),
        ("sub-a", ["--replaces", "c"], "nobody else has that ID"),
    ],
)
def test_a_bad_correction_writes_nothing(attend, data, say, path, options, cause):
    attend("a"), attend("b")
    with pytest.raises(SystemExit, match=cause):
        say("correct", data / path, *options)
    assert not list(data.rglob("*.yaml"))


def test_a_renamed_folder_or_file_is_never_ignored(attend, admit, data, say):
    attend("070")
    shutil.copytree(data / "sub-070", data / "sub-old")
    assert keys(data) == [("070", "", "exp1")]
    shutil.rmtree(data / "sub-old")
    (data / "sub-070").rename(data / "sub-007")
    assert "its folder says 007" in say("status", data)
    for attempt in (lambda: read_logs(data), lambda: admit("007", protocol="exp2")):
        with pytest.raises(InputError, match=r"its folder says 007.* --participant 007"):
            attempt()
    say("correct", data / "sub-007", "--participant", "007")
    assert keys(data) == [("007", "", "exp1")]
    next(data.rglob("*.csv")).rename(data / "sub-007" / "sub-007_ses-drug_exp1_run-1.csv")
    with pytest.raises(InputError, match="holds the run sub-007_exp1_run-1"):
        read_logs(data)


def test_two_people_under_one_id_are_shown_and_can_be_parted(attend, admit, data, tmp_path, say):
    attend("007"), attend("007", finish=2, cell=2, data=data.parent / "laptop")
    other = shutil.copytree(tmp_path / "laptop" / "sub-007", data / "laptop" / "sub-007")
    shown = say("status", data)
    assert all(text in shown for text in ("007 exp1 1 6 of 6", "007 exp1 2 2 of 6", "two people"))
    with pytest.raises(InputError, match="two people"):
        admit("007", protocol="exp2")
    say("correct", other, "--participant", "008")
    assert [key[0] for key in keys(data)] == ["007", "008"]


def test_a_run_does_not_resume_on_other_buttons_unasked(attend, admit, questions):
    attend("007", finish=1, rig="scanner")
    with pytest.raises(InputError, match=r"began on the rig scanner \(left was 1.* this is desk"):
        admit(resume=True)
    assert not questions(resume=True, rig="scanner")
    assert admit(resume=True, yes=True).blocks[0] == 2


def test_a_replaced_dropout_stays_out_and_is_named(attend, data):
    attend("a", protocol="exp2"), attend("a", finish=1), attend("b", replaces="a")
    logs = read_logs(data)
    assert [len(person.blocks) for person in recordings(logs)] == [0, 12, 6]
    assert left_out(logs).values.tolist() == [["a", "", "exp1", "not fitted: replaced by b"]]
    overview = findings(analyse(logs[logs["protocol"] == "exp1"], models=["habit"], jobs=1)).parts[
        0
    ]
    assert "covers 1 participant. It leaves out 1 replaced dropout." in overview
    assert "could not be fitted" not in overview
    runs = prepare_runs(logs, protocol="exp1", jobs=1)
    assert [run.header.participant for run in runs] == ["b"]
    asked = recordings(read_logs(data, dropouts=True))[0]
    assert (len(asked.blocks), asked.flags) == (1, ("replaced by b",))


def test_simulated_logs_among_real_ones_stay_out(attend, data):
    attend("002")
    simulate("exp1", "kalman", 1, 1, data)
    assert [key[0] for key in keys(data)] == ["002"]
    assert "Simulated logs among real ones are left out: 001" in read_logs(data).attrs["notes"][0]
    assert [key[0] for key in keys(data, simulated=True)] == ["001", "002"]


def test_runs_that_start_together_take_different_cells(admit, data):
    plans = [admit(name) for name in "aba"]
    assert len({plan.cell for plan in plans}) == 1

    def begin(plan):
        plan, log = begin_log(Request(plan.header.participant, data=data), plan, {})
        with closing(log):
            return plan.cell

    assert begin(plans[0]) != begin(plans[1])
    with pytest.raises(InputError, match="just been started"):
        begin(plans[2])
    assert {path.name for path in data.iterdir()} == {"sub-a", "sub-b"}


def test_cells_are_balanced_within_each_group(attend, admit, questions, data, short, say):
    taken = Counter()
    for number, group in enumerate(["OCD", "control", "ocd ", "Control"] * 2):
        about = attend(f"p{number}", protocol=short, group=group).header.about
        taken[about["group"], about["cell_number"]] += 1
        if number == 1:
            assert len({cell for _, cell in taken}) == 2, "a tie goes by the whole study"
    assert taken == {(group, cell): 1 for group in ("OCD", "control") for cell in range(1, 5)}
    assert "short OCD 3 1 1" in say("status", data)
    assert admit("p0", protocol="exp2").header.about["group"] == "OCD"
    assert admit("new", protocol=short, replaces="p1").header.about["group"] == "control"
    with pytest.raises(InputError, match="p0 is in OCD"):
        admit("p0", protocol="exp2", group="control")
    assert "has no group" in questions("new", protocol=short)
    assert "has the group contorl" in questions("new", protocol=short, group="contorl")
