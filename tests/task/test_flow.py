"""Whole runs on a virtual clock."""

import errno
import io
import json
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from live_task import write_protocol
from task_scripts import pictures, pulses, rows, words

from vending.analysis import fit, read_logs, recordings
from vending.task.conditions import Conditions
from vending.task.flow.pulses import Pulses
from vending.task.log import Event, Header, LogWriter
from vending.task.log_reader import read_log
from vending.task.operator.launch import rescue
from vending.task.operator.summary import summarise
from vending.task.schedule import Schedule


@pytest.mark.parametrize(("protocol", "blocks"), [("exp1-signalled", 6), ("exp2", 12)])
def test_a_whole_protocol_replays_against_the_schedule_and_fits(play, data, protocol, blocks):
    log, frames = play(simulated=True, protocol=protocol, rig="scanner", skip_intro=False)
    assert log.finished == tuple(range(1, blocks + 1))
    for _, start in rows(log, "block_start").iterrows():
        block = log.events[log.events.block == start.block]
        bins, conditions = block[block.event == "bin"], Conditions(**json.loads(start.detail))
        schedule = Schedule(start.block, conditions, start.time, list(bins.value))
        for press in block[block.event == "press"].itertuples():
            if press.note != "late":
                schedule.press(press.time, press.action)
        assert [e.note for e in schedule.advance(1e6) if e.event == "bin"] == list(bins.note)

    planned = log.header.about["planned"]
    first, last = rows(log, "trigger").time.iloc[0], rows(log, "rating_end").scheduled.iloc[-1]
    assert last - first == pytest.approx(planned["seconds"], abs=1e-5)
    assert (rows(log, "trigger").time < last).sum() == planned["volumes"]
    for snack, count in rows(log, "outcome").outcome.astype(str).value_counts().items():
        assert f"{count} × {snack.replace('sweets', 'chocolate sweets')}" in words(frames[-1][1])
    assert np.isfinite(fit(read_logs(data), models=["kalman"], jobs=1).nll).all()


def test_a_snack_appears_on_the_first_refresh_after_its_deadline(play, tmp_path, scanner):
    protocol = write_protocol(tmp_path, [6], p=1)
    log, frames = play(pulses(0.505), protocol=protocol, rig=scanner())
    outcomes = rows(log, "outcome")
    assert len(outcomes) == 3
    for outcome in outcomes.itertuples():
        near = [(t, scene) for t, scene in frames if abs(t - outcome.time - 0.5) < 1]
        shown = [
            time
            for time, scene in near
            if scene.name == "block" and outcome.outcome in pictures(scene)
        ]
        assert 0 < outcome.time - outcome.scheduled < 1 / 60
        assert shown[0] == pytest.approx(outcome.time, abs=1e-6)
        assert len(shown) == 60


def test_the_light_shows_for_the_bin_before_a_signalled_snack(play):
    log, frames = play([(30, "escape")], protocol="exp1-signalled")
    signal = rows(log, "signal").time.iloc[0]
    layers = [set(pictures(scene)) for time, scene in frames if -1e-5 < time - signal < 1.99]
    assert layers == [{"machine", "light"}] * 60 + [{"machine", "sweets"}] * 60


def test_each_press_tilts_the_machine_its_way(play, short):
    _, frames = play([(1, "left"), (2, "right"), (3, "escape")], protocol=short)
    angles = [
        next(pictures(scene)["machine"].angle for time, scene in frames if time > moment)
        for moment in (0.9, 1.04, 1.9, 2.04)
    ]
    assert np.sign(angles).tolist() == [0, -1, 0, 1]


def test_presses_during_a_stall_keep_their_times_and_their_bins(play, tmp_path):
    protocol = write_protocol(tmp_path, [6], p=1)
    script = [(0.8, "stall", "0.5"), (0.9, "right"), (1.2, "left"), (9, "escape")]
    log, _ = play(script, protocol=protocol)
    assert list(rows(log, "press").time) == [0.9, 1.2]
    assert list(rows(log, "press").note) == ["", ""]
    assert rows(log, "outcome")[["action", "source"]].iloc[0].tolist() == ["right", "earned"]
    assert "CHECK: the screen froze for 0.5 s in block 1." in summarise(log)


def test_presses_outside_a_block_or_of_an_unused_button_are_not_presses(play):
    log, _ = play(
        [(1, "1"), (2, "5"), (2.001, "1"), (3, "2"), (4, "escape")], protocol="exp2", rig="scanner"
    )
    assert list(rows(log, "press").time) == [2.001]
    assert list(rows(log, "button").time) == [1, 3]


def test_an_exception_leaves_a_whole_log(play, data, short):
    with pytest.raises(RuntimeError):
        play([(1, "left"), (1.1, "crash", "")], protocol=short)
    log = read_log(next(data.rglob("*.csv")))
    assert len(rows(log, "press")) == 1
    assert log.events.iloc[-1][["event", "note"]].tolist() == ["run_end", "error"]


def test_a_rig_can_ask_for_escape_twice(play, short, scanner):
    script = [*pulses(0.5), (2, "escape"), (5, "escape"), (5.5, "escape")]
    log, _ = play(script, protocol=short, rig=scanner(escape_twice="yes"))
    assert rows(log, "run_end").time.item() == pytest.approx(5.5, abs=0.05)


def test_dummies_come_first_and_a_missed_pulse_shifts_nothing(play, short, scanner):
    log, _ = play(pulses(1, but={1, 6}), protocol=short, rig=scanner(dummy_pulses=3))
    triggers = rows(log, "trigger")
    assert list(triggers.value[:6]) == [1, 3, 4, 5, 6, 8]
    assert list(triggers.note[:3]) == ["dummy", "dummy", ""]
    assert list(rows(log, "block_start").time) == [7, 7 + 6 + 2 + 4]
    assert rows(log, "press").empty
    assert any("2 missed" in line for line in summarise(log))


