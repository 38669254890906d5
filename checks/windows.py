"""Use the Windows build under Wine, as a lab would: ``python checks/windows.py [STEP ...]``.

With no step named, all run. First ``setup.cmd`` installs a copy of the checkout, in a folder with
accents and spaces, which takes minutes only the first time. ``wine.py`` says what this needs.
"""

import argparse
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import wine
from kill_task import require
from PIL import Image

from vending.analysis import fit, read_logs, recordings, simulate
from vending.task.log_reader import read_log

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT / "tests"))
from live_task import Task, virtual_screen, write_protocol, write_settings  # noqa: E402
from serial_cable import Cable  # noqa: E402

CHECKOUT = wine.HOME / "Études (lab) & co" / "vending task"
STUDY = wine.HOME / "Études (lab) & co" / "Łukasz’s study"
START = ("--participant", "007", "--seed", "1", "--skip-intro", "--protocol", "short.yaml")
AS_EXCEL_DOES = """import _winapi, sys
_winapi.CreateFile(sys.argv[1], _winapi.GENERIC_READ | _winapi.GENERIC_WRITE, 1, 0, 3, 0, 0)
print("open", flush=True)
sys.stdin.read()
"""
# Wine 8 leaves PsychoPy's windows black on Xvfb, so frames are read from OpenGL before each flip.
PHOTOGRAPHER = """import itertools
from psychopy.visual import Window
from vending.task.cli import main
flip, frames = Window.flip, itertools.count()
def photograph(window):
    if (frame := next(frames)) % 20 == 19:
        window.getMovieFrame("back").save(f"{frame:05}.bmp")
    flip(window)
Window.flip = photograph
main()
"""


