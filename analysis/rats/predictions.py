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
        for label, index in days.items():
            tallies = [tally(rat.days[index], timing, memory) for memory in range(len(GIVEN))]
            tables = [("", OBSERVED, memory, own.observed) for memory, own in enumerate(tallies)]
            for replay, source, probabilities in _predictions(rat, fits, timing, index):
                tables += [
                    (replay.model.name, source, memory, tallies[memory].frequencies(probabilities))
                    for memory in ((1, 2) if replay.model.memory else (0,))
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
        for replay, source, probabilities in _predictions(rat, fits, timing, last):
            times = replay.course.steps.time[replay.course.day(last)]
            expected = [np.histogram(times, edges, weights=row)[0] for row in probabilities]
            counts.append((replay.model.name, source, expected))
        rows += [
            (rat.name, rat.group, model, source, action, number, rate)
            for model, source, table in counts
            for action, row in zip(ACTIONS, table, strict=True)
            for number, rate in enumerate(row / np.diff(edges) * microseconds(60), 1)
        ]
    names = "participant group model source action block per_minute"
    return pd.DataFrame(rows, columns=names.split())


def _predictions(
    rat: Rat, fits: Sequence[pd.DataFrame], timing: Timing, day: int
) -> Iterator[tuple[Replay, str, np.ndarray]]:
    """One day's probabilities under each fit of this animal or its group that does not diverge."""
    for table in fits:
        per = "animal" if "participant" in table else "group"
        own = table["participant"] == rat.name if per == "animal" else table["group"] == rat.group
        for row in table[own].to_dict("records"):
            model = find_model(row["model"])
            replay = Replay.of(rat, model, timing)
            prediction = replay.predict(_parameters(model, row, timing), day)
            if not prediction.diverged:
                yield replay, f"{row['method']}, per {per}", prediction.probabilities


def _parameters(model: Model, row: dict[Any, Any], timing: Timing) -> Parameters:
    if row["choices"] != model.choices(timing):
        raise InputError(
            f"{model.name} was fitted to {row['choices']}, not {model.choices(timing)}; "
            "pass the same timing."
        )
    return model.parameters({name: row[name] for name in model.free})
