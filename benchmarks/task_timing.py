"""Time the task in its real window: ``python benchmarks/task_timing.py [--short | --phases]``.

Runs all of exp1 on the scanner rig (about 15 minutes), on a virtual screen, while real key events
play the participant and the scanner. A virtual screen has no vertical sync and draws in software,
so onset error here is the task's own delay plus the drawing, not that of any real display.
The live view goes to a pseudo-terminal throughout. ``--phases`` takes two minutes, with videos, a
picture, cues, overlapping outcomes, a running total, long scales and the photodiode's patch.
"""

import argparse
import json
import os
import random
import sys
import tempfile
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np

from vending.task.hardware.rig import load_rig
from vending.task.log_reader import read_log

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from live_task import running, virtual_screen, write_protocol, write_settings

FRAME_MS, WORK_TARGET_MS = 1000 / 60, 1.0


def script(seconds, tr):
    """Each key's time from the first pulse: the pulses, and bursts of up to 30 presses a second."""
    chance, now = random.Random(1), 0.0
    keys = [(float(at), "5") for at in np.arange(0, seconds, tr)]
    while (now := now + chance.uniform(0.1, 3.5)) < seconds - 2:
        key, gap = chance.choice("12"), chance.choice([1 / 30, 0.12, 0.2])
        for _ in range(chance.randint(1, 8)):
            keys.append((now := now + gap, key))
    return sorted(keys)


def write_phases(folder):
    """A protocol with all that is costly to show, and a rig with the patch."""
    (folder / "phases.csv").write_text(
        "duration,p_earn,p_free,free_snack,delay,cost,cues,cue_seconds,cue_gap,p_cued,seamless\n"
        "18,0.5,0.4,A,0.5,0.01,red+green:A blue:B,2,1,0.3,no\n"
        "18,0.5,0.4,B,0,0.01,red+green:A blue:B,2,1,0.3,yes\n"
        "18,0.5,0.4,A,0.5,0.01,red+green:A blue:B,2,1,0.3,no\n"
    )
    videos = [{"video": f"spoilt_{{{letter}}}", "seconds": 6} for letter in "abab"]
    phases = [{"blocks": "1-2"}, *videos, {"picture": "cookies", "seconds": 3}, {"blocks": "3"}]
    protocol = write_settings(
        folder / "phases.yaml",
        blocks="phases.csv",
        snacks=["popcorn", "pretzel"],
        worth={"popcorn": 0.05, "pretzel": 0.1},
        lock="no",
        rating_min=-100,
        rating_max=100,
        rating_seconds=10,
        baseline_seconds=2,
        closing_seconds=1,
        phases=phases,
    )
    rig = load_rig("scanner").model_dump(exclude_defaults=True)
    return protocol, write_settings(folder / "room.yaml", **rig, photodiode="top_left")


@contextmanager
def terminal():
    """A pseudo-terminal, and all that is printed on it."""
    (ours, theirs), printed = os.openpty(), bytearray()

    def read():
        with suppress(OSError):
            while True:
                printed.extend(os.read(ours, 4096))

    threading.Thread(target=read, daemon=True).start()
    yield theirs, printed
    os.close(theirs)


def play(folder, protocol, rig):
    """Returns the log, and when each key was sent."""
    options = ("--participant", "timing", "--seed", 1, "--skip-intro", "--rig", rig)
    sent = {"1": [], "2": [], "5": []}
    with (
        virtual_screen("1024x768") as screen,
        terminal() as (line, printed),
        running(screen, folder, *options, "--protocol", protocol, terminal=line) as task,
    ):
        task.wait_for("armed")
        seconds = read_log(task.log).header.about["planned"]["seconds"]
        start = time.perf_counter() + 0.5
        for at, key in script(seconds, load_rig("scanner").tr):
            time.sleep(max(0, start + at - time.perf_counter()))
            sent[key].append(screen.tap(key))
        if task.exit_code():
            sys.exit(printed.decode())
    print(f"Live lines shown: {printed.count(b' to go)')}")
    return read_log(task.log).events, sent


def spread(seconds):
    median, p99, most = 1000 * np.percentile(seconds, [50, 99, 100])
    return f"median {median:.2f} ms, 99th percentile {p99:.2f} ms, longest {most:.2f} ms"


def report_keys(events, sent):
    """Returns whether every key was logged once."""
    presses = events[events.event.isin(["press", "button"])]
    logged = {
        "1": presses.time[presses.action == "left"],
        "2": presses.time[presses.action == "right"],
        "5": events.time[events.event == "trigger"],
    }
    for key, name in (("1", "Left presses"), ("2", "Right presses"), ("5", "Pulses")):
        print(f"{name}: {len(sent[key])} sent, {len(logged[key])} logged")
    if any(len(sent[key]) != len(logged[key]) for key in sent):
        return False
    times = np.concatenate(list(sent.values()))
    lag = np.concatenate(list(logged.values())) - times
    print(f"Key times, beyond the quickest: {spread(lag - lag.min())}")
    first, *_, last = np.array_split(lag[np.argsort(times)], 10)
    drift = 1000 * (np.median(last) - np.median(first))
    print(f"Drift of key times, last tenth less first: {drift:+.3f} ms")
    return True


def report_frames(events):
    for event, name in (("outcome", "snacks"), ("cue", "cues"), ("phase_start", "phases")):
        if len(error := (events.time - events.scheduled)[events.event == event]):
            print(f"Onset error of {len(error)} {name}: {spread(error)}")
            print(f"  median / a 60 Hz frame: {1000 * np.median(error) / FRAME_MS:.2f}")

    planned = json.loads(events.detail.iloc[0])["about"]["planned"]["seconds"]
    length = (
        events.time[events.event == "rating_end"].max()
        - events.time[events.event == "trigger"].min()
    )
    print(f"Drift of the run: it ended {1000 * (length - planned):+.2f} ms from its {planned:g} s")

    rows = events[events.event == "frames"]
    for name, own in (("blocks", rows.block > 0), ("pictures and videos", rows.block == 0)):
        if reports := [json.loads(detail) for detail in rows.detail[own]]:
            late, frames = (sum(report[key] for report in reports) for key in ("late", "frames"))
            work = max(report["work_p99_ms"] for report in reports)
            print(f"Late frames in {name}: {late} of {frames}")
            print(f"  our work per frame, 99th percentile in the worst: {work:.3f} ms")
            print(f"  work / the {WORK_TARGET_MS:g} ms allowed: {work / WORK_TARGET_MS:.2f}")
    print(
        f"Times a video fell behind: {((events.event == 'lost') & (events.note == 'video')).sum()}"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--short", action="store_true", help="two blocks of 20 s")
    parser.add_argument("--phases", action="store_true", help="videos, cues and money")
    asked = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        protocol = write_protocol(folder, [20, 20], closing_seconds=1) if asked.short else "exp1"
        events, sent = play(
            folder, *write_phases(folder) if asked.phases else (protocol, "scanner")
        )
    whole = report_keys(events, sent)
    report_frames(events)
    sys.exit(0 if whole else "FAILED: presses or pulses were lost or doubled.")
