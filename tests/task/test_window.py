"""The real window, with real key events."""

import os
import signal
import subprocess
import time

import numpy as np
import pytest
from live_task import running, write_protocol, write_settings

from vending.analysis import fit, read_logs
from vending.task.errors import InputError
from vending.task.flow.scenes import Words
from vending.task.hardware.rig import load_rig
from vending.task.log_reader import read_log

psutil = pytest.importorskip("psutil")
START = ("--participant", "007", "--seed", "1", "--skip-intro")
COMMAND = ("-c", "from vending.task.cli import main; main()")


def machine_lean(screen):
    """How far the teal machine's top is to the right of its base, in pixels."""
    red, green, blue = np.asarray(screen.picture(), int).transpose(2, 0, 1)
    teal = (green - red > 70) & (blue - green < 30) & (blue > green)
    top, base = (np.flatnonzero(teal[row]) for row in (130, 310))
    return (top[0] + top[-1] - base[0] - base[-1]) / 2 if len(top) and len(base) else 0


def test_every_press_is_logged_once_and_tilts_the_machine(screen, tmp_path):
    with running(screen, tmp_path, *START, "--windowed") as task:
        task.wait_for("block_start")
        for _ in range(30):
            screen.tap("Left")
            time.sleep(0.028)
        screen.key("Left", True), screen.key("Right", True)
        time.sleep(1)  # long enough for the keyboard to repeat
        screen.key("Left", False), screen.key("Right", False)
        task.process.send_signal(signal.SIGSTOP)
        frozen = []
        for _ in range(5):
            frozen.append(screen.tap("Right"))
            time.sleep(0.2)
        task.process.send_signal(signal.SIGCONT)
        subprocess.run(["xdotool", "key", "Left"], env={"DISPLAY": screen.name}, check=True)

        tilts = []
        task.wait_until(
            lambda: tilts and machine_lean(screen) > 8,
            meanwhile=lambda: tilts.append(screen.tap("Right")),
        )
        screen.tap("Escape")
        assert task.exit_code() == 0
    presses = task.rows("press")
    expected = ["left"] * 31 + ["right"] * 6 + ["left"] + ["right"] * len(tilts)
    assert [press["action"] for press in presses] == expected
    logged = [float(press["time"]) for press in presses[32:37]]
    assert np.ptp(logged) > np.ptp(frozen) / 2, "presses in a freeze were stamped at the thaw"
    assert read_log(task.log).events.note.iloc[-1] == "escape"


def test_kill_and_terminate_lose_nothing_and_the_run_resumes(screen, tmp_path, admit):
    protocol = write_protocol(tmp_path, [3, 60], bin=0.25)
    rig = write_settings(tmp_path / "room.yaml", left="left", right="right", timed_ratings="yes")
    options = (*START, "--protocol", protocol, "--rig", rig)
    with running(screen, tmp_path, *options) as first:
        first.wait_for("rating_start")
        with pytest.raises(InputError, match="being run right now"):
            admit(protocol=protocol, resume=True)
        children, before = psutil.Process(first.process.pid).children(), first.log.read_bytes()
        first.process.kill()
        first.exit_code()
        log = first.log
    assert log.read_bytes().startswith(before)

    with running(screen, tmp_path, *options, "--resume") as second:
        second.wait_for("block_start")
        screen.tap("Left")
        second.wait_for("press")
        second.process.terminate()
        assert second.exit_code() == 1
    assert read_log(log).finished == (1,)
    assert [row["block"] for row in second.rows("block_start")] == ["2"]
    assert second.rows()[-1]["note"] == "sigterm"
    assert children
    assert not [c for c in children if c.is_running() and c.status() != psutil.STATUS_ZOMBIE]


