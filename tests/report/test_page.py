from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from vending.analysis.phrases import number
from vending.analysis.reporting.page import Bullets, Section, Table, plot, write_page
from vending.analysis.reporting.style import panels, styled, to_svg

TEXT = '<script>"$\\frac$ & 漢'


@styled
def figure():
    figure, (axes,) = panels()
    axes.plot([1, 1000])
    axes.set(title=TEXT, yscale="log")
    return figure


def test_text_stays_text(tmp_path):
    parts = [TEXT, Bullets([TEXT]), Table("../t", pd.DataFrame({TEXT: [TEXT, "=1+1"]}), TEXT)]
    parts += [plot("../a", figure(), TEXT), plot("../A", figure()), Section(TEXT, [], folded=True)]
    write_page(tmp_path, "page.html", TEXT, [Section(TEXT, parts)], TEXT)
    assert "<script" not in (tmp_path / "page.html").read_text(encoding="utf-8")
    files = {path.relative_to(tmp_path).as_posix() for path in tmp_path.rglob("*.*")}
    assert files == {"page.html", "t.csv", "figures/a.svg", "figures/A-2.svg"}
    assert pd.read_csv(tmp_path / "t.csv")[TEXT].tolist() == [TEXT, "'=1+1"]
    labels = set(ElementTree.parse(tmp_path / "figures/a.svg").getroot().itertext())
    assert {TEXT, "100"} <= labels


def test_a_figure_gives_the_same_file_each_time():
    assert to_svg(figure()) == to_svg(figure())


@pytest.mark.parametrize(
    ("value", "text"),
    [(27297, "27,297"), (14580.54, "14,580.5"), (-0.5, "−0.500"), (99.99, "100.0"), (np.nan, "–")],
)
def test_numbers(value, text):
    assert number(value) == text
