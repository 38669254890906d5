"""Another lab's table of people, as ``read_logs`` gives it back."""

import json
from pathlib import Path

import pytest

from vending.analysis import InputError, import_events, read_logs, recordings
from vending.analysis.cli import main

EXAMPLES = Path(__file__).parents[1] / "examples"
HUMAN = "species: human\nlength: 60\n"
TWO = HUMAN + "press: {left: [L], right: [R]}\nreward: {left: [juice], right: [water]}\n"
ONE = HUMAN + "press: space\nreward: {left: juice, neither: water}\n"
HEAD = "participant,block,time,event"
UNKNOWN = {"p_earn": None, "p_free": None, "free_snack": "", "signalled": False}


@pytest.fixture
def logs(tmp_path):
    """Import a table, given as its extra headings and its rows with spaces between them."""

    def run(headings, rows, codes=TWO):
        raw, path, out = (tmp_path / name for name in ("lab.csv", "map.yaml", "logs"))
        raw.write_text("\n".join([HEAD + headings, *rows.split()]), encoding="utf-8")
        path.write_text(codes)
        import_events(raw, out, path)
        return read_logs(out)

    return run


def details(logs, event="block_start"):
    return [json.loads(text) for text in logs["detail"][logs["event"] == event]]


def rows(logs, event, *columns):
    return [tuple(row) for row in logs[logs["event"] == event][list(columns)].to_numpy()]


def test_the_barest_table(logs):
    found = logs("", "007,2,0.5,R 007,1,1.5,L 007,1,2,Juice 007,1,59.5,R 007,1,60.5,water 8,1,,")
    earns = {"left": "juice", "right": "water"}
    assert details(found) == [{"duration": 60, "bin": 1, "earns": earns} | UNKNOWN] * 3
    starts = dict(rows(found[found["participant"] == "007"], "block_start", "block", "time"))
    presses = [(b, t - starts[b], a) for b, t, a in rows(found, "press", "block", "time", "action")]
    assert presses == [(1, 1.5, "left"), (1, 59.5, "right"), (2, 0.5, "right")]
    outcomes = rows(found, "outcome", "time", "action", "outcome", "source")
    assert outcomes == [(2, "", "juice", ""), (60.5, "", "water", "")]
    assert rows(found, "tail_end", "participant", "block") == [("007", 1), ("007", 2), ("8", 1)]
    assert starts[2] > 60.5


def test_the_example_reads_as_the_task_s_own_logs_do(tmp_path, capsys):
    table, codes = (str(EXAMPLES / f"people-events.{kind}") for kind in ("csv", "yaml"))
    main(["import", table, "--codes", codes, "--out", str(tmp_path)])
    assert "Wrote 1 logs" in capsys.readouterr().out
    (person,) = recordings(read_logs(tmp_path))
    assert [block.conditions.degraded for block in person.blocks] == ["left", "right"]
    second = person.blocks[1]
    assert list(second.press_times) == [900_000, 7_300_000, 12_800_000]
    assert (list(second.press_actions), list(second.outcome_free)) == ([1, 0, 0], [True, False])
    assert second.ratings == {("left", "juice"): 5, ("right", "water"): 3}


def test_a_delayed_outcome_may_come_well_after_the_block(logs):
    assert rows(logs("", "a,1,59.5,L a,1,68,juice"), "outcome", "time") == [(68,)]


def test_a_block_is_one_however_its_rows_spell_the_session(logs):
    found = logs(",session", "a,1,1.500,L,Pré a,1,2.500,R,PRE\u0301")
    assert rows(found, "press", "session", "time") == [("Pre", 1.5), ("Pre", 2.5)]


def test_sessions_groups_labels_and_unequal_probabilities(logs):
    found = logs(
        ",session,group,condition,p_earn_left,p_earn_right,p_free,free_outcome,length",
        "a,1,1.5,L,Drug,OCD,=Rich,0.3,10%,NA,right,30 a,1,2.5,L,Drug,,=rich,0.30,,,water, "
        "a,2,3.5,R,drug,ocd,,0.2,0.2,0,, a,1,4.5,R,placebo,ocd,none,0.2,,,,",
    )
    first, second, third = details(found)
    assert first == {
        "duration": 30,
        "bin": 1,
        "earns": {"left": "juice", "right": "water"},
        "p_earn": None,
        "p_free": None,
        "free_snack": "water",
        "signalled": False,
        "p_earn_by_action": {"left": 0.3, "right": 0.1},
        "label": "=Rich",
    }
    assert (second["p_earn"], second["p_free"], "label" in second) == (0.2, 0, False)
    assert (third["p_earn_by_action"], third["label"]) == ({"left": 0.2, "right": None}, "none")
    headers = [
        (h["session"], h["blocks"], h["about"]["group"]) for h in details(found, "run_start")
    ]
    assert headers == [("Drug", 2, "OCD"), ("placebo", 1, "OCD")]


