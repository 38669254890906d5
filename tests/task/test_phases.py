"""Every kind of phase and block on a virtual clock, whole and interrupted."""

import json
from collections import Counter
from functools import cache
from itertools import groupby
from pathlib import Path

import pytest
from live_task import write_example
from task_scripts import pictures, pulses, rows, taps, words

from vending.analysis import read_logs, recordings
from vending.task.cli import main
from vending.task.errors import InputError
from vending.task.flow import materials, scenes
from vending.task.flow.experiment import timed_scenes
from vending.task.flow.instructions import right_sides
from vending.task.flow.scale import Marker
from vending.task.operator.history import read_history
from vending.task.operator.status import status
from vending.task.operator.summary import summarise

read_clip = cache(materials.video.read_clip)
SPOILING = [
    {"blocks": 1},
    {"video": "spoilt_{a}", "seconds": 6},
    {"rating": "liking"},
    {"blocks": 2},
]


@pytest.fixture(autouse=True)
def _videos_are_checked_once(monkeypatch):
    monkeypatch.setattr(materials.video, "read_clip", read_clip)


@pytest.fixture
def spoiling(design):
    """At a desk, training ends at 3 s, and the video at 9 s."""
    table = ("duration,p_earn,ratings,hidden,devalued", "1,1,no,no,", "1,1,no,yes,A")
    return design(*table, snacks=["popcorn", "pretzel"], phases=SPOILING)


def kill(log, event, count=1):
    """Leave what ``kill -9`` would, right after a row."""
    lines = log.path.read_text().splitlines(keepends=True)
    last = [at for at, line in enumerate(lines) if f",{event}," in line][count - 1]
    log.path.write_text("".join(lines[: last + 1]))


def screens(frames):
    return [name for name, _ in groupby(scene.name for _, scene in frames if scene.name != "wait")]


def at(frames, moment):
    return next(scene for time, scene in frames if time >= moment)


def total(scene):
    return words(scene).replace(" ", "")


@pytest.mark.parametrize("name", ["money", "delay", "reversal", "devaluation", "transfer"])
def test_an_example_fills_its_scan_exactly_with_all_prepared(play, admit, tmp_path, data, name):
    options = {"protocol": write_example(tmp_path, name, 3), "rig": "scanner", "skip_intro": False}
    plan = admit(**options)
    log, frames = play(simulated=True, **options)
    assert log.finished == tuple(range(1, log.header.blocks + 1))
    assert rows(log, "frames").query("block > 0").block.tolist() == list(log.finished)
    assert list(rows(log, "phase_end").value) == log.header.about["planned"]["phases"]

    first = rows(log, "trigger").time.iloc[0]
    end = rows(log, "page").query("note == 'closing'").time.item()
    assert end - first == pytest.approx(log.header.about["planned"]["seconds"], abs=0.04)
    prepared = {item.look for scene in timed_scenes(plan) for item in scene.items}
    assert {
        i.look for t, scene in frames if first < t < end - 0.01 for i in scene.items
    } <= prepared
    assert "{" not in " ".join({words(scene) for _, scene in frames})
    assert not [line for line in summarise(log) if "cut off" in line or "not complete" in line]
    assert "cut off" not in status(read_history(data))
    with pytest.raises(InputError, match="already finished"):
        admit(**options, resume=True)


@pytest.mark.parametrize(
    ("stop", "expected"),
    [
        ("block_start", ["block", "video", "rating", "block"]),
        ("tail_end", ["video", "rating", "block"]),
        ("phase_start", ["video", "rating", "block"]),
        (8.9, ["video", "rating", "block"]),
        ("phase_end", ["rating", "block"]),
        ("answer", ["rating", "block"]),
    ],
)
def test_a_devaluation_is_seen_whole_exactly_once(play, spoiling, data, stop, expected):
    escape = [] if isinstance(stop, str) else [(stop, "escape")]
    first, _ = play(escape, simulated=True, protocol=spoiling, cell=2)
    if not escape:
        kill(first, stop)
    second, frames = play(simulated=True, protocol=spoiling, resume=True, seed=None)
    assert screens(frames) == expected
    runs = read_history(data).runs
    assert Counter(phase for run in runs for phase in run.phases_ended) == {2: 1, 3: 1}
    assert sorted(t.snack for run in runs for _, t in run.answered) == ["popcorn", "pretzel"]
    if film := [scene.items[0] for _, scene in frames if scene.name == "video"]:
        assert film[0].age < 0.02 and 5.98 < film[-1].age < 6
        test = json.loads(rows(second, "block_start").detail.iloc[-1])
        assert film[0].look.name == f"spoilt_{test['devalued'][0]}"


