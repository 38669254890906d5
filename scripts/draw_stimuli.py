"""Draw the vending machine, its light and the snacks into stimuli/.

Run it as ``python scripts/draw_stimuli.py``. Each picture is written as SVG and rendered by Qt.
"""

import math
import random
from pathlib import Path

from PyQt6.QtGui import QGuiApplication, QImage, QPainter
from PyQt6.QtSvg import QSvgRenderer

STIMULI = Path(__file__).parents[1] / "stimuli"
MACHINE_SIZE, SNACK_SIZE = (500, 780), (400, 320)
LAMP = {"cx": 250, "cy": 66}
PIXELS_PER_UNIT = 2


def tag(name, *children, **attributes):
    settings = " ".join(f'{key.replace("_", "-")}="{value}"' for key, value in attributes.items())
    return f"<{name} {settings}>{''.join(children)}</{name}>"


def box(x, y, width, height, radius, fill, **more):
    return tag("rect", x=x, y=y, width=width, height=height, rx=radius, fill=fill, **more)


def disc(x, y, radius, fill, **more):
    return tag("circle", cx=x, cy=y, r=radius, fill=fill, **more)


def shape(points, fill, **more):
    corners = " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
    return tag("polygon", points=corners, fill=fill, stroke_linejoin="round", **more)


def outline(radius, corners=120):
    """The points of a closed curve, given its radius at each angle."""
    angles = [2 * math.pi * corner / corners for corner in range(corners)]
    return [(radius(a) * math.cos(a), radius(a) * math.sin(a)) for a in angles]


def placed(x, y, angle, *children):
    return tag("g", *children, transform=f"translate({x} {y}) rotate({angle})")


def stops(colours):
    last = len(colours) - 1
    return [tag("stop", offset=i / last, stop_color=colour) for i, colour in enumerate(colours)]


def fade(name, *colours, across=False):
    ends = {"x1": 0, "y1": 0, "x2": int(across), "y2": int(not across)}
    return tag("linearGradient", *stops(colours), id=name, **ends)


def dome(name, *colours):
    return tag("radialGradient", *stops(colours), id=name, cx=0.42, cy=0.38, r=0.7)


def packet(x, y, colour):
    """A bag with crimped ends. Its plain label favours none of the snacks."""
    top = [(x + 3.5 * i, y + 3 * (i % 2)) for i in range(15)]
    bottom = [(x + 49 - 3.5 * i, y + 74 - 3 * (i % 2)) for i in range(15)]
    sides = [(x + 47, y + 11), (x + 51, y + 37), (x + 47, y + 63)]
    left = [(2 * x + 49 - across, down) for across, down in reversed(sides)]
    return (
        shape(top + sides + bottom + left, colour)
        + box(x + 2, y + 9, 45, 2, 0, "black", opacity=0.18)
        + box(x + 4, y + 15, 5, 44, 2.5, "white", opacity=0.25)
        + tag("ellipse", cx=x + 25, cy=y + 33, rx=15, ry=11, fill="white", opacity=0.9)
        + box(x + 16, y + 31, 18, 4, 2, colour)
    )


