"""Ratings with two buttons, which move a marker along the scale from a random start."""

import math
import random
from itertools import product

from ..log import Event
from ..schedule import Conditions
from . import scenes
from .materials import fill
from .plan import Plan
from .run import Run
from .scenes import Question

SETTLE_SECONDS = 0.5  # presses this early in a question were meant for the screen before it
LIKING_SECONDS = 10.0


def question(plan: Plan, action: str, snack: str) -> Question:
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


def rate_liking(run: Run) -> dict[str, int]:
    """Ask about each snack. The choice needs every answer, so a missed one is asked again."""
    liking = {}
    for snack in run.plan.protocol.settings.snacks:
        value = None
        while value is None:
            end = run.now + LIKING_SECONDS if run.plan.rig.timed else math.inf
            value = _ask(run, None, question(run.plan, "", snack), run.now, end)
        liking[snack] = value
    return liking


def rate_actions(
    run: Run, block: int, conditions: Conditions, snacks: tuple[str, str], start: float
) -> float:
    """Ask a block's causal ratings. Returns when they ended, by the timetable if there is one."""
    settings = run.plan.protocol.settings
    pairs = list(
        product(conditions.earns, snacks) if settings.rate_all_pairs else conditions.earns.items()
    )
    each = settings.rating_seconds / len(pairs) if run.plan.rig.timed else math.inf
    run.record(Event(block, run.room.now(), "rating_start", scheduled=start))
    for action, snack in pairs:
        _ask(run, block, question(run.plan, action, snack), start, start + each)
        start = start + each if run.plan.rig.timed else run.now
    run.record(Event(block, run.now, "rating_end", scheduled=start))
    return start


def _ask(run: Run, block: int | None, asked: Question, start: float, end: float) -> int | None:
    """With an ``end``, the answer is where the marker is then; untouched, it is missing."""
    timed, scale = end < math.inf, asked.scale
    chance = random.Random(f"{run.plan.header.seed} {block} {asked.action} {asked.snack}")
    value, moved, confirmed = chance.choice(scale), False, False
    row = Event(block, start, "question", asked.action, asked.snack, value=value)
    run.show(scenes.rating(asked, value, moved, 1.0 if timed else None), [row])
    while True:
        for time, key in run.buttons(block, until=end):
            if time < start + SETTLE_SECONDS:
                continue
            if key in ("left", "right"):
                value = min(max(value + (1 if key == "right" else -1), scale[0]), scale[-1])
                moved = True
            elif confirmed := key == "confirm" and not timed:
                break
        if confirmed or run.now >= end:
            break
        time_left = (end - run.now) / (end - start) if timed else None
        run.show(scenes.rating(asked, value, moved, time_left))
    answer = value if moved or confirmed else None
    run.record(row._replace(time=run.now, event="rating" if block else "liking", value=answer))
    return answer