def test_a_cut_video_is_told_and_waits_for_the_participant(play, admit, spoiling):
    first, _ = play([(5, "escape")], protocol=spoiling)
    assert "video of phase 2 was cut off" in "".join(summarise(first))
    with pytest.raises(InputError, match=r"go on from the start of phase 2 \(video"):
        admit(protocol=spoiling)
    with pytest.raises(InputError, match="block 1 cannot be played again"):
        admit(protocol=spoiling, redo="1")
    script = [(2, "left"), (3, "escape")]
    _, frames = play(script, protocol=spoiling, resume=True, skip_intro=False)
    assert screens(frames) == ["ready", "video"]


def test_damaged_training_is_not_replayed_once_its_snack_is_spoilt(play, admit, spoiling):
    log, _ = play([(0.5, "stall", "1.2")], simulated=True, protocol=spoiling)
    assert "redo" not in next(line for line in summarise(log) if "block 1 is damaged" in line)
    with pytest.raises(InputError, match="block 1 cannot be played again"):
        admit(protocol=spoiling, resume=True)


def test_phases_before_and_after_all_blocks_are_kept_and_owed(play, admit, design, data):
    phases = [{"picture": "{a}", "seconds": 1}, "blocks", {"rest": 1}, {"rating": "hunger"}]
    protocol = design("duration,p_earn,ratings", "1,0,no", phases=phases)
    _, frames = play([(1.5, "escape")], protocol=protocol, cell=2)
    assert set(pictures(frames[0][1])) == {"crackers"}
    with pytest.raises(InputError, match="add --resume"):
        admit(protocol=protocol)
    log, frames = play([(5, "escape")], protocol=protocol, resume=True)
    assert (screens(frames), log.header.about["cell_number"]) == (["block", "rest", "rating"], 2)
    assert "phase 4 still to do" in status(read_history(data))
    log, _ = play(simulated=True, protocol=protocol, resume=True)
    assert rows(log, "answer").note.tolist() == ["hunger"]
    assert "unfinished" not in status(read_history(data))


def test_a_quiz_repeats_with_its_instructions_until_passed(play, tmp_path, caplog):
    def reading(start, pages):
        return [(start + 2.5 * page, "right") for page in range(pages)]

    def answering(start, keys):
        return [(start + 4 * n, key) for n, key in enumerate(keys)]

    right = [("left", "right")[side] for side in right_sides(1, 2, 3)]
    script = [
        *reading(2.5, 4),
        *answering(13, ["left"] * 3),
        *reading(25, 4),
        *answering(35, right),
    ]
    protocol = write_example(tmp_path, "money", 3)
    log, frames = play([*script, (46, "escape")], protocol=protocol, skip_intro=False)
    asking = ["instructions", *["quiz", "verdict"] * 3]
    assert screens(frames) == ["welcome", *asking, *asking, "ready"]
    marks = list(rows(log, "quiz").value)
    assert 0 in marks[:3] and marks[3:] == [1, 1, 1]
    assert "Quiz, attempt 1, wrong" in caplog.text
    assert all(set(right_sides(seed, 1, 2)) == {0, 1} for seed in range(20))


def test_money_adds_up_over_a_kill_and_hidden_coins_count_unseen(play, design, data):
    table = ("duration,p_earn,cost,ratings,hidden", "2,1,0.01,no,no", "2,1,0.01,no,yes")
    money = {"snacks": ["coin"], "worth": {"coin": 0.25}, "lock": "no", "closing_seconds": 1}
    protocol, presses = design(*table, **money), [*taps("left", 0.2, 3), (2.5, "left")]
    first, frames = play([*presses, (4.5, "right"), (6, "escape")], protocol=protocol)
    shown = [total(at(frames, time)) for time in (0.1, 0.9, 1.1, 3, 5.5)]
    assert shown == ["Total$0.00", "Total−$0.03", "Total$0.22", "Total$0.22", ""]
    assert set(pictures(at(frames, 5.5))) == {"machine", "cover"}
    kill(first, "hidden")
    _, frames = play([(0.5, "left")], protocol=protocol, resume=True)
    assert "You have won $0.70" in words(frames[-1][1])
    owed = status(read_history(data))
    assert "$0.70" in owed and "Snacks owed" not in owed


def test_a_released_log_of_phases_opens_whole(data):
    text = (Path(__file__).parents[1] / "released" / "format-2-phases.csv").read_text()
    data.mkdir()
    (data / "phases.csv").write_text(text)
    [run] = read_history(data).runs
    assert (run.finished, run.phases_ended, run.shown) == ({1, 2}, {1, 3, 4, 5}, {3})
    assert (run.balance, len(run.asked), len(run.answered)) == (0.27, 4, 2)


def test_seamless_blocks_give_no_sign_and_resume_within_their_round(play, design):
    table = ("duration,p_earn_a,p_earn_b,seamless", "3,0,0,no", "3,0,0,yes", "3,0,0,no")
    protocol = design(*table, pause_seconds=1)
    log, frames = play([(5.5, "escape")], protocol=protocol)
    assert len({scene for _, scene in frames}) == 1
    assert (log.finished, "cut off" in "".join(summarise(log))) == ((1,), False)
    log, frames = play(simulated=True, protocol=protocol, resume=True)
    assert list(rows(log, "rating_start").block) == [2, 3]
    assert {words(scene).strip() for _, scene in frames if scene.name == "pause"} == {
        "Round 2 of 2"
    }


