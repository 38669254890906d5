"""Time the task in its real window: ``python benchmarks/task_timing.py [--short]``.

Runs all of exp1 on the scanner rig (about 15 minutes), on a virtual screen, while real key events
play the participant and the scanner. A virtual screen has no vertical sync and draws in software,
so onset error here is the task's own delay plus the drawing, not that of any real display.
"""

import argparse
import json
import random
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from vending.task.hardware.rig import load_rig
from vending.task.log_reader import read_log

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from live_task import running, virtual_screen, write_protocol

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


def play(folder, protocol):
    """Returns the log, and when each key was sent."""
    options = ("--participant", "timing", "--seed", 1, "--skip-intro", "--rig", "scanner")
    sent = {"1": [], "2": [], "5": []}
    with (
        virtual_screen("1024x768") as screen,
        running(screen, folder, *options, "--protocol", protocol) as task,
    ):
        task.wait_for("armed")
        seconds = read_log(task.log).header.about["planned"]["seconds"]
        start = time.perf_counter() + 0.5
        for at, key in script(seconds, load_rig("scanner").tr):
            time.sleep(max(0, start + at - time.perf_counter()))
            sent[key].append(screen.tap(key))
        if task.exit_code():
            sys.exit(task.output)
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
    outcomes = events[events.event == "outcome"]
    error = (outcomes.time - outcomes.scheduled).to_numpy()
    print(f"Onset error of {len(error)} snacks: {spread(error)}")
    print(f"  median / a 60 Hz frame: {1000 * np.median(error) / FRAME_MS:.2f}")

    planned = json.loads(events.detail.iloc[0])["about"]["planned"]["seconds"]
    length = (
        events.time[events.event == "rating_end"].max()
        - events.time[events.event == "trigger"].min()
    )
    print(f"Drift of the run: it ended {1000 * (length - planned):+.2f} ms from its {planned:g} s")

    blocks = [json.loads(detail) for detail in events.detail[events.event == "frames"]]
    late, frames = (sum(block[key] for block in blocks) for key in ("late", "frames"))
    work = max(block["work_p99_ms"] for block in blocks)
    print(f"Late frames: {late} of {frames}")
    print(f"Our work per frame, 99th percentile in the worst block: {work:.3f} ms")
    print(f"  work / the {WORK_TARGET_MS:g} ms allowed: {work / WORK_TARGET_MS:.2f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--short", action="store_true", help="two blocks of 20 s")
    short = parser.parse_args().short
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        protocol = write_protocol(folder, [20, 20], closing_seconds=1) if short else "exp1"
        events, sent = play(folder, protocol)
    whole = report_keys(events, sent)
    report_frames(events)
    sys.exit(0 if whole else "FAILED: presses or pulses were lost or doubled.")
