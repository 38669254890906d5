"""The parameters of simulated people: drawn from real fits, or spread around the defaults."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ...task.errors import InputError
from ...task.protocol import Protocol
from ...task.tables import column_name, decimal_point, read_table
from ..data.recordings import Recording
from ..models.catalogue import BUILT_IN, ModelName, get_model
from ..models.model import Model
from .simulation import simulate_recording

SPREAD = 0.7  # on the log scale: two people in three lie within a factor of 2 of the default

Fits = pd.DataFrame | str | Path | None
Row = dict[Any, Any]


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
    protocol: Protocol, model: ModelName | None, fits: Fits, pressing: str, seed: int
) -> Population:
    """The population that ``fits`` (a table from ``fit``, or its file) describes for a model.

    Where the fits include this protocol, those of others are left out. With no ``model``, it is
    the one with the best BIC in the fits, or ``kalman`` if there are no fits.
    """
    if fits is None:
        return Population(protocol, get_model(model or "kalman"), (), pressing, seed)
    rows = _rows(fits)
    rows = {at: row for at, row in rows.items() if row.get("protocol") == protocol.name} or rows
    chosen, actions = get_model(model or _best(rows)), protocol.settings.actions
    own = [(at, row) for at, row in rows.items() if row["model"] == chosen.name.lower()]
    if not own:
        raise InputError(f"the fits hold no row for the model {chosen.name}.")
    fitted = tuple(_parameters(chosen, actions, at, row) for at, row in own)
    return Population(protocol, chosen, fitted, pressing, seed)


def _rows(fits: pd.DataFrame | str | Path) -> dict[str, Row]:
    """Each row's filled cells, under the name that an error gives that row."""
    rows: dict[str, Row]
    if isinstance(fits, pd.DataFrame):
        table = fits.rename(columns=column_name)
        rows = {f"fits, row {i}": r.dropna().to_dict() for i, (_, r) in enumerate(table.iterrows())}
    else:
        read = read_table(Path(fits), ["model"])
        rows = {f"{fits}, row {n}": r for n, r in zip(read.numbers, read.records(), strict=True)}
    if not rows:
        raise InputError("the fits hold no rows.")
    return {at: row | {"model": row.get("model", "").lower()} for at, row in rows.items()}


def _best(rows: Mapping[str, Row]) -> str:
    bics = pd.Series([_number(at, row, "bic") for at, row in rows.items()])
    best = str(bics.groupby([row["model"] for row in rows.values()]).mean().idxmin())
    if best not in BUILT_IN:
        raise InputError(f"{best} has the best BIC in the fits; name its file, or another model.")
    return best


def _number(at: str, row: Row, name: str) -> float:
    cell = row.get(column_name(name), "empty")
    try:
        return float(decimal_point(str(cell)))
    except ValueError:
        raise InputError(f"{at}: {name} is {cell}; it must be a number.") from None


def _parameters(model: Model, actions: int, at: str, row: Row) -> dict[str, float]:
    """A fit's parameters. Only the bias may be missing: two-action fits have none."""
    names = [p.name for p in model.parameters(actions) if p.name != "bias" or "bias" in row]
    values = {name: _number(at, row, name) for name in names}
    try:
        return model.complete(values, actions)
    except InputError as error:
        raise InputError(f"{at}: {error}") from None