def shelves():
    colours = ["#e2574c", "#5aa86b", "#8a6bc4", "#e58a4b", "#4c8fd6", "#d9669b"]
    for row in range(4):
        y = 152 + row * 108
        for column in range(4):
            x = 60 + column * 70
            yield packet(x, y, colours[(row * 3 + column + row // 2) % len(colours)])
            coil = f"M{x + 3} {y + 76} a21.5 21.5 0 0 1 43 0"
            yield tag("path", d=coil, fill="none", stroke="#59687a", stroke_width=3)
        yield box(44, y + 75, 290, 17, 0, "#3b4858")
        yield from (box(72 + 70 * i, y + 80, 25, 7, 2, "#dfe7ee") for i in range(4))


def controls():
    yield box(358, 128, 108, 458, 12, "url(#steel)")
    yield box(370, 146, 84, 46, 6, "#10202a")
    yield from (box(381 + 22 * i, 166, 17, 6, 2, "#62e0c4") for i in range(3))
    for key in range(12):
        x, y = 372 + key % 3 * 28, 214 + key // 3 * 32
        yield box(x, y + 3, 24, 24, 6, "#5d6a78") + box(x, y, 24, 24, 6, "#f4f7fa")
    yield disc(412, 390, 27, "#6b7886") + disc(412, 390, 23, "#e6ebf0")
    yield box(408.5, 374, 7, 32, 3, "#18222c")
    yield box(376, 442, 72, 26, 6, "#6b7886") + box(383, 452, 58, 6, 3, "#18222c")
    yield box(386, 516, 52, 50, 8, "#6b7886") + box(392, 522, 40, 38, 5, "#222d39")


def machine():
    yield fade("body", "#1c7f93", "#2ba7ba", "#2499ad", "#176f83", across=True)
    yield fade("glass", "#f1f8fb", "#b7cfdc") + fade("steel", "#d5dde5", "#9aa7b4")
    yield fade("tray", "#05090d", "#22303d") + dome("bulb", "#55626e", "#252f39")
    yield box(30, 750, 70, 29, 7, "#0d1218") + box(400, 750, 70, 29, 7, "#0d1218")
    yield box(4, 4, 492, 756, 30, "url(#body)", stroke="#0f4f5f", stroke_width=5)
    yield box(34, 24, 432, 84, 16, "#0f4f5f")
    for side in (54, 304):
        yield from (box(side, 44 + 18 * i, 142, 8, 4, "#2ba7ba") for i in range(3))
    yield tag("circle", r=37, fill="url(#steel)", **LAMP)
    yield tag("circle", r=31, fill="url(#bulb)", **LAMP)
    yield box(34, 128, 310, 458, 14, "#0d3a47") + box(44, 138, 290, 438, 7, "url(#glass)")
    yield from shelves()
    yield shape([(170, 138), (250, 138), (44, 470), (44, 340)], "white", opacity=0.16)
    yield shape([(272, 138), (294, 138), (44, 540), (44, 505)], "white", opacity=0.12)
    yield from controls()
    yield box(90, 610, 320, 112, 18, "url(#steel)") + box(100, 620, 300, 92, 11, "url(#tray)")
    yield box(100, 620, 300, 30, 11, "#41505f") + box(215, 632, 70, 6, 3, "#aab6c2")


def light():
    """The lit lamp, on a canvas of the machine's size so that the two tilt together."""
    glow = [
        tag("stop", offset=offset, stop_color="#ffdf1b", stop_opacity=opacity)
        for offset, opacity in ((0.45, 0.95), (1, 0))
    ]
    yield tag("radialGradient", *glow, id="glow") + dome("lit", "#fffde0", "#ffe61f", "#ffc800")
    yield tag("ellipse", rx=120, ry=65, fill="url(#glow)", **LAMP)
    yield tag("circle", r=35, fill="url(#lit)", stroke="#fff9c4", stroke_width=3, **LAMP)


def sweets():
    colours = {
        "red": ("#ff7566", "#e0281e", "#9c130e"),
        "blue": ("#6db9ff", "#1f78dc", "#114a94"),
        "green": ("#7fe07a", "#2ba63c", "#176b25"),
        "orange": ("#ffb560", "#f57c14", "#b04e05"),
        "yellow": ("#fff08a", "#f7cd1c", "#b88f06"),
        "brown": ("#a8714d", "#6e3f22", "#42220f"),
    }
    yield from (dome(name, *shades) for name, shades in colours.items())
    heap = [
        (200, 62, 8, "green"), (148, 122, -24, "orange"), (252, 122, 22, "red"),
        (100, 190, -14, "blue"), (300, 190, 18, "yellow"), (200, 180, -4, "brown"),
        (60, 262, 10, "yellow"), (340, 262, -12, "blue"), (152, 260, -8, "red"),
        (248, 262, 6, "green"),
    ]  # fmt: skip
    for x, y, angle, colour in heap:
        shadow = tag("ellipse", cy=5, rx=54, ry=46, fill="black", opacity=0.3)
        shell = tag("ellipse", rx=53, ry=44, fill=f"url(#{colour})")
        gleam = tag("ellipse", cx=-14, cy=-23, rx=19, ry=8, fill="white", opacity=0.6)
        yield placed(x, y, angle, shadow, shell, gleam)


def crackers():
    chance = random.Random(2)
    yield dome("baked", "#fbd98d", "#f0b654", "#d98a2e")
    edge = outline(
        lambda a: 86 / (math.cos(a) ** 8 + math.sin(a) ** 8) ** 0.125 + 3 * math.cos(28 * a), 336
    )
    for x, y, angle in ((200, 112, 12), (112, 206, -14), (284, 210, 17)):
        holes = [
            disc(i, j + 1.5, 6, "#ffe9b3") + disc(i, j, 5, "#96551a")
            for i in (-44, 0, 44)
            for j in (-44, 0, 44)
        ]
        spice = [
            disc(chance.uniform(-72, 72), chance.uniform(-72, 72), chance.uniform(1, 2.2), colour)
            for colour in ("#c2461c", "#c2461c", "#fffaf0") * 18
        ]
        side = placed(0, 7, 0, shape(edge, "#a8621d"))
        face = shape(edge, "url(#baked)", stroke="#c47a26", stroke_width=2)
        yield placed(x, y, angle, side, face, *spice, *holes)


def cookies():
    chance = random.Random(5)
    yield dome("dough", "#dba768", "#c58a4a", "#9a6130")

    def lump(radius, roughness):
        a, b = chance.uniform(0, 6), chance.uniform(0, 6)
        return outline(lambda t: radius + roughness * (math.sin(3 * t + a) + math.sin(5 * t + b)))

    for x, y in ((262, 128), (142, 188)):
        edge, chips = lump(116, 2), []
        for i in range(13):  # a sunflower spiral spreads the chips evenly
            reach, turn = 27 * math.sqrt(i + 0.3), 2.4 * i + x
            chip = shape(lump(chance.uniform(10, 16), 1.3), "#3a1e0f")
            gleam = tag("ellipse", cx=-3, cy=-4, rx=5, ry=2.5, fill="#7a4a2c")
            chips.append(placed(reach * math.cos(turn), reach * math.sin(turn), 0, chip, gleam))
        crumbs = [
            disc(chance.uniform(-78, 78), chance.uniform(-78, 78), 2.4, colour, opacity=0.6)
            for colour in ("#8a5526", "#ecc48c") * 24
        ]
        side = placed(2, 8, 0, shape(edge, "#6f411b"))
        face = shape(edge, "url(#dough)", stroke="#84501f", stroke_width=2)
        yield placed(x, y, 0, side, face, *crumbs, *chips)


def render(drawing, size):
    svg = tag(
        "svg", *drawing(), xmlns="http://www.w3.org/2000/svg", viewBox="0 0 {} {}".format(*size)
    )
    image = QImage(*(side * PIXELS_PER_UNIT for side in size), QImage.Format.Format_ARGB32)
    image.fill(0)
    with QPainter(image) as painter:
        QSvgRenderer(svg.encode()).render(painter)
    return image


if __name__ == "__main__":
    application = QGuiApplication(["draw", "-platform", "offscreen"])
    for drawing in (machine, light, sweets, crackers, cookies):
        size = MACHINE_SIZE if drawing in (machine, light) else SNACK_SIZE
        render(drawing, size).save(str(STIMULI / f"{drawing.__name__}.png"))
