from collections import Counter
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vending.task import rules
from vending.task.conditions import ACTIONS, Conditions, Cue
from vending.task.schedule import Schedule, bin_draws, open_schedule

EARNS = {"left": "sweets", "right": "crackers"}
BINS = 20
probabilities = st.sampled_from([0, 0.2, 0.5, 1])
designs = st.builds(
    lambda bin, *rest: Conditions(BINS * bin, bin, EARNS, *rest),
    st.sampled_from([0.5, 1.0, 2.0]),
    probabilities,
    probabilities,
    st.sampled_from(["sweets", "crackers"]),
    st.booleans(),
)
presses = st.dictionaries(st.integers(0, BINS * 100 - 1), st.sampled_from(ACTIONS), max_size=40)


def play(conditions, presses, seed, frame=0.25, start=3.0):
    """Presses are given in hundredths of a bin, and the frame in bins."""
    plan = conditions if isinstance(conditions, list) else [conditions]
    conditions, schedule = plan[0], open_schedule(range(1, len(plan) + 1), plan, seed, start)
    waiting = sorted((start + at * conditions.bin / 100, action) for at, action in presses.items())
    events, now = [], start
    while not schedule.finished:
        now += frame * conditions.bin
        while waiting and waiting[0][0] <= now:
            events.append(schedule.press(*waiting.pop(0)))
        events += schedule.advance(now)
    return events


def only(events, name):
    return [event for event in events if event.event == name]


