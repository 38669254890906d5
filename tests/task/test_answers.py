"""No answer is logged that the participant did not give, and none that they owe is forgotten."""

import json
from collections import Counter

import numpy as np
import pytest
from live_task import write_protocol, write_settings
from task_scripts import pulses, rows, taps, words

from vending.analysis import quality_flags, read_logs, recordings
from vending.task.errors import InputError
from vending.task.liking import doubt_about
from vending.task.log import Header
from vending.task.operator.summary import summarise


@pytest.fixture
def one(tmp_path):
    """One block, whose tail ends 8 s after its start. Timed questions then end at 19 and 28 s."""
    return write_protocol(tmp_path, [6], rating_seconds=20)


@pytest.mark.parametrize("gap", [0.1, 0.5, 1.0])
def test_someone_still_tapping_in_the_scanner_gives_no_rating(play, one, scanner, gap):
    script = [*pulses(0), *taps("1", 5.05, round(9 / gap), gap), *taps("2", 22)]
    log, frames = play(script, protocol=one, rig=scanner())
    np.testing.assert_equal(rows(log, "rating").value.to_numpy(), [np.nan, 7])
    assert "The round is over" in words(next(scene for time, scene in frames if time > 8.1))
    assert "stop pressing" in words(next(scene for time, scene in frames if time > 13))
    assert rows(log, "rating_end").scheduled.item() == pytest.approx(28)
    assert "CHECK: 1 of 2 ratings are missing." in summarise(log)


def test_presses_count_once_the_keys_are_quiet_and_do_not_spill_over(play, one, scanner):
    script = [*pulses(0), *taps("1", 7, 40), *taps("2", 13), *taps("1", 18.75, 20, 0.2)]
    log, _ = play(script, protocol=one, rig=scanner())
    np.testing.assert_equal(rows(log, "rating").value.to_numpy(), [5, np.nan])


def test_at_a_desk_the_question_waits_for_quiet_and_space_for_the_marker(play, one):
    script = [*taps("left", 7, 60), (16, "space"), *taps("right", 17), (18, "space")]
    log, frames = play([*script, (20, "space"), (21, "escape")], protocol=one)
    assert rows(log, "question").time.iloc[0] == pytest.approx(12.9 + 1.2, abs=0.05)
    assert list(rows(log, "rating").value) == [7]
    assert "move the marker first" in words(frames[-1][1])


def test_each_side_and_each_condition_is_asked_first_equally_often(play, tmp_path):
    protocol, firsts = write_protocol(tmp_path, [1, 1]), Counter()
    for name in "abcd":
        log, _ = play(simulated=True, participant=name, protocol=protocol)
        asked = rows(log, "question").groupby("block").head(1)
        assert set(asked.action) == {"left", "right"}
        for question, detail in zip(
            asked.itertuples(), rows(log, "block_start").detail, strict=True
        ):
            degraded = question.outcome == json.loads(detail)["free_snack"]
            firsts[question.block, question.action, degraded] += 1
    assert list(firsts.values()) == [1] * 8


@pytest.mark.parametrize("key", ["right", "space"])
def test_quick_taps_turn_no_page(play, key):
    log, _ = play([*taps(key, 0.2, 40, 0.3), (13, "escape")], protocol="demo", skip_intro=False)
    assert list(rows(log, "page").note) == ["welcome"]


def test_pages_name_the_keys_go_both_ways_and_are_timed(play, tmp_path):
    rig = write_settings(tmp_path / "room.yaml", left="f", right="space")
    script = [(1, "f"), (2, "space"), (5, "space"), (8, "space"), (11, "f"), (12.5, "space")]
    log, frames = play([*script, (14, "escape")], protocol="demo", rig=rig, skip_intro=False)
    pages = rows(log, "page").query("note == 'instructions'")
    assert list(pages.value) == [1, 2, 1, 2]
    assert list(pages.time) == pytest.approx([5, 8, 11, 12.5], abs=0.05)
    shown = " ".join({words(scene) for _, scene in frames})
    assert "You will use the F key and Space" in shown
    assert "Press the F key to go back" in shown


def test_a_rig_that_uses_space_names_the_key_that_confirms(admit, tmp_path):
    rig = write_settings(tmp_path / "room.yaml", left="f", right="space")
    assert admit(rig=rig).materials.texts.scale_confirm.endswith("press Enter")


@pytest.mark.parametrize("rig", ["desk", "scanner"])
def test_ratings_that_were_cut_off_are_counted_and_asked_again(play, admit, data, one, rig):
    keys = ("left", "right") if rig == "desk" else ("1", "2")
    script = [(0, "5"), *taps(keys[1], 12), (13, "space"), (20, "escape")]
    first, _ = play(script, protocol=one, rig=rig)
    assert "CHECK: 1 of 2 ratings are missing. Start again" in "".join(summarise(first))
    with pytest.raises(InputError, match="To finish the ratings of block 1 with the same person"):
        admit(protocol=one, rig=rig)
    stopped, _ = play([(1, "escape")], protocol=one, rig=rig, resume=True)
    assert "block 1 are still cut off" in "".join(summarise(stopped))

    second, _ = play([*taps(keys[0], 6), (7, "space")], protocol=one, rig=rig, resume=True)
    assert list(rows(second, "question").action) == ["right"]
    assert not [line for line in summarise(second) if "CHECK" in line]
    [person] = recordings(read_logs(data))
    assert person.blocks[0].ratings == {("left", "sweets"): 7, ("right", "crackers"): 1}
    assert person.flags == ("block 1 was rated after an interruption",)
    with pytest.raises(InputError, match="already finished"):
        admit(protocol=one, rig=rig, resume=True)


@pytest.mark.parametrize(
    ("keys", "snacks", "doubted"),
    [("rlr", ["sweets", "cookies"], False), ("rll", ["crackers", "cookies"], True)],
)
def test_liking_chooses_the_snacks_and_dislike_is_told(
    play, data, short, caplog, keys, snacks, doubted
):
    script = [(3, "right")]
    for index, key in enumerate(keys):
        script += taps({"l": "left", "r": "right"}[key], 3 * index + 5)
        script.append((3 * index + 6, "space"))
    log, _ = play([*script, (13, "escape")], protocol=short, skip_intro=False)
    assert list(rows(log, "liking").value) == [{"l": 1, "r": 7}[key] for key in keys]
    assert json.loads(rows(log, "assignment").detail.item())["snacks"] == snacks
    logs = read_logs(data)
    for told in (caplog.text, summarise(log), list(quality_flags(logs, recordings(logs)).flag)):
        assert ("disliked (crackers 1 and cookies 1" in str(told)) == doubted


def test_unequal_liking_is_doubted_too():
    header = Header("007", "exp1", about={"rating_scale": [1, 7]})
    assert "unequally" in doubt_about({"a": 4, "b": 7}, "ab", header)
    assert not doubt_about({"a": 5, "b": 7}, "ab", header)
