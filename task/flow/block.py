"""Play one round of blocks: presses go to the schedule, and what it gives goes to the screen."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from ..conditions import ACTIONS, Conditions
from ..log import Event
from ..schedule import open_schedule
from . import scenes
from .plan import Plan
from .run import Run
from .scenes import Item, Scene

_SEEN = ("signal", "outcome", "cue", "cue_end", "tail_end")  # logged at the time of their frame


class _Showing(NamedTuple):
    event: Event
    since: float
    until: float
    place: int


class _Stage:
    """What is on the screen during a round, and since when."""

    def __init__(self, run: Run, conditions: Conditions) -> None:
        self._run, self._bin, self._hidden = run, conditions.bin, conditions.hidden
        self.pressed, self.pressed_at = "left", -math.inf
        self._showing: list[_Showing] = []
        self._cue: tuple[Item, ...] = ()

    def take(self, events: list[Event]) -> None:
        """Each snack and light stays for a bin, or half of one if a stall has taken the rest."""
        now = self._run.now
        self._showing = [one for one in self._showing if now < one.until]
        for event in events:
            if event.event in ("signal", "outcome"):
                until = max((event.scheduled or 0) + self._bin, now + self._bin / 2)
                taken = {one.place for one in self._showing if one.event.outcome}
                place = min(set(range(len(taken) + 1)) - taken)
                self._showing.append(_Showing(event, now, round(until, 6), place))
            elif event.event in ("cue", "cue_end"):
                lit = event.note.split("+") if event.event == "cue" else ()
                self._cue = scenes.cues(lit, self._run.plan.materials.colours)

    def scene(self) -> Scene:
        """This frame. While outcomes are hidden, the total would give them away."""
        run, pace = self._run, min(self._bin, 1)
        fallen = [
            (one.event.outcome, (run.now - one.since) / pace, one.place)
            for one in self._showing
            if one.event.outcome
        ]
        return scenes.playing(
            angle=scenes.tilt(self.pressed, run.now - self.pressed_at),
            light=len(fallen) < len(self._showing),
            snacks=fallen,
            around=(*self._cue, *(scenes.COVER if self._hidden else _total(run.plan, run.balance))),
        )


def play_round(
    run: Run, numbers: tuple[int, ...], blocks: list[Conditions], start: float | None
) -> float:
    """Play from ``start``, or from the first frame. Returns when the last tail is due to end."""
    stage = _Stage(run, blocks[numbers[0] - 1])
    if start is None:
        start = run.show(stage.scene())
    schedule = open_schedule(numbers, blocks, run.plan.header.seed or 0, start)
    actions = schedule.conditions.earns

    def note(event: Event) -> Event:
        conditions = blocks[(event.block or 0) - 1]
        run.balance += conditions.gain(event)
        if event.event in ("outcome", "hidden") and event.outcome not in conditions.worth:
            run.won[event.outcome] += 1
        elif event.event == "block_start":
            end = schedule.end if event.block == numbers[-1] else event.time + conditions.duration
            run.progress.begin(f"Block {event.block} of {len(blocks)}", event.time, end, actions)
        return event

    run.record(note(schedule.begin()))
    run.count_from(start)
    while not schedule.finished:
        for time, action in run.listen(due=schedule.next_deadline, before=schedule.end):
            if action in actions and time >= start:
                run.record(note(schedule.press(time, action)))
                stage.pressed, stage.pressed_at = action, run.now
            elif action in ACTIONS:
                run.record(Event(schedule.block, time, "button", action))

        due = schedule.advance(run.now)
        events = [note(e) for e in _showable(due, schedule.conditions.bin, schedule.finished)]
        run.record(*(event for event in events if event.event not in _SEEN))
        stage.take(events)
        run.show(stage.scene(), [event for event in events if event.event in _SEEN])
        if ended := [event.block for event in events if event.event == "tail_end"]:
            run.record(*(run.frame_report(block) for block in ended))
            run.count_from(run.now)
    run.save(sync=True)
    return schedule.end


def block_scenes(plan: Plan) -> Iterator[Scene]:
    """All that can appear in a block."""
    colours = plan.materials.colours
    around = [*scenes.cues(colours, colours), *scenes.COVER * ("cover" in plan.materials.pictures)]
    for digit in range(10):
        around += (*_total(plan, digit), *_total(plan, -digit))
    snacks = [(snack, 0.0, 0) for snack in plan.protocol.settings.snacks]
    yield scenes.playing(light=True, snacks=snacks, around=around)


def _total(plan: Plan, balance: float) -> tuple[Item, ...]:
    money = plan.currency
    return scenes.total(plan.materials.texts.money_total, money.write(balance)) if money else ()


def _showable(events: list[Event], bin_seconds: float, over: bool) -> Iterator[Event]:
    """After a freeze, a snack or light whose bin is past is lost, unless it was the last to come.

    So is a cue that has ended, and everything once the tail has.
    """
    brief = [event for event in events if event.event in ("signal", "outcome")]
    for at, event in enumerate(events):
        if event in brief:
            past = event.time >= (event.scheduled or 0) + bin_seconds
            lost = over or (past and event is not brief[-1])
        else:
            lost = event.event == "cue" and any(e.event == "cue_end" for e in events[at:])
        yield event._replace(event="unshown", note=event.event) if lost else event
