"""Turn words, shapes and pictures into images of the size at which they will be shown.

Qt sets the text, since it joins and orders any script and borrows missing letters from other fonts.
"""

import sys
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from typing import Any

from PIL import Image, ImageOps
from PyQt6.QtCore import QRectF, Qt
from PyQt6.QtGui import QColor, QFont, QFontDatabase, QImage, QPainter, QTextLayout, QTextOption
from PyQt6.QtWidgets import QApplication

from ..errors import InputError
from ..flow.scenes import Picture, Shape, Words


@cache
def start_qt() -> object:
    """Start Qt, unless the dialog did. On Windows this also makes the process count true pixels."""
    headless = ["-platform", "offscreen"] if sys.platform == "linux" else []
    application = QApplication.instance() or QApplication(["vending-task", *headless])
    QFontDatabase.addApplicationFont(str(files("psychopy") / "assets/fonts/NotoSans-Regular.ttf"))
    return application


def check_letters(text: str, font: str) -> None:
    """Refuse text that would show as empty boxes."""
    for letter in sorted(set(text)):
        layout = QTextLayout(letter, QFont(font))
        layout.beginLayout()
        layout.createLine()
        layout.endLayout()
        if (
            letter.isprintable()
            and not letter.isspace()
            and any(0 in run.glyphIndexes() for run in layout.glyphRuns())
        ):
            raise InputError(
                f"The on-screen text holds {letter} (U+{ord(letter):04X}), and no font on this "
                "computer can show it. Remove it, or install a font that has it, such as Noto's."
            )


def paint(
    look: Picture | Words | Shape, unit: float, font: str, pictures: Mapping[str, Image.Image]
) -> Image.Image:
    """A picture, words or a disc, at ``unit`` pixels to the stage's height."""
    size = (max(1, round(look.width * unit)), max(1, round(look.height * unit)))
    if isinstance(look, Picture):
        return ImageOps.contain(pictures[look.name], size, Image.Resampling.LANCZOS)
    return _draw(look, size, unit, font)


def _draw(look: Shape | Words, size: tuple[int, int], unit: float, font: str) -> Image.Image:
    width, height = (side + side % 2 for side in size)  # even, to sit squarely on the pixels
    canvas = QImage(width, height, QImage.Format.Format_RGBA8888)
    canvas.fill(0)
    with QPainter(canvas) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        if isinstance(look, Words):
            _write(painter, QRectF(0, 0, width, height), look.text, font, round(look.size * unit))
        else:
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(QColor("white"))
            painter.drawEllipse(QRectF(1, 1, width - 2, height - 2))
    bits: Any = canvas.constBits()
    pixels = bits.asstring(canvas.sizeInBytes())
    # One colour throughout, so that smoothing cannot darken the edges.
    image = Image.new("RGBA", (width, height), look.colour)
    image.putalpha(Image.frombytes("RGBA", image.size, pixels).getchannel("A"))
    return image


def _write(painter: QPainter, frame: QRectF, text: str, family: str, largest: int) -> None:
    font, option = QFont(family), QTextOption(Qt.AlignmentFlag.AlignCenter)
    font.setStyleStrategy(QFont.StyleStrategy.NoSubpixelAntialias)
    option.setTextDirection(Qt.LayoutDirection.LayoutDirectionAuto)
    for pixels in range(max(largest, 1), 0, -1):
        font.setPixelSize(pixels)
        painter.setFont(font)
        needed = painter.boundingRect(frame, text, option)
        if needed.width() <= frame.width() and needed.height() <= frame.height():
            break
    painter.drawText(frame, text, option)
