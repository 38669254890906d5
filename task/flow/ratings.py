"""Ratings with two buttons, which move a marker along the scale from a random start."""

import math
import random
from collections.abc import Iterator, Sequence
from itertools import product

from ..conditions import Conditions
from ..log import Event
from . import scenes
from .materials import fill
from .plan import Plan
from .run import Run
from .scenes import Question, Scene
from .screens import READING_SECONDS, SETTLE_SECONDS, Gate, hold

LIKING_SECONDS = 10.0
ROUND_OVER_SHARE = 0.1  # of a timed block's rating_seconds, up to READING_SECONDS


def rating_scenes(plan: Plan, action: str, snack: str) -> Iterator[Scene]:
    """All that a block's question can look like."""
    asked, texts = _question(plan, action, snack), plan.materials.texts
    for value, moved in product(asked.scale, (False, True)):
        yield scenes.rating(asked, value, moved, 0.5)
    for hint in (texts.let_go, texts.move_first):
        yield scenes.rating(asked._replace(hint=hint), asked.scale[0], False, None)


def round_over(plan: Plan) -> Scene:
    """What tells the participant to stop pressing."""
    texts = plan.materials.texts
    return scenes.message("round_over", f"{texts.round_over}\n{texts.let_go}")


def rate_liking(run: Run) -> dict[str, int]:
    """Ask about each snack. The choice needs every answer, so a missed one is asked again."""
    liking = {}
    for snack in run.plan.protocol.settings.snacks:
        value = None
        while value is None:
            end = run.now + LIKING_SECONDS if run.plan.rig.timed else math.inf
            value = _ask(run, None, _question(run.plan, "", snack), run.now, end)
        liking[snack] = value
    return liking


def rate_actions(
    run: Run, block: int, conditions: Conditions, snacks: tuple[str, str], start: float
) -> float:
    """Ask a block's causal ratings. Returns when they ended, by the timetable if there is one."""
    pairs = _pairs(run.plan, block, conditions, snacks)
    each = _seconds_each(run.plan, len(pairs))
    run.record(Event(block, run.room.now(), "rating_start", scheduled=start))
    if run.plan.rig.timed:
        first = start + run.plan.protocol.settings.rating_seconds - each * len(pairs)
        hold(run, round_over(run.plan), until=first, block=block)
    else:
        gate = Gate.after(run, READING_SECONDS)
        first, _ = hold(run, round_over(run.plan), block=block, gate=gate)
    end = _ask_in_turn(run, block, pairs, first, each)
    run.record(Event(block, run.now, "rating_end", scheduled=end))
    return end


def rate_again(run: Run, block: int, conditions: Conditions, snacks: tuple[str, str]) -> None:
    """Ask those of an earlier run's ratings that an interruption cut off."""
    pairs = _pairs(run.plan, block, conditions, snacks)
    if owed := [pair for pair in pairs if pair not in run.plan.unrated[block]]:
        scene = scenes.message("ask_again", fill(run.texts.ask_again, block=block))
        start, _ = hold(run, scene, block=block, gate=Gate.after(run, 2 * READING_SECONDS))
        _ask_in_turn(run, block, owed, start, _seconds_each(run.plan, len(pairs)))
    run.record(Event(block, run.now, "asked_again"))


def _pairs(
    plan: Plan, block: int, conditions: Conditions, snacks: tuple[str, str]
) -> list[tuple[str, str]]:
    """A block's questions. Their order alternates, and half of the cells begin with the right."""
    every = plan.protocol.settings.rate_all_pairs
    pairs = list(product(conditions.earns, snacks) if every else conditions.earns.items())
    return pairs if (block + plan.cell.swapped) % 2 else pairs[::-1]


def _seconds_each(plan: Plan, questions: int) -> float:
    seconds = plan.protocol.settings.rating_seconds
    asking = seconds - min(ROUND_OVER_SHARE * seconds, READING_SECONDS)
    return asking / questions if plan.rig.timed else math.inf


def _question(plan: Plan, action: str, snack: str) -> Question:
    """How much an action causes a snack or, with no action, how much the snack is liked."""
    texts = plan.materials.texts
    if action:
        text = texts.rating_left if action == "left" else texts.rating_right
        anchors = texts.rating_low, texts.rating_high
    else:
        text, anchors = texts.liking, (texts.liking_low, texts.liking_high)
    hint = texts.scale_timed if plan.rig.timed else texts.scale_confirm
    text = fill(text, snack=texts.snacks[snack])
    return Question(text, action, snack, plan.protocol.settings.scale, *anchors, hint)


def _ask_in_turn(
    run: Run, block: int, pairs: Sequence[tuple[str, str]], start: float, each: float
) -> float:
    for action, snack in pairs:
        _ask(run, block, _question(run.plan, action, snack), start, start + each)
        start = start + each if run.plan.rig.timed else run.now
    return start


def _ask(run: Run, block: int | None, asked: Question, start: float, end: float) -> int | None:
    """The answer is where the marker is at Space or at the ``end``. Untouched, it is no answer."""
    timed, scale = end < math.inf, asked.scale
    chance = random.Random(f"{run.plan.header.seed} {block} {asked.action} {asked.snack}")
    value, moved, confirmed, hint = chance.choice(scale), False, False, asked.hint
    row = Event(block, start, "question", asked.action, asked.snack, value=value)
    gate, appearing = Gate.after(run, SETTLE_SECONDS), [row]
    while not confirmed and run.now < end:
        shut = run.now < gate.opens
        shown = asked._replace(hint=run.texts.let_go if shut and gate.refused else hint)
        time_left = (end - run.now) / (end - start) if timed else None
        scene = scenes.rating(shown, value, moved, time_left)
        run.show(scene._replace(name="wait") if shut else scene, appearing)
        appearing = []
        for time, key in run.buttons(block, until=end):
            if key in ("left", "right") and gate.admits(time):
                value = min(max(value + (1 if key == "right" else -1), scale[0]), scale[-1])
                moved, hint = True, asked.hint
            elif key == "confirm" and not timed:
                if confirmed := moved:
                    run.last_press = -math.inf  # whoever confirms has stopped tapping
                    break
                hint = run.texts.move_first
    answer = value if moved else None
    run.record(row._replace(time=run.now, event="rating" if block else "liking", value=answer))
    return answer