@given(designs, presses, st.integers(0, 99))
def test_outcomes_follow_the_published_rules(conditions, presses, seed):
    expected, open_from = [], 0
    for index, draw in enumerate(bin_draws(seed, [conditions])[0]):
        inside = [at for at in presses if at // 100 == index]
        if index < open_from:
            continue
        if inside and draw < conditions.p_earn:
            expected.append((index + 1, EARNS[presses[max(inside)]], "earned"))
        elif not inside and draw < conditions.p_free:
            expected.append((index + 1 + conditions.signalled, conditions.free_snack, "free"))
        else:
            continue
        open_from = expected[-1][0] + 1
    outcomes = only(play(conditions, presses, seed), "outcome")
    assert [((o.scheduled - 3) / conditions.bin, o.outcome, o.source) for o in outcomes] == expected


@given(designs, presses, st.integers(0, 99), st.floats(0.01, 5))
def test_the_frame_rate_changes_no_decision_and_no_deadline(conditions, presses, seed, frame):
    def timeless(events):
        return [event._replace(time=0) for event in events if event.event != "press"]

    slow = play(conditions, presses, seed, frame)
    assert timeless(slow) == timeless(play(conditions, presses, seed))
    assert len(only(slow, "press")) == len(presses)
    assert all(event.time >= event.scheduled for event in slow if event.scheduled)


@given(designs, presses, st.integers(0, 99))
def test_snacks_never_overlap_and_each_light_has_its_snack(conditions, presses, seed):
    events = play(conditions, presses, seed)
    onsets = [event.scheduled for event in only(events, "outcome") + only(events, "tail_end")]
    assert all(b - a >= 2 * conditions.bin for a, b in pairwise(onsets[:-1]))
    assert all(onsets[-1] - onset >= conditions.bin for onset in onsets[:-1])
    free = [o.scheduled - conditions.bin for o in only(events, "outcome") if o.source == "free"]
    assert [s.scheduled for s in only(events, "signal")] == (free if conditions.signalled else [])


def test_a_late_press_keeps_its_time_and_changes_nothing():
    schedule = Schedule(1, Conditions(3, 1, EARNS, 1, 0, "sweets"), 0, [0.5] * 3)
    schedule.advance(1.01)
    late, tail = schedule.press(0.99, "left"), schedule.press(3.0, "left")
    assert (late.time, late.note, tail.note) == (0.99, "late", "tail")
    assert not only(schedule.advance(5), "outcome")


def test_open_bins_pay_at_the_programmed_rate():
    conditions = Conditions(7000, 1, EARNS, 0.2, 0.1, "sweets")
    bins = only(play(conditions, dict.fromkeys(range(50, 700_000, 200), "left"), 1, 1), "bin")
    for action, paid, rate in (("left", "earned", 0.2), ("", "free", 0.1)):
        draws = [b.note == paid for b in bins if b.action == action and b.note != "locked"]
        assert np.mean(draws) == pytest.approx(rate, abs=0.025)


def paid(conditions, presses, seed=1):
    """The onset, snack and source of each outcome, from the block's start."""
    outcomes = only(play(conditions, presses, seed, 1), "outcome")
    return [(round(o.scheduled - 3, 6), o.outcome, o.source) for o in outcomes]


def steady(bins, action="left", each=1):
    return {100 * index + 10 * press: action for index in range(bins) for press in range(each)}


@given(designs, presses, st.integers(0, 99), st.sampled_from([0.25, 1, 8]))
def test_a_delay_moves_earned_outcomes_and_nothing_else(conditions, presses, seed, delay):
    prompt = paid(conditions, presses, seed)
    moved = [(onset + delay * (why == "earned"), snack, why) for onset, snack, why in prompt]
    events = play(replace(conditions, delay=delay), presses, seed)
    assert sorted(paid(replace(conditions, delay=delay), presses, seed)) == sorted(moved)
    assert all(3 + onset + conditions.bin <= events[-1].scheduled for onset, *_ in moved)


def test_without_the_lock_out_every_bin_can_pay():
    conditions = Conditions(6, 1, EARNS, 1, 0)
    assert [o[0] for o in paid(conditions, steady(6))] == [1, 3, 5]
    assert [o[0] for o in paid(replace(conditions, lock=False), steady(6))] == [1, 2, 3, 4, 5, 6]


def test_each_action_and_each_free_outcome_has_its_own_chance():
    chances = {"left": 0.6, "right": 0.1}, {"sweets": 0.1, "crackers": 0.3}
    conditions = Conditions(6000, 1, EARNS, None, 0.4, "", False, *chances, lock=False)
    pressed = {100 * index: ACTIONS[index % 3] for index in range(6000) if index % 3 < 2}
    counts = Counter(outcome[1:] for outcome in paid(conditions, pressed))
    rates = [counts[snack, why] / 2000 for why in ("earned", "free") for snack in EARNS.values()]
    assert rates == pytest.approx([0.6, 0.1, 0.1, 0.3], abs=0.03)


def scheduled(schedule, bins):
    return Conditions(bins, 1, EARNS, None, 0, schedules=dict.fromkeys(EARNS, schedule))


def test_a_fixed_ratio_counts_every_press_of_its_own_action():
    assert [o[0] for o in paid(scheduled("FR 5", 10), steady(10, each=2))] == [3, 5, 8, 10]
    by_turns = {100 * index: ACTIONS[index % 2] for index in range(8)}
    assert rules.ratio(presses=40, due=5, size=5) == (True, 41), "no backlog of outcomes"
    assert paid(scheduled("FR 4", 8), by_turns) == [(7, "sweets", "earned")]  # 8 is locked


def test_a_fixed_interval_pays_the_first_press_after_it():
    assert [o[0] for o in paid(scheduled("FI 4", 13), steady(13, each=5))] == [4, 8, 12]
    assert [o[0] for o in paid(scheduled("FI 4", 13), {950: "left", 1150: "left"})] == [10]


@pytest.mark.parametrize(("schedule", "gain"), [("VR 12", 2), ("VI 12", 1)])
def test_faster_pressing_pays_on_a_ratio_and_not_on_an_interval(schedule, gain):
    slow, fast = (paid(scheduled(schedule, 6000), steady(6000, each=n)) for n in (1, 2))
    assert len(slow) == pytest.approx(6000 / 12, rel=0.12)
    assert len(fast) / len(slow) == pytest.approx(gain, rel=0.12)
    assert np.std(np.diff([o[0] for o in slow])) == pytest.approx(12, rel=0.2)


def test_a_cue_brings_its_outcome_only_while_it_shows_and_whatever_is_pressed():
    cues = (Cue(2, 2, ("red", "blue"), "cookies"), Cue(5, 1, ("green",)))
    conditions = Conditions(7, 1, EARNS, 0, 0, lock=False, cues=cues, p_cued=1)
    expected = [(3, "cookies", "free"), (4, "cookies", "free")]
    assert paid(conditions, {}) == paid(conditions, steady(7)) == expected
    rows = [(e.scheduled - 3, e.event, e.note) for e in play(conditions, {}, 1) if "cue" in e.event]
    assert rows[:3] == [(2, "cue", "red+blue"), (4, "cue_end", "red+blue"), (5, "cue", "green")]


def test_hidden_outcomes_are_won_but_never_shown():
    conditions = Conditions(4, 1, EARNS, 1, 0, hidden=True, cost=0.01, worth={"sweets": 0.5})
    events = play(conditions, steady(5), 1)
    assert (len(only(events, "outcome")), len(only(events, "hidden"))) == (0, 2)
    assert sum(map(conditions.gain, events)) == pytest.approx(2 * 0.5 - 4 * 0.01)


@given(designs, presses, st.integers(0, 99), st.integers(1, BINS - 1))
def test_a_seamless_change_to_the_same_conditions_changes_nothing(conditions, presses, seed, cut):
    conditions = replace(conditions, delay=1.5)
    halves = [replace(conditions, duration=n * conditions.bin) for n in (cut, BINS - cut)]
    whole, split = play(conditions, presses, seed), play(halves, presses, seed)

    def seen(events):
        return [e._replace(block=0) for e in events if not e.event.startswith(("block", "tail"))]

    assert seen(whole) == seen(split)
    assert only(split, "block_start")[0].time == only(split, "block_end")[0].time
    for number in (1, 2):  # the seal on a block's last row must cover all its presses and outcomes
        assert [e.event for e in split if e.block == number][-1] == "tail_end"
