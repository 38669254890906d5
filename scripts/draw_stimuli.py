"""Draw the machines, snacks, cues and videos into stimuli/.

Run it as ``python scripts/draw_stimuli.py``. Each picture is written as SVG and rendered by Qt.
"""

import math
import random
from pathlib import Path

import imageio_ffmpeg
from PyQt6.QtGui import QGuiApplication, QImage, QPainter
from PyQt6.QtSvg import QSvgRenderer

STIMULI = Path(__file__).parents[1] / "stimuli"
MACHINE_SIZE, SNACK_SIZE = (500, 780), (400, 320)
CUE_SIZE, COVER_SIZE, VIDEO_SIZE = (200, 200), (560, 330), (320, 240)
VIDEO_SECONDS, VIDEO_RATE = 6, 30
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


def placed(x, y, angle, *children, scale=1):
    return tag("g", *children, transform=f"translate({x} {y}) rotate({angle}) scale({scale})")


def oval(x, y, width, height, fill, **more):
    return tag("ellipse", cx=x, cy=y, rx=width, ry=height, fill=fill, **more)


def line(path, colour, width, **more):
    ends = {"stroke_linecap": "round", "stroke_linejoin": "round"}
    return tag("path", d=path, fill="none", stroke=colour, stroke_width=width, **ends, **more)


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
        + oval(x + 25, y + 33, 15, 11, "white", opacity=0.9)
        + box(x + 16, y + 31, 18, 4, 2, colour)
    )


def shelves(stock):
    colours = ["#e2574c", "#5aa86b", "#8a6bc4", "#e58a4b", "#4c8fd6", "#d9669b"]
    yield from (next(snack()) for snack in stock)  # each begins with its shading
    for row in range(4):
        y = 152 + row * 108
        for column in range(4):
            x = 60 + column * 70
            if stock:
                _, *parts = stock[(row + column) % len(stock)]()
                yield placed(x - 15, y + 10, 0, *parts, scale=0.2)
                continue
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


def machine(paint=("#1c7f93", "#2ba7ba", "#2499ad", "#176f83"), trim="#0f4f5f", stock=()):
    yield fade("body", *paint, across=True)
    yield fade("glass", "#f1f8fb", "#b7cfdc") + fade("steel", "#d5dde5", "#9aa7b4")
    yield fade("tray", "#05090d", "#22303d") + dome("bulb", "#55626e", "#252f39")
    yield box(30, 750, 70, 29, 7, "#0d1218") + box(400, 750, 70, 29, 7, "#0d1218")
    yield box(4, 4, 492, 756, 30, "url(#body)", stroke=trim, stroke_width=5)
    yield box(34, 24, 432, 84, 16, trim)
    for side in (54, 304):
        yield from (box(side, 44 + 18 * i, 142, 8, 4, paint[1]) for i in range(3))
    yield tag("circle", r=37, fill="url(#steel)", **LAMP)
    yield tag("circle", r=31, fill="url(#bulb)", **LAMP)
    yield box(34, 128, 310, 458, 14, "#0d3a47") + box(44, 138, 290, 438, 7, "url(#glass)")
    yield from shelves(stock)
    yield shape([(170, 138), (250, 138), (44, 470), (44, 340)], "white", opacity=0.16)
    yield shape([(272, 138), (294, 138), (44, 540), (44, 505)], "white", opacity=0.12)
    yield from controls()
    yield box(90, 610, 320, 112, 18, "url(#steel)") + box(100, 620, 300, 92, 11, "url(#tray)")
    yield box(100, 620, 300, 30, 11, "#41505f") + box(215, 632, 70, 6, 3, "#aab6c2")


def coin_machine():
    return machine(("#39508f", "#5470bd", "#4a64ad", "#30447c"), "#202e57", [coin])


def popcorn_machine():
    return machine(("#a3413a", "#cf5f54", "#bf544a", "#8f3731"), "#5f2320", [popcorn])


def cinema_machine():
    return machine(("#3d7a55", "#58a575", "#4e9769", "#346a4a"), "#21452f", [popcorn, pretzel])


def fruit_machine():
    return machine(("#b0803a", "#dba757", "#cc994b", "#9a6e2f"), "#65471c", [apple, grapes])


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
        shadow = oval(0, 5, 54, 46, "black", opacity=0.3)
        shell = oval(0, 0, 53, 44, f"url(#{colour})")
        gleam = oval(-14, -23, 19, 8, "white", opacity=0.6)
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
            gleam = oval(-3, -4, 5, 2.5, "#7a4a2c")
            chips.append(placed(reach * math.cos(turn), reach * math.sin(turn), 0, chip, gleam))
        crumbs = [
            disc(chance.uniform(-78, 78), chance.uniform(-78, 78), 2.4, colour, opacity=0.6)
            for colour in ("#8a5526", "#ecc48c") * 24
        ]
        side = placed(2, 8, 0, shape(edge, "#6f411b"))
        face = shape(edge, "url(#dough)", stroke="#84501f", stroke_width=2)
        yield placed(x, y, 0, side, face, *crumbs, *chips)


