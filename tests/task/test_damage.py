"""A block that went wrong stays out of every analysis, is named, and can be played again."""

import json

import pandas as pd
import pytest
from live_task import write_protocol
from task_scripts import pictures, pulses, rows, taps

from vending.analysis import cli, read_logs, recordings
from vending.analysis.fmri import prepare_runs
from vending.task.cli import main
from vending.task.damage import damaged_blocks
from vending.task.errors import InputError
from vending.task.log import Event, Header, write_log
from vending.task.log_reader import read_log
from vending.task.operator.summary import summarise

PRESSES = [*taps("1", 0.7, 2, 1), *taps("2", 15.7, 2, 1)]
LOST, FOUND = ("lost", "device", "Unplugged."), ("found", "device", "Back.")


@pytest.fixture
def scan(play, tmp_path, scanner):
    """Two blocks, from 0 to 8 s and from 14 to 22 s, in which every open bin gives a snack."""
    protocol, rig = write_protocol(tmp_path, [8, 8], p=1), scanner()

    def run(script, **options):
        return play([*pulses(0), *script], protocol=protocol, rig=rig, **options)

    return run


@pytest.mark.parametrize(
    ("mishap", "damaged"),
    [
        ([], {}),
        ([(3, "stall", "0.4")], {}),
        ([(3, "stall", "1.5")], {1: "froze for 1.5 s"}),
        ([(11, "stall", "3.1")], {}),
        ([(13, "stall", "3.5")], {2: "froze for 2.5 s"}),
        ([(3, *LOST), (4, *FOUND)], {1: "could not be heard"}),
        ([(11, *LOST), (12, *FOUND)], {}),
        ([(11, *LOST)], {2: "could not be heard"}),
        ([(11, *LOST), (12, "1")], {}),
        ([(3, "lost", "focus", "Behind."), (4, "lost", "markers", "Gone.")], {}),
        (taps("x", 3), {}),
    ],
)
def test_what_counts_as_damage(scan, mishap, damaged):
    found = damaged_blocks(scan([*PRESSES, *mishap])[0])
    assert found.keys() == damaged.keys()
    assert all(cause in found[block] for block, cause in damaged.items())


def test_a_block_in_which_only_other_keys_were_pressed_is_damaged(scan):
    log, _ = scan(taps("left", 15))
    assert damaged_blocks(log) == {2: "damaged (only keys that are not the rig's were pressed)"}


@pytest.mark.parametrize(("seconds", "shown", "unshown"), [(6, 2, 2), (12, 0, 4)])
def test_a_freeze_logs_as_shown_only_what_was_shown(scan, seconds, shown, unshown):
    log, frames = scan([(0.2, "stall", str(seconds))])
    outcomes = rows(log, "outcome").query("block == 1")
    assert (len(outcomes), len(rows(log, "unshown"))) == (shown, unshown)
    for outcome in outcomes.itertuples():
        seen = [scene for time, scene in frames if -1e-5 < time - outcome.time < 0.4]
        assert all(outcome.outcome in pictures(scene) for scene in seen)
    assert len(rows(log, "question").query("block == 1")) == (2 if shown else 1)
    assert "CHECK: block 1 is damaged (the screen froze" in "".join(summarise(log))


def test_format_1_shows_its_damage_too(tmp_path):
    marks = [
        Event(1, 0, "block_start", detail={"bin": 1}),
        Event(1, 9, "block_end"),
        Event(1, 9, "tail_end"),
    ]
    frames = Event(1, 9, "frames", detail={"longest_ms": 20})
    for run, events, cause in (
        (1, [Event(1, 5, "outcome")] * 2, "a snack or light was not shown"),
        (2, [frames], "no button was heard in a resumed run"),
    ):
        log = read_log(write_log(tmp_path, Header("007", "exp1", run=run), events + marks))
        assert damaged_blocks(log) == {1: f"damaged ({cause})"}


def test_a_damaged_block_stays_out_everywhere_unless_asked_for(scan, data, tmp_path):
    scan([*PRESSES, (3, "stall", "2")])
    why = "damaged (the screen froze for 2.0 s)"

    def fit(*options):
        cli.main(["fit", str(data), "--models", "repeat", "--out", str(tmp_path / "out"), *options])
        fits, left = (pd.read_csv(tmp_path / "out" / f"{n}.csv") for n in ("fits", "left_out"))
        return fits.n_choices.item(), list(left.reason)

    assert fit() == (2, [f"block 1 is {why}"])
    assert fit("--damaged") == (4, [])
    assert recordings(read_logs(data, damaged=True))[0].flags == (f"block 1 counts though {why}",)

    logs = read_logs(data)
    assert why in logs.attrs["notes"][0]
    logs.to_csv(tmp_path / "saved.csv")
    assert recordings(pd.read_csv(tmp_path / "saved.csv"))[0].spoilt == {1: why}
    [run] = prepare_runs(logs, jobs=1)
    assert list(run.events.query("duration == 8").trial_type) == ["unfinished_block", "block"]
    assert run.events.delta_ao[run.events.onset < 14].isna().all()


def test_a_damaged_block_is_offered_again_and_its_second_attempt_counts(scan, data, capsys):
    scan([*PRESSES, (17, *LOST)])
    main(["status", str(data)])
    assert "block 2 damaged (the buttons could not be heard)" in capsys.readouterr().out
    with pytest.raises(InputError, match=r"Block 2 is damaged .* To play block 2 again"):
        scan(PRESSES)
    assert scan(PRESSES, resume=True)[0].finished == (2,)
    for asked in (False, True):
        [person] = recordings(read_logs(data, damaged=asked))
        assert ([block.run for block in person.blocks], person.spoilt) == ([1, 2], {})


def test_a_block_is_redone_and_the_first_log_is_untouched(attend, admit, play, data, short):
    first = attend("007", protocol=short)
    before = first.header.path(data).read_bytes()
    with pytest.raises(InputError, match="--redo is 3; the finished blocks are 1,2"):
        admit(protocol=short, redo="3")
    play([(1, "escape")], protocol=short, redo="1", skip_intro=False)
    assert not recordings(read_logs(data))[0].spoilt, "a redo that never began spoils nothing"

    attend("007", finish=0, protocol=short, redo="1")
    assert list(recordings(read_logs(data))[0].spoilt) == [1]
    again = attend("007", protocol=short, resume=True)
    assert (again.blocks, again.cell) == ((1,), first.cell)
    logs = read_logs(data)
    assert [block.run for block in recordings(logs)[0].blocks] == [4, 1]
    assert "redo" in json.loads(logs.detail[logs.event == "left_out"].item())["reason"]
    assert first.header.path(data).read_bytes() == before