def test_one_action_with_its_own_codes_for_free_outcomes_and_ratings(logs, caplog):
    found = logs(
        ",value",
        "a,0,1.5,space, a,0,2,juice, a,0,9,gift, a,0,,asked,80 a,1,3,water, a,1,60,space, "
        "a,1,75,asked,0 a,2,4.5,space,",
        ONE + "free: {left: gift}\nrating: asked\nrating_scale: [0, 100]",
    )
    assert [(d["earns"], d["free_snack"]) for d in details(found)] == [
        ({"left": "juice"}, snack) for snack in ("juice", "water", "")
    ]
    assert rows(found, "outcome", "action", "outcome", "source") == [
        ("left", "juice", "earned"),
        ("", "juice", "free"),
        ("", "water", "free"),
    ]
    assert rows(found, "rating", "block", "action", "value") == [(1, "left", 80), (2, "left", 0)]
    assert rows(found, "press", "note") == [("",), ("tail",), ("",)]
    assert "count from 0" in caplog.text


def test_a_late_first_press_keeps_its_time_and_marks_bound_a_block(logs, tmp_path):
    codes = TWO.replace("length: 60", "length: 900") + "start: go\nend: stop"
    found = logs("", "a,1,700.5,L b,1,2000,go b,1,2001.5,L b,1,2030,stop", codes)
    assert rows(found, "press", "time") == [(700.5,), (1.5,)]
    assert [detail["duration"] for detail in details(found)] == [900, 30]


def test_two_actions_may_earn_one_outcome(logs):
    found = logs("", "a,1,1.5,L a,1,2,+1", TWO.replace("juice", "+1").replace("water", "+1"))
    assert details(found)[0]["earns"] == {"left": "reward +1", "right": "reward +1"}


@pytest.mark.parametrize(
    ("headings", "table", "codes", "message"),
    [
        ("", "a,1,1.5,L", TWO.replace("length: 60", ""), "row 2: nothing says when the block ends"),
        ("", "a,1,1500,L", TWO, "the length is 60 s. Check the tick"),
        ("", "a,1,1.5,L", TWO.replace("60", "9000"), "limit is 2 hours"),
        ("", "a,1,9,L a,1,2,L", TWO, "row 3: the time of code l runs backwards"),
        ("", "a,practice,1.5,L", TWO, "row 2: block is practice"),
        ("", "a,201,1.5,L", TWO, "limit is 200"),
        ("", "a,1,1.5,L a,,2,L", TWO, "row 3: block is empty"),
        ("", 'a,1,950,L a,1,"1,200",L', TWO + "tick: 0.001", "row 3: time is 1,200; that could"),
        ("", "a,1,,L", TWO, "row 2: time is empty"),
        (",p_free", "a,1,1.5,L,20", TWO, "row 2: p_free is 20; it must be a probability"),
        (",p_earn", "a,1,1.5,L,0.2 a,1,2,R,0.1", TWO, "row 3: p_earn is 0.1, after 0.2"),
        (",source", "a,1,1.5,juice,1", TWO, "source is 1; it must be earned, free or empty"),
        (",free_outcome", "a,1,1.5,L,tea", TWO, "one of left, right, juice, water"),
        (",rating", "a,1,1.5,L,3", TWO, "rating_left and rating_right"),
        (",rating", "a,1,1.5,space,80", ONE, r"rating_scale is \[1, 7\]"),
        (",rating_right", "a,1,1.5,space,3", ONE, "no such action"),
        (",group", "a,1,1.5,L,x a,2,1.5,R,y", TWO, "one person two groups"),
        (",group", "a,1,1.5,L,x a,1,2.5,R,y", TWO, "row 3: group is y"),
        (",condition", "a,1,1.5,L,a<b a,2,1.5,R,a>b", TWO, "a<b and a>b cannot be told apart"),
        (",session", "a,1,1.5,L,a+ a,1,1.5,R,a*", TWO, "cannot be told apart"),
        ("", "a,1,1.5,L", HUMAN + "press: L\nreward: [juice, water]", "reward need sides"),
        ("", "a,1,1.5,L", HUMAN + "press: L", "needs codes under press and reward"),
        ("", "a,1,1.5,L", TWO.replace("[water]", "water, neither: tea"), "left's and right's"),
        ("", "a,1,1.5,L", TWO + "columns: {blok: run}", "columns has blok"),
    ],
    ids=lambda value: value if "\n" not in value else "",
)
def test_what_is_unclear_is_refused(logs, tmp_path, headings, table, codes, message):
    with pytest.raises(InputError, match=message):
        logs(headings, table, codes)
    assert not (tmp_path / "logs").exists()
