"""A simulated participant, operator and scanner, who react to what the screen shows."""

import math
import random
from collections.abc import Iterable

from ..conditions import ACTIONS
from ..log import Event
from .plan import Plan, volumes
from .run import Input, Room
from .scenes import Scene, Words


class Rehearsal:
    """A room whose keys press themselves. Of the real keys, only Escape still counts."""

    def __init__(self, room: Room, plan: Plan) -> None:
        self._room, self._rig = room, plan.rig
        self._keys = {role: key for key, role in plan.rig.roles.items()}
        self._actions = ACTIONS[: plan.protocol.settings.actions]
        self._chance = random.Random(plan.header.seed)
        quizzes = plan.materials.texts.quizzes.values()
        self._right = {item.question: item.right for items in quizzes for item in items}
        self._scene = ""
        self._planned: list[Input] = []
        self._pulse = math.inf
        seconds = plan.timetable.seconds  # the scanner stops as it was told to
        self._pulses_left = (
            volumes(seconds, plan.rig.tr) + plan.rig.dummy_pulses if plan.rig.tr else 0
        )

    def now(self) -> float:
        """The real room's time."""
        return self._room.now()

    def wait(self, until: float) -> None:
        """Let time pass."""
        self._room.wait(until)

    def inputs(self) -> list[Input]:
        """The simulated keys whose time has come, and the real room's other news."""
        heard = [one for one in self._room.inputs() if one.kind != "key" or one.name == "escape"]
        now = self.now()
        while self._planned and self._planned[0].time <= now:
            heard.append(self._planned.pop(0))
        while self._rig.tr and self._pulses_left and self._pulse <= now:
            heard.append(Input(self._pulse, "key", self._rig.trigger))
            self._pulse += self._rig.tr
            self._pulses_left -= 1
        return heard

    def show(self, scene: Scene) -> float:
        """Show the scene, and decide what to do about it."""
        onset = self._room.show(scene)
        if scene.name == "armed" and self._pulse == math.inf:
            self._pulse = onset + 0.5
        if scene.name != self._scene or not self._planned:
            self._scene = scene.name
            self._planned = [
                Input(onset + delay, "key", self._keys[role])
                for delay, role in self._respond(scene)
            ]
        return onset

    def mark(self, events: Iterable[Event]) -> None:
        """Send no markers: a rehearsal uses no hardware."""

    def _respond(self, scene: Scene) -> list[tuple[float, str]]:
        """The next few keys, each with its delay."""
        chance = self._chance
        if self._scene == "block":  # a rest, then a burst on one side
            rest, action = chance.uniform(0.5, 3.5), chance.choice(self._actions)
            return [(rest + 0.22 * press, action) for press in range(chance.randint(2, 6))]
        if self._scene == "rating":
            way = chance.choice(ACTIONS)
            return [(0.6, way), (0.75, way), (0.95, "confirm")]
        if self._scene == "quiz":
            question, left, *_ = (i.look.text for i in scene.items if isinstance(i.look, Words))
            return [(0.5, "left" if left == self._right[question] else "right")]
        if self._scene.startswith("press_"):
            return [(0.7, self._scene.removeprefix("press_"))]
        waits = self._scene in ("welcome", "instructions", "ready", "arm")
        return [(0.3, "confirm")] if waits else []