def star(points, outer, inner):
    turns = [math.pi * corner / points for corner in range(2 * points)]
    reaches = [outer, inner] * points
    return [(r * math.sin(a), -r * math.cos(a)) for r, a in zip(reaches, turns, strict=True)]


def coin():
    yield dome("gold", "#fff1a6", "#f4c430", "#c98d0b")
    milling = outline(lambda a: 143 + 1.6 * math.cos(72 * a), 576)
    yield placed(204, 166, 0, shape(milling, "#8a5c05"))
    face = shape(milling, "#e3ab1c") + disc(0, 0, 134, "url(#gold)")
    ring = disc(0, 0, 110, "none", stroke="#c48a0c", stroke_width=6)
    relief = placed(3, 9, 0, shape(star(5, 84, 36), "#a97408"))
    yield placed(
        200, 156, 0, face, ring, relief, placed(0, 4, 0, shape(star(5, 84, 36), "#ffe680"))
    )


def popcorn():
    chance = random.Random(3)
    yield dome("puff", "#fffef5", "#fdf0c4", "#e6c36f")
    heap = [
        (200, 42),
        (156, 62),
        (246, 62),
        (200, 84),
        (116, 98),
        (284, 98),
        (158, 112),
        (242, 112),
    ]
    for x, y in (*heap, (198, 128), (120, 134), (280, 134)):
        turns = [chance.uniform(0, 0.7) + 1.57 * lobe for lobe in range(4)]
        lobes = [disc(14 * math.cos(t), 14 * math.sin(t), 19, "url(#puff)") for t in turns]
        yield placed(x, y, 0, *lobes, disc(0, 0, 5, "#d99a2b", opacity=0.7))
    for stripe in range(7):
        top, base = 94 + stripe * 212 / 7, 126 + stripe * 148 / 7
        corners = [(top, 146), (top + 212 / 7, 146), (base + 148 / 7, 314), (base, 314)]
        yield shape(corners, "#f7f3ea" if stripe % 2 else "#d9362b")
    yield box(88, 136, 224, 18, 7, "#b3241b")


def pretzel():
    chance = random.Random(4)
    left = "M200 280 C90 280 36 210 44 130 C52 40 176 30 200 140 C212 190 250 226 296 266"
    right = "M200 280 C310 280 364 210 356 130 C348 40 224 30 200 140 C188 190 150 226 104 266"
    for colour, width, rise in (("#5e2f0e", 50, 3), ("#a65a1d", 43, 0), ("#cf8438", 20, -6)):
        yield placed(0, rise, 0, line(left, colour, width), line(right, colour, width))
    salted = [(48, 150), (60, 92), (104, 62), (156, 76), (66, 212), (160, 272), (166, 206)]
    for x, y in salted * 2:
        for across in (x, 400 - x):
            place = (across + chance.uniform(-10, 10), y + chance.uniform(-12, 8))
            yield placed(*place, chance.uniform(0, 90), box(-3, -3, 7, 6, 1.5, "#fffaf0"))


def apple():
    yield dome("skin", "#ff8a70", "#dd2f24", "#921410")
    body = "M200 92 C120 40 52 110 72 196 C90 280 150 326 200 302 C250 326 310 280 328 196"
    yield tag("path", d=f"{body} C348 110 280 40 200 92", fill="url(#skin)")
    yield line("M200 100 Q196 56 182 24", "#5b3a1c", 11)
    yield tag("path", d="M202 62 Q220 4 288 12 Q272 70 202 62", fill="#55ad45")
    yield placed(126, 148, 20, oval(0, 0, 15, 36, "white", opacity=0.4))


def grapes():
    yield dome("grape", "#e4f7a1", "#9ccb3f", "#55851c")
    yield line("M200 70 Q198 34 216 10", "#6b4a24", 11)
    yield tag("path", d="M196 48 Q160 -6 98 20 Q130 72 196 48", fill="#2f8f46")
    for row, count in reversed(list(enumerate((4, 5, 4, 3, 1)))):
        for index in range(count):
            x, y = 200 + 54 * (index - (count - 1) / 2), 88 + 48 * row
            yield disc(x, y, 33, "url(#grape)", stroke="#44701a", stroke_width=2)
            yield disc(x - 10, y - 12, 6, "white", opacity=0.55)


def cover():
    """A curtain that stands before the tray, and the floor where snacks land."""
    yield fade("fold", "#59616e", "#8b94a3", "#6a7381", across=True)
    yield from (box(30 + 50 * fold, 22, 51, 296, 12, "url(#fold)") for fold in range(10))
    yield box(10, 10, 540, 18, 9, "#cfd6de")
    yield from (box(x, 10, 14, 318, 6, "#cfd6de") for x in (10, 536))
    yield line("M240 124 C240 72 322 72 322 124 C322 160 280 160 280 202", "#f3f6f9", 20)
    yield disc(280, 248, 13, "#f3f6f9")


