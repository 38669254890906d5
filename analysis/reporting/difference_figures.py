"""Each person's measures against a group, a session or a continuous predictor."""

import pandas as pd
from matplotlib.figure import Figure

from ..differences.predictors import SESSION, Predictors
from .marks import by_group, draw_people, letter, scatter
from .style import BLUE, PAGE, panels, styled
from .wording import SCORES


@styled
def plot_effect(values: pd.DataFrame, predictors: Predictors, term: str) -> Figure:
    """A panel for each measure among one protocol's ``values``."""
    measures = values.groupby(["design", "measure"], sort=False)
    figure, axes = panels(1, len(measures), width=min(PAGE, 2.4 * len(measures)), height=2.6)
    for panel, ((_, name), rows) in zip(axes, measures, strict=True):
        wide = rows.pivot(index="participant", columns="session", values="value")
        if term == SESSION:
            draw_people(panel, {str(session) or "unnamed": wide[session] for session in wide})
        elif predictors.table[term].dtype.kind == "f":
            scatter(panel, predictors.table[term].reindex(wide.index), wide.mean(axis=1), BLUE)
            panel.set_xlabel(term)
        else:
            draw_people(panel, by_group(wide.mean(axis=1), predictors.table[term]))
        panel.set_ylabel(SCORES.get(str(name), str(name)))
    letter(axes)
    return figure
