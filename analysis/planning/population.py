"""The parameters of simulated people: drawn from real fits, or spread around the defaults."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from ...task.errors import InputError
from ...task.protocol import Protocol
from ...task.tables import column_name, decimal_point, read_table
from ..models.catalogue import Model
from ..recordings import Recording
from ..simulation import simulate_recording

SPREAD = 0.7  # on the log scale: two people in three lie within a factor of 2 of the default

Fits = pd.DataFrame | str | Path | None


@dataclass(frozen=True)
class Population:
    """People who all follow one model. Person ``index`` depends on the seed and nothing else."""

    protocol: Protocol
    model: Model
    fitted: tuple[Mapping[str, float], ...]
    pressing: str
    seed: int

    def parameters(self, index: int) -> dict[str, float]:
        """One of the fitted sets at random or, with none, a draw around the defaults."""
        rng, actions = np.random.default_rng([self.seed, index, 1]), self.protocol.settings.actions
        if self.fitted:
            return self.model.complete(self.fitted[rng.integers(len(self.fitted))], actions)
        return {
            p.name: float(p.from_scale(p.to_scale(p.default) + rng.normal(0, SPREAD)))
            for p in self.model.parameters(actions)
        }

    def person(self, index: int) -> Recording:
        """One person's simulated recording."""
        arguments = (self.model, self.parameters(index), self.seed, self.pressing)
        return simulate_recording(self.protocol, index, *arguments)


def population(
    protocol: Protocol, model: Model, fits: Fits, pressing: str, seed: int
) -> Population:
    """The population that ``fits`` (a table from ``fit``, or its file) describes for a model."""
    if fits is None:
        return Population(protocol, model, (), pressing, seed)
    actions = protocol.settings.actions
    names = [p.name for p in model.parameters(actions)]
    if isinstance(fits, pd.DataFrame):
        own = fits[fits["model"] == model.name].filter(names)
        rows = [(f"fits, row {index}", row.dropna().to_dict()) for index, row in own.iterrows()]
    else:
        table = read_table(Path(fits), ["model"])
        rows = [
            (
                f"{fits}, row {number}",
                {n: row[column_name(n)] for n in names if column_name(n) in row},
            )
            for number, row in zip(table.numbers, table.records(), strict=True)
            if row.get("model", "").lower() == model.name.lower()
        ]
    if not rows:
        raise InputError(f"the fits hold no row for the model {model.name}.")
    fitted = tuple(_checked(model, actions, where, row) for where, row in rows)
    return Population(protocol, model, fitted, pressing, seed)


def _checked(model: Model, actions: int, where: str, row: Mapping) -> dict[str, float]:
    """A fit's parameters. Only the bias may be missing: two-action fits have none."""
    values = {}
    for name in (p.name for p in model.parameters(actions) if p.name != "bias" or "bias" in row):
        try:
            values[name] = float(decimal_point(str(row.get(name, math.nan))))
        except ValueError:
            raise InputError(f"{where}: {name} is {row[name]}; it must be a number.") from None
    try:
        return model.complete(values, actions)
    except InputError as error:
        raise InputError(f"{where}: {error}") from None
