"""Kill the real task at random moments: ``python checks/kill_task.py [--kills N] [--seed N]``.

Each kill must leave a log that loads, with every row seen before the kill and every press made in
time to be drawn. Each next start must go on from the first unfinished block with the same
assignment, after any ratings that were cut off, and the analysis must count each block once. Needs
Xvfb; 50 kills take some minutes.
"""

import argparse
import random
import sys
import tempfile
import time
from pathlib import Path

from vending.analysis import read_logs, recordings
from vending.task.log_reader import read_log
from vending.task.tables import NoHeaderError

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from live_task import running, virtual_screen, write_protocol, write_settings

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


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        main(arguments.kills, random.Random(arguments.seed), Path(folder))
