"""What each screen shows, and where.

The stage is 4/3 wide and 1 high, with its origin in the middle and y upward. The window makes it
as large as fits.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

STAGE_WIDTH = 4 / 3
WALL, FLOOR, PANEL = "#2b3644", "#1d252f", "#46566a"
INK, FAINT, ACCENT = "#f3f6f9", "#a9b7c6", "#4fd6e8"

TILT_DEGREES, TILT_SECONDS, DROP_SECONDS = 9.0, 0.28, 0.3
TIMER_DOTS = 10
_GROUND, _FOOTER, _MACHINE_WIDTH, _MACHINE_HEIGHT = -0.3, -0.43, 0.449, 0.7


class Picture(NamedTuple):
    """A picture, as large as fits its frame."""

    name: str
    width: float
    height: float


class Words(NamedTuple):
    """Centred text, wrapped and if need be shrunk to fit its frame."""

    text: str
    width: float
    height: float
    size: float
    colour: str = INK


class Shape(NamedTuple):
    """A rectangle, or a disc."""

    colour: str
    width: float
    height: float
    round: bool = False


Look = Picture | Words | Shape


class Item(NamedTuple):
    """Something in its place. The angle is in degrees, clockwise."""

    look: Look
    x: float = 0.0
    y: float = 0.0
    angle: float = 0.0


class Scene(NamedTuple):
    """One frame, back to front. Its name says what the participant is meant to do."""

    name: str
    items: tuple[Item, ...]


class Question(NamedTuple):
    """Something to rate. ``action`` is empty when the question is about liking."""

    text: str
    action: str
    snack: str
    scale: range
    low: str
    high: str
    hint: str


def tilt(action: str, age: float) -> float:
    """The machine's angle, ``age`` seconds after a press: a jolt, then a fall back."""
    lean = max(0.0, 1 - (age / TILT_SECONDS) ** 2)
    return TILT_DEGREES * lean * (-1 if action == "left" else 1)


def playing(angle: float = 0.0, light: bool = False, snack: str = "", age: float = 0.0) -> Scene:
    """The machine, rocking on the edge of its base, and a snack that fell ``age`` seconds ago."""
    edge, rise, turn = (
        math.copysign(_MACHINE_WIDTH / 2, angle),
        _MACHINE_HEIGHT / 2,
        math.radians(angle),
    )
    x = edge - edge * math.cos(turn) + rise * math.sin(turn)
    y = _GROUND + edge * math.sin(turn) + rise * math.cos(turn)
    layers = ("machine", "light") if light else ("machine",)
    items = [Item(Shape(FLOOR, 40, 10), 0, _GROUND + 0.04 - 5)]
    items += [Item(Picture(name, _MACHINE_WIDTH, _MACHINE_HEIGHT), x, y, angle) for name in layers]
    if snack:
        fall = age / DROP_SECONDS
        height = 1 - fall**2 if fall < 1 else max(0.0, (fall - 1) * (1.6 - fall))
        items.append(Item(Picture(snack, 0.3, 0.24), 0, -0.365 + 0.17 * height))
    return Scene("block", tuple(items))


def page(name: str, text: str, footer: str) -> Scene:
    """A page of instructions, beside the machine."""
    machine = Item(Picture("machine", 0.36, 0.56), -0.43, 0.04)
    return Scene(name, (machine, Item(Words(text, 0.8, 0.76, 0.04), 0.22, 0.04), _footer(footer)))


def message(name: str, text: str, footer: str = "") -> Scene:
    """A line in the middle of the screen."""
    return Scene(name, (Item(Words(text, 1.2, 0.3, 0.056)), _footer(footer)))


def button_test(action: str, text: str) -> Scene:
    """Ask for one button, with the machine tilted its way."""
    machine = Item(Picture("machine", 0.32, 0.5), 0, 0.1, tilt(action, 0))
    return Scene(f"press_{action}", (machine, Item(Words(text, 1.2, 0.18, 0.056), 0, -0.3)))


def rating(question: Question, value: int, moved: bool, time_left: float | None) -> Scene:
    """A question over its scale. ``time_left`` is a fraction, or ``None`` without a time limit."""
    items = [Item(Words(question.text, 1.26, 0.15, 0.048), 0, 0.385), *_subject(question)]
    step = min(0.15, 1.1 / (len(question.scale) - 1))
    half, disc = step * (len(question.scale) - 1) / 2, min(0.088, 0.78 * step)
    items.append(Item(Shape(PANEL, 2 * half, 0.008), 0, -0.17))
    for index, point in enumerate(question.scale):
        x, chosen = index * step - half, point == value and moved
        if point == value:
            items.append(Item(Shape(ACCENT, 1.24 * disc, 1.24 * disc, True), x, -0.17))
        items.append(Item(Shape(ACCENT if chosen else PANEL, disc, disc, True), x, -0.17))
        number = Words(
            f"\N{LEFT-TO-RIGHT MARK}{point}", disc, disc, disc / 2, FLOOR if chosen else INK
        )
        items.append(Item(number, x, -0.17))
    anchor = min(max(half, 0.14), 0.52)
    for text, x in ((question.low, -anchor), (question.high, anchor)):
        items.append(Item(Words(text, 0.27, 0.09, 0.033), x, -0.275))
    for dot in range(0 if time_left is None else TIMER_DOTS):
        colour = FAINT if dot < (time_left or 0) * TIMER_DOTS else FLOOR
        x = 0.03 * (dot - (TIMER_DOTS - 1) / 2)
        items.append(Item(Shape(colour, 0.014, 0.014, True), x, -0.355))
    return Scene("rating", (*items, _footer(question.hint)))


def closing(text: str, totals: Mapping[str, str]) -> Scene:
    """Thanks, and each snack over its total."""
    items = [Item(Words(text, 1.2, 0.2, 0.056), 0, 0.3)]
    for index, (snack, total) in enumerate(totals.items()):
        x = 0.58 * (index - (len(totals) - 1) / 2)
        items.append(Item(Picture(snack, 0.375, 0.3), x, -0.01))
        items.append(Item(Words(total, 0.56, 0.14, 0.044), x, -0.26))
    return Scene("closing", tuple(items))


def waiting(scene: Scene) -> Scene:
    """A scene without its footer, while no key counts."""
    return Scene("wait", tuple(item for item in scene.items if item.y != _FOOTER))


def _subject(question: Question) -> list[Item]:
    snack = Picture(question.snack, 0.325, 0.26)
    if not question.action:
        return [Item(snack, 0, 0.11)]
    machine = Item(Picture("machine", 0.21, 0.33), -0.22, 0.11, 1.4 * tilt(question.action, 0))
    return [machine, Item(snack, 0.2, 0.1)]


def _footer(text: str) -> Item:
    return Item(Words(text, 1.24, 0.09, 0.03, FAINT), 0, _FOOTER)