def test_a_mirrored_scanner_with_a_serial_box_and_markers(screen, tmp_path, cable, second_cable):
    from Xlib import X

    devices = {"box_port": cable.port, "box_protocol": "ascii", "marker_port": second_cable.port}
    keys = {"left": "box_1", "right": "box_2", "trigger": 5, "tr": 30}
    rig = write_settings(tmp_path / "room.yaml", **keys, **devices, mirror="yes")
    with running(screen, tmp_path, *START, "--rig", rig) as task:
        task.wait_for("armed")
        screen.tap("5")
        task.wait_for("block_start")
        cable.write(b"2")
        task.wait_until(lambda: machine_lean(screen) < -8, lambda: cable.write(b"2"))
        assert second_cable.read(2) == bytes([1, 0])

        cable.unplug()
        task.wait_for("lost")
        cable.plug()
        task.wait_for("found")
        for child in psutil.Process(task.process.pid).children():
            if "spawn_main" in " ".join(child.cmdline()):  # the listener
                child.kill()
        task.wait_for("found", 2)
        for child in psutil.Process(task.process.pid).children():
            if "spawn_main" in " ".join(child.cmdline()):
                child.suspend()
        task.wait_for("found", 3)
        screen.display.set_input_focus(X.NONE, X.RevertToNone, X.CurrentTime)
        screen.display.sync()
        task.wait_for("lost", 4)
        screen.tap("Escape")
        assert task.exit_code() == 0
    assert task.rows("block_start")[0]["time"] == task.rows("trigger")[0]["time"]
    assert {row["action"] for row in task.rows("press")} == {"right"}
    assert [row["note"] for row in task.rows("lost")] == ["device"] * 3 + ["focus"]
    assert "is frozen" in task.output
    assert "Plug it in again" in task.output


def test_a_video_plays_and_a_pause_splits_the_scan(screen, tmp_path, design, scanner):
    phases = [{"blocks": 1}, {"video": "spoilt_popcorn", "seconds": 3}, {"blocks": 2}]
    protocol = design("duration,p_earn,ratings", "1,0,no", "1,0,no", bin=0.25, phases=phases)
    rig = scanner(tr=0.2, upside_down="yes", photodiode="Top left")
    with running(screen, tmp_path, *START, "--protocol", protocol, "--rig", rig) as task:
        task.wait_for("armed")
        screen.tap("5"), screen.tap("p")
        task.wait_for("phase_start")
        seen = []
        while not task.rows("phase_end"):
            seen.append(np.asarray(screen.picture(), int))
            time.sleep(0.2)
        task.wait_until(lambda: "Paused" in task.output)
        first = task.log
        screen.tap("p")
        task.wait_until(lambda: task.output.count("Armed") == 2)
        screen.tap("5")
        assert task.exit_code() == 0, task.output
    assert not np.array_equal(seen[0], seen[-1])
    red_rows = np.nonzero(seen[0][..., 0] - seen[0][..., 1] > 120)[0]
    assert np.median(red_rows) < 240, "the carton is not upside down"
    assert not seen[-1][:25, :25].any(), "the photodiode's patch is not black"
    logs = [read_log(first), read_log(first.with_name(first.name.replace("run-1", "run-2")))]
    assert [(log.finished, *log.column("note", "run_end")) for log in logs] == [
        ((1,), "paused"),
        ((2,), "finished"),
    ]
    assert logs[1].column("value", "trigger", "phase_start") == [1]


def fill_in(screen, task, keys):
    task.wait_until(
        lambda: screen.windows() and screen.display.get_input_focus().focus in screen.windows()
    )
    for key in keys:
        screen.tap(key)