def set_up(pc):
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    names = subprocess.check_output(listing, cwd=ROOT, text=True).split("\0")
    for path in list(CHECKOUT.rglob("*")):
        if path.is_file() and "__pycache__" not in path.parts:
            path.unlink()
    for name in (name for name in names if (ROOT / name).is_file()):
        (CHECKOUT / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(ROOT / name, CHECKOUT / name)
    return pc.run("cmd", "/c", r"scripts\setup.cmd --dev", folder=CHECKOUT)


def start(pc, *command):
    """Start the task, and wait for its first block. No window manager gives it the keyboard."""
    known = set(STUDY.glob("data/*/*.csv"))
    task = Task(pc.start(*command, folder=STUDY), STUDY, known)
    task.wait_for("block_start")
    pc.focus("python.exe")
    return task


def press(pc, task, keys):
    """Each of these keys must be logged, once, at the time that it went down. Gives the jitter."""
    before, sent = len(task.rows("press")), []
    for key in keys:
        sent.append(pc.screen.tap(key))
        time.sleep(0.1)
    task.wait_for("press", before + len(keys))
    rows = task.rows("press")[before:]
    require([row["action"].title() for row in rows] == keys, f"{keys} were logged as {rows}")
    error = np.array([float(row["time"]) for row in rows]) - sent
    require(np.ptp(error) < 0.1, f"the presses' times are off by up to {np.ptp(error):.3f} s")
    return np.median(np.abs(error - np.median(error)))


def wait_for_quiet(pc):
    give_up = time.monotonic() + 20
    while left := pc.processes("python.exe"):
        require(time.monotonic() < give_up, f"still running: {[p.cmdline() for p in left]}")
        time.sleep(0.2)


def demo(pc):
    """demo.cmd installs over the last install, plays and fits. Then nothing is left to install."""
    for stamp in wine.HOME.glob(".vending-task/*/installed-requirements.txt"):
        stamp.unlink()
    said = pc.run("cmd", "/c", r"scripts\demo.cmd --rehearse", folder=CHECKOUT)
    require("Installing" in said and "Blocks finished: 2 of 2" in said, said)
    require(any(CHECKOUT.glob("demo/*/results/fits.csv")), said)
    require("Installing" not in set_up(pc), "the set-up installed again")
    pc.run("cmd", "/c", r"scripts\demo.cmd --rig nowhere", folder=CHECKOUT, status=1)


def keys(pc):
    """Presses of 5 ms, a held key, and Escape."""
    write_protocol(STUDY, [60])
    task = start(pc, "vending-task", "run", *START)
    error = press(pc, task, ["Left", "Right", "Right", "Left", "Left"] * 8)
    print(f"40 presses of 40, whose times vary by a median of {1000 * error:.1f} ms")
    pc.screen.tap("Right", 1.5)
    pc.screen.tap("Escape")
    require(task.exit_code() == 0, task.output)
    require(len(task.rows("press")) == 41, "a held key did not count once")
    require(task.rows()[-1]["note"] == "escape", task.output)


def kill(pc):
    """A killed run keeps its presses, leaves no process, and resumes with the next block."""
    write_protocol(STUDY, [3, 12], bin=0.25)
    write_settings(STUDY / "room.yaml", left="left", right="right", timed_ratings="yes")
    command = ("vending-task", "run", *START, "--rig", "room.yaml", "--resume")
    task = start(pc, *command)
    task.wait_for("block_start", 2)
    press(pc, task, ["Left"] * 5)
    refusal = pc.run(*command, folder=STUDY, status=1)
    require("being run right now" in refusal, refusal)
    pc.processes("Python311", "vending-task.exe")[0].kill()
    wait_for_quiet(pc)
    require(read_log(task.log).column("action", "press") == ["left"] * 5, "the kill lost presses")

    task = start(pc, *command)
    press(pc, task, ["Right"] * 5)
    require(task.exit_code() == 0, task.output)
    require([row["block"] for row in task.rows("block_start")] == ["2"], task.output)
    (recording,) = recordings(read_logs(STUDY / "data", damaged=True))
    require([block.number for block in recording.blocks] == [1, 2], "the runs did not join")


def console(pc):
    """Closing the console in mid-block loses no press, leaves no process, and bars no restart."""
    write_protocol(STUDY, [60])
    shutil.copy(CHECKOUT / "start-task.cmd", STUDY)
    task = start(pc, "start", "/wait", "start-task.cmd", *START, "--windowed")
    press(pc, task, ["Left", "Right"] * 3)
    pc.close_console()
    wait_for_quiet(pc)
    require(len(read_log(task.log).column("action", "press")) == 6, "presses were lost")
    start(pc, "vending-task", "run", *START, "--resume")


def launcher(pc):
    """A double click in a study's folder opens the dialog. The console outlasts run and pulses."""
    shutil.copy(CHECKOUT / "start-task.cmd", STUDY)
    task = Task(pc.start("start", "/wait", "start-task.cmd", folder=STUDY), STUDY, set())
    task.wait_until(lambda: pc.window("python.exe"))
    pc.focus("python.exe")
    for key in ("4", "2", "Return"):
        pc.screen.tap(key)
    task.wait_for("page")
    pc.focus("python.exe")
    pc.screen.tap("Escape")
    wait_for_quiet(pc)
    require(task.log.parent.name == "sub-42" and task.rows("run_end"), "the run did not end well")
    pc.focus("conhost.exe")
    pc.x("xdotool", "type", "--delay", "50", "555\rvending-task status data > status.txt\r")
    status = STUDY / "status.txt"
    task.wait_until(lambda: status.exists() and b"42" in status.read_bytes())


def devices(pc):
    """A German keyboard, and a mock XID box on a COM port, at another baud rate than the rig's."""
    write_protocol(STUDY, [60])
    write_settings(STUDY / "room.yaml", left="y", right="box_2", box_port="COM9")
    port = wine.PREFIX / "dosdevices" / "com9"
    port.unlink(missing_ok=True)
    pc.x("setxkbmap", "de")
    cable = Cable(port)
    with cable.answering(baud=19200):
        task = start(pc, "vending-task", "run", *START, "--rig", "room.yaml")
    pc.x("xdotool", "key", "--delay", "100", "52", "52", "29")  # the places of Y, Y and Z
    cable.write(b"k\x50\x00\x00\x00\x02")  # button 2, with the timer at 9 hours
    task.wait_for("press", 3)
    pc.screen.tap("Escape")
    require(task.exit_code() == 0, task.output)
    pc.x("setxkbmap", "us")
    cable.unplug()
    pressed = [row["action"] for row in task.rows("press")]
    require(pressed == ["left", "left", "right"], f"Y, Y, Z and button 2 gave {pressed}")


def pictures(pc):
    """The machine is drawn, and a video moves."""
    phases = [{"blocks": 1}, {"video": "spoilt_popcorn", "seconds": 5}]
    write_protocol(STUDY, [3], bin=0.25, phases=phases)
    write_settings(STUDY / "room.yaml", left="left", right="right", timed_ratings="yes")
    task = start(pc, "python", "-c", PHOTOGRAPHER, "run", *START, "--rig", "room.yaml")
    task.wait_for("phase_start")
    earlier = set(STUDY.glob("*.bmp"))
    require(task.exit_code() == 0 and not task.rows("lost"), task.output)
    red, green, _ = np.asarray(Image.open(min(earlier)), int).T
    require(np.mean(green - red > 70) > 0.02, f"{min(earlier)} shows no teal machine")
    video = {path.read_bytes() for path in set(STUDY.glob("*.bmp")) - earlier}
    require(len(video) > 4, f"the video showed {len(video)} pictures")


def results(pc):
    """Fits equal Linux's, redirected output loses no sign, and a file open in Excel stops all."""
    simulate("exp1", "kalman", 3, 1, STUDY / "data")
    command = ("vending-analysis", "fit", "data", "--out", "résultats", "--jobs", "2")
    said = pc.run(*command, folder=STUDY)
    said += pc.run("vending-task", "plan", folder=STUDY)
    require("?" not in said, f"cp1252 lost a character:\n{said}")
    out = STUDY / "résultats"
    theirs = pd.read_csv(out / "fits.csv").query("model == 'kalman'")
    ours = fit(read_logs(STUDY / "data"), models=["kalman"], jobs=1).query("model == 'kalman'")
    require(np.allclose(theirs.nll, ours.nll, rtol=0, atol=1e-6), f"{theirs.nll} {ours.nll}")

    before = {path: path.read_bytes() for path in out.iterdir()}
    excel = pc.open("python", "-c", AS_EXCEL_DOES, "fits.csv", folder=out, stdin=subprocess.PIPE)
    require(excel.stdout.readline().strip() == b"open", "the file could not be held")
    said = pc.run(*command, "--models", "static", folder=STUDY, status=1)
    require("fits.csv is open in another program" in said and "fitting" not in said, said)
    require(before == {path: path.read_bytes() for path in out.iterdir()}, "results were changed")
    excel.communicate()
    pc.run(*command, "--models", "static", folder=STUDY)
    require(
        (out / "fits.csv").read_bytes() != before[out / "fits.csv"], "results were not replaced"
    )


def tests(pc):
    """The test suite. It skips what needs X, a pseudo-terminal, links or the BIDS validator."""
    for validator in wine.HOME.glob(".vending-task/*/Scripts/bids-validator-deno.exe"):
        validator.unlink()  # Deno crashes under Wine 8
    print(pc.run("python", "-m", "pytest", "-q", "-n", "2", "--dist", "loadfile", folder=CHECKOUT))


STEPS = {
    f.__name__: f for f in (demo, keys, kill, console, launcher, devices, pictures, results, tests)
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("steps", nargs="*", metavar="STEP", help=", ".join(STEPS))
    chosen = parser.parse_args().steps or STEPS
    if unknown := set(chosen) - set(STEPS):
        parser.error(f"no such step: {', '.join(unknown)}")
    with virtual_screen("800x600") as screen:
        with wine.computer(screen) as pc:
            set_up(pc)
        for name in chosen:
            shutil.rmtree(STUDY, ignore_errors=True)
            STUDY.mkdir()
            began = time.monotonic()
            with wine.computer(screen) as pc:
                STEPS[name](pc)
            print(f"{name}: passed in {time.monotonic() - began:.0f} s", flush=True)