CUES = {  # each has its own shape too, for people who confuse colours
    "red": ("#ee3b30", outline(lambda a: 70)),
    "green": ("#35c24d", [(0, -72), (70, 50), (-70, 50)]),
    "blue": ("#3d8bff", [(-58, -58), (58, -58), (58, 58), (-58, 58)]),
    "purple": ("#b565f2", star(2, 78, 60)),
    "orange": ("#ff921f", star(5, 80, 38)),
    "white": ("#f3f6f9", outline(lambda a: 54 + 22 * math.cos(4 * a))),
}


def cue(colour, corners):
    glow = shape(corners, colour, stroke=colour, stroke_width=34, opacity=0.22)
    yield placed(100, 100, 0, glow, shape(corners, colour, stroke=colour, stroke_width=10))


def cockroach(step):
    """Seen from above, facing right."""
    for side in (-1, 1):
        for leg, x in enumerate((-12, 0, 12)):
            swing = 7 * math.sin(step + math.pi * (leg + (side > 0)))
            knee, foot = 1.5 * x + swing, 2.6 * x - 6 + 1.6 * swing
            yield line(f"M{x} 0 L{knee} {20 * side} L{foot} {31 * side}", "#2a1408", 2.6)
        wave = 6 * math.sin(step / 3 + side)
        yield line(f"M28 0 Q52 {6 * side} 70 {24 * side + wave}", "#2a1408", 1.4)
    yield oval(-5, 0, 28, 13, "#5a2a10") + oval(19, 0, 11, 10, "#331708")
    yield line("M9 0 L-32 0", "#2a1408", 1.2) + oval(-4, -6, 16, 2.5, "#c98a55", opacity=0.5)


def spoiling(snack, time):
    """One frame: mould spreads over a snack, and cockroaches run across it."""
    chance = random.Random(6)
    spots = {
        popcorn: [(200, 50), (150, 72), (250, 76), (116, 112), (282, 112), (200, 108), (168, 196)],
        pretzel: [(50, 140), (106, 62), (300, 66), (350, 160), (200, 150), (150, 272), (290, 254)],
    }
    mould = []
    for x, y in spots[snack]:
        grown = min(max((time - chance.uniform(0.2, 1.5)) / 2.5, 0), 1)
        for colour in ("#dfe6d2", "#7d9466", "#48603f", "#2c3b2a") * 9:
            across, down = (grown * chance.gauss(0, 10) for _ in range(2))
            mould.append(
                disc(x + across, y + down, grown * chance.uniform(3, 9), colour, opacity=0.7)
            )
    yield box(0, 0, *VIDEO_SIZE, 0, "#b9b2a4") + oval(160, 208, 112, 18, "#9d9687")
    yield placed(36, 16, 0, *snack(), *mould, scale=0.62)
    for index in range(7):
        pace, reach = chance.uniform(0.9, 1.5) * (-1) ** index, chance.uniform(25, 80)

        def place(at, index=index, pace=pace, reach=reach):
            radius = reach + 420 * math.exp(-1.1 * at) + 10 * math.sin(3 * at + index)
            turn = 0.9 * index + pace * at
            return 160 + radius * math.cos(turn), 112 + 0.8 * radius * math.sin(turn)

        (x, y), (next_x, next_y) = place(time), place(time + 0.02)
        heading = math.degrees(math.atan2(next_y - y, next_x - x))
        yield placed(x, y, heading, *cockroach(26 * time + index), scale=0.62)


def render(parts, size):
    svg = tag("svg", *parts, xmlns="http://www.w3.org/2000/svg", viewBox="0 0 {} {}".format(*size))
    image = QImage(*(side * PIXELS_PER_UNIT for side in size), QImage.Format.Format_ARGB32)
    image.fill(0)
    with QPainter(image) as painter:
        QSvgRenderer(svg.encode()).render(painter)
    return image


def film(snack):
    path = STIMULI / f"spoilt_{snack.__name__}.mp4"
    size = tuple(side * PIXELS_PER_UNIT for side in VIDEO_SIZE)
    writer = imageio_ffmpeg.write_frames(path, size, "rgba", fps=VIDEO_RATE, quality=4)
    next(writer)
    for frame in range(VIDEO_SECONDS * VIDEO_RATE):
        image = render(spoiling(snack, frame / VIDEO_RATE), VIDEO_SIZE)
        image.convertTo(QImage.Format.Format_RGBA8888)
        writer.send(image.constBits().asstring(image.sizeInBytes()))
    writer.close()


if __name__ == "__main__":
    application = QGuiApplication(["draw", "-platform", "offscreen"])
    themed = (coin_machine, popcorn_machine, cinema_machine, fruit_machine)
    for size, drawings in {
        MACHINE_SIZE: (machine, light, *themed),
        SNACK_SIZE: (sweets, crackers, cookies, coin, popcorn, pretzel, apple, grapes),
        COVER_SIZE: (cover,),
    }.items():
        for drawing in drawings:
            render(drawing(), size).save(str(STIMULI / f"{drawing.__name__}.png"))
    for name, look in CUES.items():
        render(cue(*look), CUE_SIZE).save(str(STIMULI / f"cue_{name}.png"))
    film(popcorn)
    film(pretzel)
