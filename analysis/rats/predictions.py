"""What the animals did beside what the models predict, as the tables behind the figures."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ...task.errors import InputError
from ...task.log import microseconds
from .days import PRESSED, VISITED, Rat
from .frequencies import ACTIONS, tally
from .models import PAPER, Model, Parameters, Timing, find_model
from .replay import Replay
from .schedules import BLOCK_SECONDS
from .steps import Course

OBSERVED = "observed"
TRACE, EVENT, PAIR = GIVEN = ("trace", "last event", "last two events")  # by events remembered


def action_frequencies(
    rats: Sequence[Rat], *fits: pd.DataFrame, timing: Timing = PAPER
) -> pd.DataFrame:
    """The paper's Figures 1 to 4 and 6, for each animal.

    ``fits`` are tables from ``fit_rats``, made with the same ``timing``.

    Returns
    -------
    A row per animal, ``day`` (``last training`` or ``last``), ``model``, ``source`` (``observed``,
    or the fit that predicts), what is ``given``, ``context`` and ``action``. ``frequency`` is in
    actions per second given a trace, and is a probability per passage given a sequence.
    """
    rows = []
    for rat in rats:
        days = {"last training": rat.last_training_day, "last": len(rat.days) - 1}
        predictions = list(_predictions(rat, fits, timing))
        for label, index in days.items():
            tallies = [tally(rat.days[index], timing, memory) for memory in range(len(GIVEN))]
            tables = [("", OBSERVED, memory, own.observed) for memory, own in enumerate(tallies)]
            for fitted, source, course, probabilities in predictions:
                own = probabilities[:, course.day(index)]
                tables += [
                    (fitted.name, source, memory, tallies[memory].frequencies(own))
                    for memory in ((1, 2) if fitted.memory else (0,))
                ]
            rows += [
                (rat.name, rat.group, label, model, source, GIVEN[memory], context, action, value)
                for model, source, memory, table in tables
                for context, values in zip(tallies[memory].contexts, table, strict=True)
                for action, value in zip(ACTIONS, values, strict=True)
                if np.isfinite(value)
            ]
    names = "participant group day model source given context action frequency"
    return pd.DataFrame(rows, columns=names.split())


def action_rates(rats: Sequence[Rat], *fits: pd.DataFrame, timing: Timing = PAPER) -> pd.DataFrame:
    """The paper's Figure 5: actions ``per_minute`` in each 5 min ``block`` of the last day.

    A last block that is cut short counts if it has a minute or more, or is the only one.
    """
    rows, block = [], microseconds(BLOCK_SECONDS)
    for rat in rats:
        day, last = rat.days[-1], len(rat.days) - 1
        starts = np.arange(0, max(day.duration - microseconds(60), 0) + 1, block)
        edges = np.append(starts, min(starts[-1] + block, max(day.duration, 1)))
        observed = [np.histogram(day.of(kind), edges)[0] for kind in (PRESSED, VISITED)]
        counts = [("", OBSERVED, observed)]
        for fitted, source, course, probabilities in _predictions(rat, fits, timing):
            times, own = course.steps.time[course.day(last)], probabilities[:, course.day(last)]
            expected = [np.histogram(times, edges, weights=row)[0] for row in own]
            counts.append((fitted.name, source, expected))
        rows += [
            (rat.name, rat.group, model, source, action, number, rate)
            for model, source, table in counts
            for action, row in zip(ACTIONS, table, strict=True)
            for number, rate in enumerate(row / np.diff(edges) * microseconds(60), 1)
        ]
    names = "participant group model source action block per_minute"
    return pd.DataFrame(rows, columns=names.split())


def _predictions(
    rat: Rat, fits: Sequence[pd.DataFrame], timing: Timing
) -> Iterator[tuple[Model, str, Course, np.ndarray]]:
    """The probabilities under each fit of this animal or its group that does not diverge."""
    replays: dict[int, Replay] = {}
    for table in fits:
        per = "animal" if "participant" in table else "group"
        own = table["participant"] == rat.name if per == "animal" else table["group"] == rat.group
        for row in table[own].to_dict("records"):
            model = find_model(row["model"])
            replay = replays[model.memory] = replays.get(model.memory) or Replay.of(
                rat, model, timing
            )
            days = [rat.last_training_day, len(rat.days) - 1]
            prediction = replay.predict(_parameters(model, row, timing), days)
            if not prediction.diverged:
                yield model, f"{row['method']}, per {per}", replay.course, prediction.probabilities


def _parameters(model: Model, row: dict[Any, Any], timing: Timing) -> Parameters:
    if row["choices"] != model.choices(timing):
        raise InputError(
            f"{model.name} was fitted to {row['choices']}, not {model.choices(timing)}; "
            "pass the same timing."
        )
    return model.parameters({name: row[name] for name in model.free})