def test_the_dialog_starts_a_rehearsal_that_fits_and_remembers_the_rig(screen, tmp_path):
    protocol = write_protocol(tmp_path, [4], bin=0.25, liking="no")
    rig = write_settings(tmp_path / "room.yaml", left="f", right="j", timed_ratings="yes")
    options = ("--seed", 1, "--windowed", "--skip-intro")
    with running(screen, tmp_path, "--protocol", protocol, "--rig", rig, *options) as task:
        fill_in(screen, task, ["0", "0", "7", "Tab", "Tab", "a", *["Tab"] * 7, "space", "Return"])
        assert task.exit_code() == 0, task.output
    assert "Blocks finished: 1 of 1" in task.output
    fits = fit(read_logs(tmp_path / "data", pilots=True), models=["kalman"], jobs=1)
    assert fits.participant.tolist() == ["007"]
    assert fits.n_choices.item() > 0
    assert read_log(task.log).header.about["group"] == "a"

    with running(screen, tmp_path, *options) as task:
        fill_in(screen, task, ["8", "Return"])
        task.wait_for("block_start")
    header = read_log(task.log).header
    assert (header.protocol, header.about["rig_name"], header.pilot) == ("short", rig, False)


def test_a_rigs_keys_are_those_printed_on_a_german_keyboard(screen, tmp_path):
    environment = {"DISPLAY": screen.name, "PATH": os.environ["PATH"]}
    subprocess.run(["setxkbmap", "de"], env=environment, check=True)
    rig = write_settings(tmp_path / "room.yaml", left="y", right="z")
    with running(screen, tmp_path, *START, "--rig", rig) as task:
        task.wait_for("block_start")
        for place in ("52", "52", "29"):  # Y is at the bottom left, and Z in the top row
            subprocess.run(["xdotool", "key", place], env=environment, check=True)
        task.wait_for("press", 3)
    assert [row["action"] for row in task.rows("press")] == ["left", "left", "right"]


def test_check_learns_a_room(screen, tmp_path):
    with running(screen, tmp_path, "check", command=COMMAND) as task:
        task.wait_until(lambda: "test card" in task.output)
        screen.tap("m"), screen.tap("space")
        task.wait_until(lambda: "Start the scanner" in task.output)
        start = time.perf_counter()
        for pulse in range(1, 7):
            time.sleep(max(0, start + 0.8 * pulse - time.perf_counter()))
            screen.tap("t")
        for side, keys in (("LEFT", "tbbb"), ("RIGHT", "bggg")):
            task.wait_until(lambda side=side: side in task.output)
            for key in keys:
                screen.tap(key, 0.15)
        assert task.exit_code() == 0, task.output
    rig = load_rig(tmp_path / "rigs" / "room.yaml")
    assert (rig.left, rig.right, rig.trigger, rig.mirror) == ("b", "g", "t", True)
    assert rig.tr == pytest.approx(0.8, rel=0.2)


def test_without_psychtoolbox_it_refuses_and_names_the_cure(screen, tmp_path):
    (tmp_path / "psychtoolbox.py").write_text("raise ImportError('libjack.so.0: no such file')")
    with running(screen, tmp_path, *START, environment={"PYTHONPATH": str(tmp_path)}) as task:
        assert task.exit_code() == 1
    assert "apt-get install" in task.output
    assert task.log is None


def test_right_to_left_text_runs_from_the_right_and_long_text_fits(screen):
    from vending.task.hardware.painting import check_letters, paint, start_qt

    def ink(text):
        image = paint(Words(text, 1, 0.2, 0.1), 400, "Noto Sans", {})
        return np.asarray(image)[..., 3] > 88

    start_qt()
    for text, heavy_side in (("MMMM ....", 0), ("םםםם ....", 1)):
        assert np.argmax([half.sum() for half in np.hsplit(ink(text), 2)]) == heavy_side
    long = ink("A sentence that goes on and on. " * 12)
    assert long.any()
    assert not long[[0, -1]].any()
    with pytest.raises(InputError, match="no font"):
        check_letters("\U00030000", "Noto Sans")
    with pytest.raises(InputError, match=r"U\+1FB95"):
        check_letters("a symbol: \U0001fb95", "Noto Sans")
    check_letters("Lines\nand marks: \u200e\u00a0 × €", "Noto Sans")
