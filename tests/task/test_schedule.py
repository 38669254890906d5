from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vending.task.schedule import ACTIONS, Conditions, Schedule, bin_draws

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
    schedule = Schedule(1, conditions, start, bin_draws(seed, [conditions])[0])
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
