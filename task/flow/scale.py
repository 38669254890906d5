"""One rating with two buttons, which move a marker along the scale from a random start."""

import math
import random
from collections.abc import Iterator
from dataclasses import dataclass

from ..conditions import ACTIONS
from ..log import Event
from . import scenes
from .run import Run
from .scenes import Question, Scene
from .screens import SETTLE_SECONDS, Gate
from .texts import Texts

QUICK_SECONDS = 0.6
STRIDES = (1, 1, 2, 5, 10, 10, 10, 20, 20, 50, 100)  # of each press in a quick run of them


@dataclass
class Marker:
    """On a long scale, quick presses one way go ever further, and land on round numbers.

    It needs no held key, which many button boxes cannot report.
    """

    scale: range
    value: int
    moved: bool = False
    _run: int = 0
    _last: tuple[float, str] = (-math.inf, "")

    def press(self, time: float, key: str) -> None:
        """Move it."""
        quick = key == self._last[1] and time - self._last[0] <= QUICK_SECONDS
        self._run, self._last, self.moved = self._run + 1 if quick else 0, (time, key), True
        longest = len(self.scale) // 10 if len(self.scale) > scenes.MOST_DISCS else 1
        stride = max(stride for stride in STRIDES[: self._run + 1] if stride <= longest)
        way = 1 if key == "right" else -1
        value = way * (way * self.value // stride + 1) * stride
        self.value = min(max(value, self.scale[0]), self.scale[-1])


def ask(run: Run, asked: Question, row: Event, start: float, end: float) -> int | None:
    """Log the answer in ``row``: the marker's place at Space or the ``end``, unless untouched."""
    topic = f"{row.block} {row.action} {row.outcome} {row.note} {row.detail or ''}"
    chance = random.Random(f"{run.plan.header.seed} {topic}".rstrip(" "))
    marker = Marker(asked.scale, chance.choice(asked.scale))
    timed, confirmed, hint = end < math.inf, False, asked.hint
    gate = Gate.after(run, SETTLE_SECONDS)
    appearing = [row._replace(event="question", value=marker.value)]
    while not confirmed and run.now < end:
        shut = run.now < gate.opens
        shown = asked._replace(hint=run.texts.let_go if shut and gate.refused else hint)
        time_left = (end - run.now) / (end - start) if timed else None
        scene = scenes.rating(shown, marker.value, marker.moved, time_left)
        run.show(scene._replace(name="wait") if shut else scene, appearing)
        appearing = []
        for time, key in run.buttons(row.block, until=end):
            if key in ACTIONS and gate.admits(time):
                marker.press(time, key)
                hint = asked.hint
            elif key == "confirm" and not timed:
                if confirmed := marker.moved:
                    run.last_press = -math.inf  # whoever confirms has stopped tapping
                    break
                hint = run.texts.move_first
    answer = marker.value if marker.moved else None
    run.record(row._replace(time=run.now, value=answer))
    return answer


def scale_scenes(asked: Question, texts: Texts) -> Iterator[Scene]:
    """All that a question can look like. Its first points hold every digit."""
    for value in (*asked.scale[: scenes.MOST_DISCS], *asked.scale[-scenes.MOST_DISCS :]):
        yield from (scenes.rating(asked, value, moved, 0.5) for moved in (False, True))
    for hint in (texts.let_go, texts.move_first):
        yield scenes.rating(asked._replace(hint=hint), asked.scale[0], False, None)
