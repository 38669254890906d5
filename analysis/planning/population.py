"""Simulated people: like some real ones, or spread around a model's defaults."""

import logging
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ...task.counterbalancing import cells
from ...task.errors import InputError
from ...task.protocol import Protocol
from ...task.tables import column_name, decimal_point, read_table
from ..data.recordings import Recording
from ..inference.fitting import misfits
from ..models.catalogue import BUILT_IN, ModelName, get_model
from ..models.model import Model
from ..models.parameter import Values
from ..models.pooled.beliefs import BELIEF_WEIGHTS, MAIN_WEIGHTS
from ..models.pooled.study import CREDIT
from ..models.pressing import Pressing
from .simulation import first_plan, simulate_recording

DEFAULT_MODEL = "habit+kalman"
SPREAD = 0.7  # on the log scale: two people in three lie within a factor of 2 of the default
GROUPS = ("control", "patient")
OURS = (
    "Their weights on cues and values, and on their own beliefs where nothing falls free, are our "
    "guess wherever they were not fitted: the sum of their weights own and background."
)
NEEDS_WEIGHTS = "a difference or a correlation needs a pooled learner, and people who vary."
Fits = pd.DataFrame | str | Path | None
Row = dict[Any, Any]
logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Population:
    """People who all follow one model. Person ``index`` depends on the seed and nothing else.

    Attributes
    ----------
    fitted, in_turn
        The values of some people, to take in turn or else at random. With none, people are spread
        around the defaults.
    given
        Values that everyone has.
    difference, correlation
        By how many standard deviations the patients' weights on beliefs are lower, and how a
        symptom score correlates with the main one within a group.
    """

    protocol: Protocol
    model: Model
    fitted: tuple[Values, ...]
    pressing: str | Pressing
    seed: int
    in_turn: bool = False
    given: Values = field(default_factory=dict)
    difference: float = 0.0
    correlation: float = 0.0

    def __post_init__(self) -> None:
        if not (abs(self.correlation) < 1 and abs(self.difference) <= 10):
            raise InputError("correlation must lie between -1 and 1, and difference within ±10.")
        if (self.difference or self.correlation) and not all(map(self._spread, self.learning)):
            raise InputError(NEEDS_WEIGHTS)

    @property
    def learning(self) -> list[str]:
        """The weights in which groups differ. A score correlates with the first."""
        return [name for name in MAIN_WEIGHTS if name in getattr(self.model, "beliefs", ["own"])]

    @property
    def description(self) -> str:
        """Where the people come from, as a sentence."""
        if not self.fitted:
            source = (
                f"are spread around the defaults (SD {SPREAD}, on a log scale), and are not like "
                "real people"
            )
        elif self.fitted == self.model.people(self.protocol.settings.actions):
            source = f"are drawn from the original study's. {CREDIT}".rstrip(".")
        else:
            source = f"are drawn from the {len(self.fitted)} in the fits given"
        pressing = "" if self.model.pooled else f" Their pressing is {self.pressing}."
        if self.model.pooled and self.model.rule and self.learning != ["background", "own"]:
            pressing = f" {OURS}"
        return f"The simulated people {source}.{pressing} The seed is {self.seed}."

    def parameters(self, index: int) -> dict[str, float]:
        """One person's values."""
        values = self._drawn(index)
        if self.difference and self.group(index) == GROUPS[1]:
            values |= {n: values[n] - self.difference * self._spread(n) for n in self.learning}
        return self.model.complete(values | dict(self.given), self.protocol.settings.actions)

    def person(self, index: int) -> Recording:
        """One person's simulated recording."""
        arguments = (self.model, self.parameters(index), self.seed, self.pressing)
        return simulate_recording(self.protocol, index, *arguments)

    def group(self, index: int) -> str:
        """Groups alternate, and each fills every cell."""
        count = len(cells(self.protocol))
        return GROUPS[(index + (0 if count % 2 else index // count)) % 2]

    def facts(self, index: int) -> dict[str, Any]:
        """One person's row of a participants table. Their age has no effect."""
        rng, name, r = (
            np.random.default_rng([self.seed, index, 2]),
            self.learning[0],
            self.correlation,
        )
        if not self._spread(name):
            raise InputError(NEEDS_WEIGHTS)
        mean = np.mean([values[name] for values in self.fitted])
        score = r * (self._drawn(index)[name] - mean) / self._spread(name) + rng.normal(
            0, (1 - r * r) ** 0.5
        )
        return {
            "group": self.group(index),
            "age": int(rng.integers(18, 66)),
            "score": round(50 + 10 * score, 1),
        }

    def _drawn(self, index: int) -> dict[str, float]:
        rng = np.random.default_rng([self.seed, index, 1])
        if self.fitted:
            return dict(
                self.fitted[
                    index % len(self.fitted) if self.in_turn else rng.integers(len(self.fitted))
                ]
            )
        return {
            p.name: float(p.from_scale(p.to_scale(p.default) + rng.normal(0, SPREAD)))
            for p in self.model.parameters(self.protocol.settings.actions)
        }

    def _spread(self, name: str) -> float:
        values = [own.get(name, 0) for own in self.fitted]
        return float(np.std(values)) if len(set(values)) > 1 else 0.0


def population(
    protocol: Protocol, model: ModelName | None, fits: Fits, pressing: str | Pressing, seed: int
) -> Population:
    """The population that ``fits`` describes: ``estimates.csv``, ``fits.csv``, or either table.

    Where the fits include this protocol, those of others are left out. With no fits, a pooled
    model's people are the original study's. With no ``model``, it is a pooled learner.
    """
    rows, actions = {} if fits is None else _rows(fits), protocol.settings.actions
    rows = {at: row for at, row in rows.items() if row.get("protocol") == protocol.name} or rows
    named = [row["model"] for row in rows.values() if row["model"].startswith("habit+")]
    if rows and not (model or named):
        logger.warning(
            "These fits are the paper's method, which no default rests on, so people are like the "
            "original study's. Give estimates.csv, or name a model."
        )
        rows = {}
    if not model and named and named[0] not in BUILT_IN:
        raise InputError(f"the estimates are of {named[0]}; name its file, or another model.")
    chosen = get_model(model or next(iter(named), DEFAULT_MODEL)).adapted(first_plan(protocol))
    own = [(at, row) for at, row in rows.items() if row["model"] == chosen.name.lower()]
    if rows and not own:
        cure = "estimates.csv" if chosen.pooled else "fits.csv"
        raise InputError(f"the fits hold no row for the model {chosen.name}; see {cure}.")
    fitted = tuple(_parameters(chosen, actions, at, row) for at, row in own)
    return Population(protocol, chosen, fitted or chosen.people(actions), pressing, seed)


def suited(models: Sequence[Model], protocol: Protocol) -> list[Model]:
    """The models as they apply to a protocol. Any that cannot is named, and one must."""
    plan = first_plan(protocol)
    kept = [model.adapted(plan) for model in models if not model.misfit(plan)]
    for why in misfits(models, plan):
        if not kept:
            raise InputError(f"in {protocol.name}, {why}.")
        logger.warning(f"In {protocol.name}, {why}.")
    return kept


def _rows(fits: pd.DataFrame | str | Path) -> dict[str, Row]:
    """Each person's filled cells for each model, under the name that an error gives that row."""
    rows: dict[str, Row]
    if isinstance(fits, pd.DataFrame):
        records = enumerate(fits.rename(columns=column_name).to_dict("records"))
        rows = {f"fits, row {i}": {k: v for k, v in r.items() if pd.notna(v)} for i, r in records}
    else:
        read = read_table(Path(fits), ["model"])
        rows = {f"{fits}, row {n}": r for n, r in zip(read.numbers, read.records(), strict=True)}
    if not rows:
        raise InputError("the fits hold no rows.")
    people: dict[str, Row] = defaultdict(dict)
    places: dict[tuple, str] = {}
    for at, row in rows.items():
        row["model"] = row.get("model", "").lower()
        if "parameter" in row:  # estimates have a row for each, so gather them
            first = places.setdefault(
                tuple(map(row.get, ("participant", "session", "protocol", "model"))), at
            )
            if (name := column_name(row["parameter"])) in people[first]:
                raise InputError(f"{at}: {name} is given twice for one participant and model.")
            people[first] |= row | {name: _number(at, row, "estimate")}
        else:
            people[at] = row
    return dict(people)


def _number(at: str, row: Mapping, name: str) -> float:
    cell = row.get(column_name(name), "empty")
    try:
        return float(decimal_point(str(cell)))
    except ValueError:
        raise InputError(f"{at}: {name} is {cell}; it must be a number.") from None


def _parameters(model: Model, actions: int, at: str, row: Row) -> dict[str, float]:
    """A fit's parameters. It may lack what its design had no use for, or left undetermined."""
    either = set.intersection(*({p.name for p in model.parameters(count)} for count in (1, 2)))
    needed = either - {*(p.name for p in model.shared), *BELIEF_WEIGHTS[1:]}
    needed -= {name for name in either if name.startswith(("rating_", "snack_"))}
    own = [p.name for p in model.parameters(actions)]
    names = [n for n in (*own, "background") if n in needed or column_name(n) in row]
    adopted = model.adopt({name: _number(at, row, name) for name in names})
    values = {name: value for name, value in adopted.items() if name in own}
    try:
        return model.complete(values, actions)
    except InputError as error:
        raise InputError(f"{at}: {error}") from None
