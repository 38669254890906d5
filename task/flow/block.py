"""Play one block: presses go to the schedule, and its snacks go to the screen."""

import math

from ..conditions import Conditions
from ..log import Event
from ..schedule import Schedule, bin_draws
from . import scenes
from .run import Run

LATE_REFRESHES = 1.5
_SEEN = ("signal", "outcome", "tail_end")  # logged at the time of the frame that shows them


def play_block(run: Run, number: int, blocks: list[Conditions], start: float | None) -> float:
    """Play a block from ``start``, or from its first frame. Returns when its tail is due to end."""
    conditions, draws = blocks[number - 1], bin_draws(run.plan.header.seed or 0, blocks)[number - 1]
    if start is None:
        start = run.show(scenes.playing())
    schedule = Schedule(number, conditions, start, draws)
    end = schedule.end
    run.record(schedule.begin())
    run.count_from(start)
    pressed, pressed_at = "left", -math.inf
    showing, shown_at, shown_until = Event(number, start, ""), start, start

    while not schedule.finished:
        for time, action in run.listen(due=schedule.next_deadline, before=end):
            if action in conditions.earns and time >= start:
                run.record(schedule.press(time, action))
                pressed, pressed_at = action, run.now
            elif action in ("left", "right"):
                run.record(Event(number, time, "button", action))

        events = _showable(schedule.advance(run.now), schedule.finished)
        run.record(*(event for event in events if event.event not in _SEEN))
        for event in events:
            if event.event in ("signal", "outcome"):
                # It goes with the bin's end, unless a stall would leave it no time to be seen.
                showing, shown_at = event, run.now
                over = (event.scheduled or 0) + conditions.bin
                shown_until = max(over, run.now + conditions.bin / 2)
            if event.event == "outcome":
                run.won[event.outcome] += 1

        visible = run.now < shown_until
        scene = scenes.playing(
            angle=scenes.tilt(pressed, run.now - pressed_at),
            light=visible and showing.event == "signal",
            snack=showing.outcome if visible else "",
            age=(run.now - shown_at) / min(conditions.bin, 1),
        )
        run.show(scene, [event for event in events if event.event in _SEEN])

    run.record(_frame_report(run, number))
    run.save(sync=True)
    return end


def _showable(events: list[Event], over: bool) -> list[Event]:
    """After a freeze, only the last snack or light can be shown, and none after the tail."""
    due = [event for event in events if event.event in ("signal", "outcome")]
    missed = due if over else due[:-1]
    return [e._replace(event="unshown", note=e.event) if e in missed else e for e in events]


def _frame_report(run: Run, block: int) -> Event:
    p99 = sorted(run.work)[math.ceil(0.99 * len(run.work)) - 1]
    detail = {
        "frames": len(run.delays),
        "late": sum(delay > LATE_REFRESHES / run.plan.rig.frame_rate for delay in run.delays),
        "longest_ms": round(1e3 * max(run.delays), 1),
        "work_p99_ms": round(1e3 * p99, 3),
        "stray_keys": run.stray_keys,
    }
    return Event(block, run.room.now(), "frames", detail=detail)
