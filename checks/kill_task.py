"""Kill the real task at random moments: ``python checks/kill_task.py [--kills N] [--seed N]``.

Each kill must leave a log that loads, with every row seen before the kill and every press made in
time to be drawn. Each next start must go on from the first unfinished block with the same
assignment, after any ratings that were cut off, and the analysis must count each block once. Needs
Xvfb; 50 kills take some minutes.

With ``--examples``, a short copy of each example is instead stopped once in every phase and in
three blocks, by ``kill -9`` or Escape. Every phase must still come to its end in order, none may be
shown again after that, no process may be left behind, and the money owed must match the rows.
"""

import argparse
import json
import math
import random
import sys
import tempfile
import time
from pathlib import Path

import psutil

from vending.analysis import read_logs, recordings
from vending.task.flow.instructions import right_sides
from vending.task.flow.materials import load_materials
from vending.task.log_reader import read_log
from vending.task.operator.history import read_history
from vending.task.operator.status import status
from vending.task.protocol import load_protocol
from vending.task.tables import NoHeaderError

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from live_task import running, virtual_screen, write_example, write_protocol, write_settings

EXAMPLES = ("money", "delay", "reversal", "devaluation", "transfer")
BLOCKS, BLOCK_SECONDS = 3, 2
LAST_FRAME_SECONDS = 0.25  # a press this close to the kill may not have reached a frame yet


def require(holds, fault):
    if not holds:
        sys.exit(f"FAILED: {fault}")


def press_then_kill(screen, task, chance):
    """Returns the presses sent, how many came in good time, and the log just before the kill."""
    sent = []
    if chance.random() < 0.1:  # while it is starting
        time.sleep(chance.uniform(0, 4))
    else:
        task.wait_until(lambda: task.log)
        if chance.random() < 0.8:  # ratings that were cut off wait for the keys to go quiet
            task.wait_until(lambda: task.rows("block_start"))
        end = time.perf_counter() + chance.uniform(0, 9)
        while time.perf_counter() < end and not task.rows("run_end"):
            side = chance.choice(["left", "right"])
            sent.append((screen.tap(side.title()), side))
            time.sleep(chance.uniform(0, 0.06))
    before, moment = task.log.read_bytes() if task.log else b"", time.perf_counter()
    task.process.kill()
    task.exit_code()
    if ended := task.rows("run_end"):
        moment = min(moment, sent[0][0] + float(ended[0]["time"]) - LAST_FRAME_SECONDS)
    in_time = sum(at < moment - LAST_FRAME_SECONDS for at, _ in sent)
    return [side for _, side in sent], in_time, before


def verify(task, sent, in_time, before, finished, assignments):
    """Check one killed run, and add its blocks to those ``finished``."""
    require("error" not in task.output.lower(), f"the task said:\n{task.output}")
    if not task.log:
        return 0
    require(task.log.read_bytes().startswith(before), f"{task.log} lost rows")
    try:
        log = read_log(task.log)
    except NoHeaderError:
        require(not in_time, f"{task.log} is empty")
        return 0
    logged = [row["action"] for row in task.rows("press", "button")]
    require(logged == sent[: len(logged)], f"{task.log} has presses that were not made")
    require(len(logged) >= in_time, f"{task.log} has {len(logged)} of {in_time} presses")
    for row in task.rows("block_start")[:1]:
        require(int(row["block"]) == len(finished) + 1, f"{task.log} began in the wrong block")
    assignments |= {row["detail"] for row in task.rows("assignment")}
    require(len(assignments) <= 1, f"{task.log} changed the assignment: {assignments}")
    finished += log.finished
    return len(logged)


def main(kills, chance, folder):
    protocol = write_protocol(folder, [BLOCK_SECONDS] * BLOCKS, bin=0.25)
    rig = write_settings(folder / "room.yaml", left="left", right="right", timed_ratings="yes")
    options = ("--protocol", protocol, "--rig", rig, "--skip-intro", "--resume")
    people, assignments, presses = [[]], set(), 0
    with virtual_screen() as screen:
        for kill in range(1, kills + 1):
            if len(people[-1]) == BLOCKS:
                people, assignments = [*people, []], set()
            with running(screen, folder, "--participant", len(people), *options) as task:
                killed = press_then_kill(screen, task, chance)
            presses += verify(task, *killed, people[-1], assignments)
            print(f"kill {kill}: participant {len(people)} has finished {people[-1]}", flush=True)
    for recording in recordings(read_logs(folder / "data")):
        blocks = [block.number for block in recording.blocks]
        require(blocks == people[int(recording.participant) - 1], f"{recording.label}: {blocks}")
        asked = [len(block.ratings) for block in recording.blocks[:-1]]
        require(set(asked) <= {2}, f"{recording.label} was asked {asked} ratings")
    print(f"{kills} kills passed, with {presses} presses and {sum(map(len, people))} blocks.")


