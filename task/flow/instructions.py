"""Pages of instructions, and the quiz that shows whether they were understood."""

import logging
import random
from collections.abc import Iterator, Sequence
from itertools import count

from ..conditions import ACTIONS
from ..log import Event
from ..timetable import Step
from . import scenes
from .plan import Plan
from .run import Run
from .scenes import Scene
from .screens import READING_SECONDS, SETTLE_SECONDS, Gate, hold
from .texts import QuizItem

VERDICT_SECONDS = 1.2
logger = logging.getLogger(__name__)


def pages_of(plan: Plan, name: str) -> Sequence[str]:
    """The instructions with this name or, with none, the usual ones."""
    texts, settings = plan.materials.texts, plan.protocol.settings
    if name:
        return texts.pages[name]
    if settings.practice:
        return texts.instructions_practice
    return (texts.instructions_one_action, texts.instructions_two_actions)[settings.actions - 1]


def read_pages(run: Run, name: str, pages: Sequence[str]) -> None:
    """Right or Space goes on and left goes back, once there has been time to read a new page."""
    at = furthest = 0
    while at < len(pages):
        footer = "\n".join([run.texts.go_on, run.texts.go_back][: 1 + bool(at)])
        keys = {"right", "confirm", "left"} if at else {"right", "confirm"}
        gate = Gate.after(run, READING_SECONDS if at == furthest else SETTLE_SECONDS)
        _, key = hold(run, scenes.page(name, pages[at], footer), keys, gate=gate, number=at + 1)
        furthest = max(furthest, at + 1)
        at += -1 if key == "left" else 1


def timed_pages(plan: Plan, name: str) -> Iterator[Scene]:
    """Pages that turn by the clock."""
    return (scenes.page("instructions", text, "") for text in pages_of(plan, name) or [""])


def show_pages(run: Run, step: Step, start: float) -> float:
    """Share a step's seconds between its pages. Returns when it is due to end."""
    pages = list(timed_pages(run.plan, step.name))
    for number, page in enumerate(pages, 1):
        hold(run, page, until=start + step.seconds * number / len(pages), number=number)
    return start + step.seconds


def quiz(run: Run, step: Step) -> None:
    """Ask every question, after the instructions again, until one attempt has them all right."""
    items = run.texts.quizzes[step.name]
    for attempt in count(1):
        sides = right_sides(run.plan.header.seed or 0, attempt, len(items))
        marks = [_put(run, item, sides[n], n + 1, attempt) for n, item in enumerate(items)]
        if all(marks):
            return
        wrong = ", ".join(str(number) for number, mark in enumerate(marks, 1) if not mark)
        logger.warning("Quiz, attempt %d, wrong: question %s. It will repeat.", attempt, wrong)
        again = () if step.again is None else pages_of(run.plan, step.again)
        read_pages(run, "instructions", [run.texts.quiz_again, *again])


def right_sides(seed: int, attempt: int, questions: int) -> list[int]:
    """Where each right answer stands. Both sides have some, so that one button cannot pass."""
    chance = random.Random(f"{seed} quiz {attempt}")
    sides = chance.sample([0, 1], 2) + [chance.randrange(2) for _ in range(questions - 2)]
    return chance.sample(sides, questions)


def _put(run: Run, item: QuizItem, side: int, number: int, attempt: int) -> bool:
    answers = (item.wrong, item.right) if side else (item.right, item.wrong)
    scene = scenes.quiz(item.question, answers, run.texts.quiz_hint)
    time, key = hold(run, scene, ACTIONS, gate=Gate.after(run, READING_SECONDS), number=number)
    right = key == ACTIONS[side]
    detail = {"question": number, "attempt": attempt, "chosen": answers[ACTIONS.index(key)]}
    run.record(Event(None, time, "quiz", key, value=int(right), detail=detail))
    verdict = run.texts.quiz_right if right else run.texts.quiz_wrong
    scene = scenes.quiz(item.question, answers, "", ACTIONS.index(key), verdict)
    hold(run, scene, until=run.now + VERDICT_SECONDS, number=number)
    return right