def test_pulses_are_numbered_on_the_grid():
    train = Pulses(2, 0, armed=0)
    counted = [train.count(time) for time in (1, 1.02, 3, 3.6, 5, 25)]
    assert [(row.value, row.note) for row in counted] == [
        (1, ""), (1, "extra"), (2, ""), (2, "extra"), (3, ""), (13, ""),
    ]  # fmt: skip


@pytest.mark.parametrize(("first_armed", "volume"), [(7.0, 4), (8.3, 1)])
def test_pulses_before_arming_count_only_if_their_scan_goes_on(first_armed, volume):
    train = Pulses(2, 0, armed=6)
    assert {train.count(time).event for time in (1, 3, 5)} == {"early_trigger"}
    assert train.count(first_armed).value == volume


def test_the_scanner_waits_for_both_buttons_and_for_the_operator(play, short, scanner):
    buttons = [(1, "2"), (2, "1"), (3, "2"), (6, "2"), (9, "2"), (12, "2"), (15, "2")]
    script = [*buttons, (16.5, "5"), (18, "space"), *pulses(22)]
    log, frames = play(
        script, protocol=short, rig=scanner(), skip_intro=False, snacks="sweets,cookies"
    )
    names = list(dict.fromkeys(scene.name for _, scene in frames if scene.name != "wait"))
    assert names[:7] == [
        "press_left", "press_right", "welcome", "instructions", "arm", "armed", "block",
    ]  # fmt: skip
    assert rows(log, "block_start").time.iloc[0] == 22
    assert len(rows(log, "early_trigger")) == 1


def test_the_marker_starts_anywhere_on_the_labs_own_scale(play, tmp_path):
    scale = {"rating_min": -2, "rating_max": 2, "rate_all_pairs": "yes"}
    log, _ = play(simulated=True, protocol=write_protocol(tmp_path, [1] * 12, **scale))
    assert set(rows(log, "question").value) == {-2, -1, 0, 1, 2}
    assert (
        rows(log, "rating").groupby(["action", "outcome"], observed=True).size().tolist()
        == [12] * 4
    )
    assert log.header.about["rating_scale"] == [-2, 2]


def test_a_resumed_run_joins_the_first_and_counts_no_block_twice(play, data, tmp_path):
    protocol = write_protocol(tmp_path, [6, 6, 6], closing_seconds=1)
    first, _ = play([(17, "escape")], simulated=True, protocol=protocol, skip_intro=True)
    second, frames = play(simulated=True, protocol=protocol, resume=True, seed=None)
    assert (first.finished, second.finished, second.header.seed) == ((1,), (2, 3), 1)
    [recording] = recordings(read_logs(data))
    assert [(block.number, block.run) for block in recording.blocks] == [(1, 1), (2, 2), (3, 2)]
    crackers = sum((rows(log, "outcome").outcome == "crackers").sum() for log in (first, second))
    assert f"{crackers} × crackers" in words(frames[-1][1])


def test_faults_are_logged_and_told_to_the_operator_alone(play, short, scanner, caplog):
    script = [*pulses(1, 3), (2, "lost", "device", "Unplugged."), (3, "found", "device", "Back.")]
    log, frames = play(script, protocol=short, rig=scanner())
    assert list(rows(log, "lost").note) == ["device", "pulses"]
    assert not any(words(scene) for _, scene in frames if scene.name == "block")
    assert "Unplugged." in caplog.text
    assert "CHECK: lost device at 2 s." in summarise(log)


def test_the_summary_names_a_dead_button_and_an_undegraded_block(play, tmp_path):
    script = [(n / 2, "left") for n in range(1, 20)] + [(10, "escape")]
    log, _ = play(script, protocol=write_protocol(tmp_path, [6], p=1))
    summary = "\n".join(summarise(log))
    assert "no right press in block 1" in summary
    assert "no free snack fell in block 1" in summary


def test_the_summary_gives_experienced_delta_p(play, tmp_path):
    # Bins: left earns, locked, right earns, locked, free sweets, locked. Four have no press.
    script = [(0.5, "left"), (2.5, "right"), (9, "escape")]
    log, _ = play(script, protocol=write_protocol(tmp_path, [6], p=1))
    assert "Experienced ΔP: contingent 1.00, degraded 0.75." in summarise(log)


class SmallDisk(io.FileIO):
    room = 3000

    def write(self, data):
        if self.tell() >= self.room:
            raise OSError(errno.ENOSPC, "No space left on device")
        return super().write(data[: self.room - self.tell()])


def test_a_full_disk_is_reported_and_the_run_goes_on(play, data, short, monkeypatch, caplog):
    begin = LogWriter.__init__

    def on_a_small_disk(log, *arguments):
        begin(log, *arguments)
        log.close()
        log._file = SmallDisk(log.path, "ab")

    monkeypatch.setattr(LogWriter, "__init__", on_a_small_disk)
    log, frames = play(simulated=True, protocol=short)
    assert log.path.stat().st_size == SmallDisk.room
    assert len(rows(log, "block_start")) == 1
    assert "No space left" in caplog.text
    assert frames[-1][0] > 16


def test_a_rescued_log_has_the_rows_that_the_disk_refused(data, tmp_path, monkeypatch):
    monkeypatch.setattr(Path, "home", lambda: tmp_path)
    with closing(LogWriter(data, Header("007", "exp1"))) as log:
        log.close()
        log._file = SmallDisk(log.path, "ab")
        with pytest.raises(OSError, match="No space"):
            log.write([Event(1, n, "press", "left") for n in range(500)])
        assert len(rows(read_log(rescue(log)), "press")) == 500