def respond(screen, task, chance, quizzes):
    """Do one thing that the screen asks for, as the log tells it."""
    [row] = task.rows("page", "question", "block_start", "phase_start")[-1:] or [None]
    if not row or row["note"] in ("round_over", "ask_again", "verdict"):
        return
    if row["event"] != "page":
        time.sleep(1.3 * (row["event"] == "question"))
        screen.tap(chance.choice(["Left", "Right"]))
    elif row["note"] in ("welcome", "instructions", "ready"):
        time.sleep(1.3)
        screen.tap("space")
    elif row["note"] == "quiz":
        name = json.loads(task.rows("phase_start")[-1]["detail"])["name"]
        sides = right_sides(1, len(task.rows("quiz")) // len(quizzes[name]) + 1, len(quizzes[name]))
        time.sleep(1.3)
        screen.tap(["Left", "Right"][sides[int(row["value"]) - 1]])


def play_until_stopped(screen, task, chance, quizzes, stops):
    """Stop in a phase or block that has not been stopped in. Returns which, or None at the end."""

    def fresh():
        starts = task.rows("phase_start", "block_start")
        begun = [(row["note"] or "block", row["value"] or row["block"]) for row in starts]
        return next((place for place in begun if place not in stops), None)

    while not (place := fresh()):
        if task.process.poll() is not None:
            require(task.exit_code() == 0, f"the task said:\n{task.output}")
            return None
        respond(screen, task, chance, quizzes)
        time.sleep(0.05)
    stops.add(place)
    for _ in range(chance.randint(1, 12)):
        screen.tap("Left", 0.05)
    children = psutil.Process(task.process.pid).children(recursive=True)
    task.process.kill() if chance.random() < 0.7 else screen.tap("Escape")
    task.exit_code()
    time.sleep(0.5)
    alive = [c for c in children if c.is_running() and c.status() != psutil.STATUS_ZOMBIE]
    require(not alive, f"{alive} outlived the task")
    return place


def verify_visit(protocol, rows, data):
    """Check the rows of all of one person's runs, oldest first."""
    order, ended = [], []
    for number, phase in enumerate(protocol.phases, 1):
        order += [f"block {row + 1}" for row in phase.rows(len(protocol.blocks))] or [str(number)]
    for row in rows:
        bound = any(place.startswith("block") for place in ended)
        if row["event"] == "run_start" and not bound:
            ended = []  # with nothing to keep, a visit starts afresh
        elif row["event"] == "phase_start":
            require(row["value"] == order[len(ended)], f"phase {row['value']} came after {ended}")
        elif row["event"] in ("phase_end", "tail_end"):
            ended.append(row["value"] or f"block {row['block']}")
    require(ended == order, f"{protocol.name} went {ended}")
    [recording] = recordings(read_logs(data))
    require(len(recording.blocks) == len(protocol.blocks), f"{recording.label} lacks blocks")
    if worth := protocol.settings.worth:
        won = sum(worth[row["outcome"]] for row in rows if row["event"] == "outcome")
        paid = sum(row["event"] == "press" and row["note"] != "tail" for row in rows)
        cents = math.ceil(round(100 * (won - paid * protocol.blocks[0].cost), 4))
        owed = f"${max(cents, 0) / 100:.2f}"
        require(owed in status(read_history(data)), f"status does not say {owed}")


def stop_example(name, chance, folder):
    folder.mkdir()
    path = write_example(folder, name, 3)
    rig = write_settings(folder / "room.yaml", left="left", right="right", timed_ratings="yes")
    protocol, rows, places = load_protocol(path), [], []
    spared = chance.sample(range(1, len(protocol.blocks) + 1), len(protocol.blocks) - 3)
    stops = {("block", str(block)) for block in spared}
    options = ["--participant", 1, "--protocol", path, "--rig", rig, "--seed", 1, "--resume"]
    options += ["--snacks", ",".join(protocol.settings.snacks)]
    quizzes = load_materials(protocol).texts.quizzes
    with virtual_screen() as screen:
        while not places or places[-1]:
            with running(screen, folder, *options) as task:
                places.append(play_until_stopped(screen, task, chance, quizzes, stops))
            rows += task.rows()
    verify_visit(protocol, rows, folder / "data")
    print(f"{name} passed, stopped in: {', '.join(map(' '.join, places[:-1]))}.", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--examples", nargs="*", choices=EXAMPLES, help="(default: all five)")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if arguments.examples is None:
            main(arguments.kills, random.Random(arguments.seed), Path(folder))
        else:
            for name in arguments.examples or EXAMPLES:
                stop_example(name, random.Random(arguments.seed), Path(folder, name))