def test_outcomes_that_meet_stand_side_by_side(play, design):
    table = ("duration,p_earn,p_free,free_snack,delay,ratings", "2,1,1,B,1,no")
    log, frames = play([(0.5, "left")], protocol=design(*table, lock="no"))
    assert rows(log, "outcome").time.nunique() == 1
    shown = pictures(at(frames, 2.5))
    assert abs(shown["sweets"].x - shown["crackers"].x) > 0.25
    assert not any("damaged" in line for line in summarise(log))


def test_cues_are_logged_with_their_frames_and_flash_the_patch(play, design, scanner):
    table = ("duration,actions,cues,cue_seconds,cue_gap,p_cued", "4,none,red+blue:A,1,1,1")
    rig = scanner(photodiode="bottom_right")
    log, frames = play([*pulses(0.5), (2, "1")], protocol=design(*table), rig=rig)
    lit = [time for time, scene in frames if {"cue_red", "cue_blue"} <= set(pictures(scene))]
    assert (lit[0], len(lit)) == (pytest.approx(rows(log, "cue").time.iloc[0], abs=1e-6), 120)
    flashes = [next(run)[0] for on, run in groupby(frames, lambda frame: frame[1].flash) if on]
    onsets = sorted([*rows(log, "cue").time, *rows(log, "outcome").time])
    assert len(onsets) == 4 and flashes == pytest.approx(onsets, abs=1e-6)
    assert rows(log, "press").empty

    log, _ = play([(0.5, "stall", "2")], participant="b", protocol=design(*table))
    assert "cue" in list(rows(log, "unshown").note)


def test_four_snacks_are_chosen_rated_and_counted(play, admit, design):
    offered = ["sweets", "crackers", "cookies", "apple", "grapes"]
    asked = {"ask": ["confidence", "hunger", "liking"], "closing_seconds": 1, "order": "shuffled"}
    table = ("duration,p_earn,p_free_c,p_free_d", "4,0,0.5,0.5", "1,0,0,0")
    protocol = design(*table, snacks=offered, outcomes=4, **asked)
    first, _ = play(simulated=True, protocol=protocol, skip_intro=False)
    kill(first, "answer", 3)
    with pytest.raises(InputError, match="would change the order"):
        [admit(protocol=protocol, resume=True, seed=seed) for seed in range(9)]
    second, frames = play(simulated=True, protocol=protocol, resume=True, seed=None)
    assert rows(second, "answer").query("block == 1").note.tolist() == ["liking"] * 4
    assert len(pictures(frames[-1][1])) == 4


def test_quick_presses_cross_a_long_scale_and_slow_ones_reach_any_point():
    def visited(scale, start, key, gap, presses):
        marker = Marker(scale, start)
        return [marker.press(n * gap, key) or marker.value for n in range(presses)]

    long = range(-100, 101)
    assert visited(long, -100, "right", 0.25, 16)[-1] == 100
    assert 0 in visited(long, 73, "left", 0.25, 16)
    assert visited(long, 73, "left", 0.7, 4) == [72, 71, 70, 69]
    assert visited(range(-10, 11), -10, "right", 0.1, 20) == list(range(-9, 11))


def test_a_long_scale_shows_and_logs_the_markers_value(play, design, scanner):
    protocol = design("duration,p_earn", "1,0", actions=1, rating_min=-100, rating_max=100)
    script = [*pulses(0), *taps("1", 4, 18), (6.5, "2")]
    log, frames = play(script, protocol=protocol, rig=scanner())
    assert rows(log, "rating").value.item() == -99
    assert "−99" in total(at(frames, 6.8)) and "Always prevents" in words(at(frames, 6.8))
    assert len([i for i in at(frames, 6.8).items if isinstance(i.look, scenes.Shape)]) < 20


def test_a_phase_of_causal_ratings_rates_the_block_before_it(play, design):
    phases = [{"blocks": 1}, {"rating": "cause"}]
    protocol = design("duration,p_earn,ratings", "2,1,no", phases=phases)
    log, _ = play(simulated=True, protocol=protocol)
    (recording,) = recordings(read_logs(log.path))
    assert sorted(recording.blocks[0].ratings.values()) == sorted(log.column("value", "answer"))
    assert len(recording.blocks[0].ratings) == 2


def test_plan_says_when_timed_ratings_are_hurried(design, capsys):
    for ask, hurried in ((["cause"], False), (["cause", "confidence", "liking"], True)):
        protocol = design("duration,p_earn", "2,1", ask=ask, rating_seconds=20)
        main(["plan", "--protocol", str(protocol), "--rig", "scanner"])
        assert ("a rating has only 3.0 s" in capsys.readouterr().out) == hurried
