"""The regions and the rival models: the paper's, or those in a lab's own file."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import BeforeValidator, Field

from ....task.errors import InputError
from ....task.settings import Settings, read_settings
from ....task.tables import column_name
from ..updates import MODULATORS
from .inversion import MAX_REGIONS

EVENTS = ("press", "outcome")  # inputs of height 1
INPUTS = (*MODULATORS, *EVENTS)
UNMODULATED = "no modulation"
MAX_MODELS = 32
PAPER_REGIONS = ("ba9", "dacc", "caudate")
Arrows = Annotated[
    tuple[str, ...],
    BeforeValidator(lambda v: [a for a in v.split(",") if a.strip()] if isinstance(v, str) else v),
]


class Wiring(NamedTuple):
    """One model's free parameters, as ``fit_dcm`` takes them."""

    a: np.ndarray
    b: np.ndarray
    c: np.ndarray


@dataclass(frozen=True, eq=False)
class Network:
    """Each region's mask, the inputs that any model uses, and the models. See ``read_network``."""

    regions: dict[str, Path]
    inputs: tuple[str, ...]
    models: dict[str, Wiring]
    file: Path | None = None


class _Model(Settings):
    connections: Arrows | None = None
    drives: Arrows | None = None
    modulations: dict[str, Arrows] = Field({})


class _File(Settings):
    regions: dict[str, str] = Field(default={})
    connections: Arrows = ("ba9 <-> caudate", "dacc <-> caudate")
    drives: Arrows = ("delta_ao -> ba9", "delta_xo -> dacc", "prediction_error -> caudate")
    models: dict[str, _Model] = Field(
        default={
            "integrate": _Model(modulations={"covariance": ("ba9 -> caudate", "dacc -> caudate")}),
            "segregate": _Model(modulations={"covariance": ("caudate -> ba9", "caudate -> dacc")}),
        }
    )


def read_network(
    file: str | Path | None = None, regions: Mapping[str, str | Path] | None = None
) -> Network:
    """The network in a YAML ``file``. What it leaves out is the paper's.

    ``regions`` gives masks by name, beside the file's or in their place. Every model with a
    modulation gains a rival with none, unless the file has one.
    """
    path = Path(file) if file else None
    told = read_settings(path, _File) if path else _File()
    home, where = (path.parent, f"{path}: ") if path else (Path(), "")
    masks = {column_name(n): home / Path(p).expanduser() for n, p in told.regions.items()}
    if len(masks) < len(told.regions):
        raise InputError(f"{where}two regions' names differ only in case or spacing.")
    masks |= {column_name(name): Path(mask) for name, mask in (regions or {}).items()}
    if not path and masks.keys() != set(PAPER_REGIONS):
        raise InputError(
            f"the paper's models need the regions {', '.join(PAPER_REGIONS)}, but got "
            f"{', '.join(masks) or 'none'}. Give each as --region NAME=MASK, or give a --network."
        )
    if masks.keys() == set(PAPER_REGIONS):
        masks = {name: masks[name] for name in PAPER_REGIONS}
    for what, count, most in (
        ("regions", len(masks), MAX_REGIONS),
        ("models", len(told.models), MAX_MODELS),
    ):
        if not 1 <= count <= most:
            raise InputError(f"{where}there are {count} {what}; there must be 1 to {most}.")
    if taken := masks.keys() & {*INPUTS, "time", "participant", "session", "protocol", "run"}:
        raise InputError(f"{where}a region cannot be named {min(taken)}.")

    models: dict[str, Wiring] = {}
    for name, model in told.models.items():
        wiring = _wiring(model, told, list(masks), f"{where}in the model {name}, ")
        if twin := _twin(wiring, models):
            raise InputError(f"{where}the models {twin} and {name} are the same.")
        models[name] = wiring
    for name, wiring in list(models.items()):
        if not _twin(plain := wiring._replace(b=np.zeros_like(wiring.b)), models):
            models[f"{name}, {UNMODULATED}" if UNMODULATED in models else UNMODULATED] = plain
    used = np.any([w.b.any(axis=(1, 2)) | w.c.any(axis=0) for w in models.values()], axis=0)
    models = {name: Wiring(w.a, w.b[used], w.c[:, used]) for name, w in models.items()}
    return Network(masks, tuple(np.array(INPUTS)[used].tolist()), models, path)


def _twin(wiring: Wiring, models: Mapping[str, Wiring]) -> str | None:
    return next((n for n, other in models.items() if all(map(np.array_equal, wiring, other))), None)


def _wiring(model: _Model, told: _File, regions: list[str], where: str) -> Wiring:
    connections = told.connections if model.connections is None else model.connections
    a = _arrows(connections, regions, regions, where) | np.eye(len(regions), dtype=bool)
    c = _arrows(told.drives if model.drives is None else model.drives, INPUTS, regions, where)
    b = np.zeros((len(INPUTS), *a.shape), bool)
    for name, arrows in model.modulations.items():
        b[_index(name, INPUTS, where)] |= _arrows(arrows, regions, regions, where)
    for to, source in np.argwhere(b.any(axis=0) & ~a):
        raise InputError(f"{where}{regions[source]} -> {regions[to]} is modulated, but not listed.")
    reached = np.linalg.matrix_power(a, len(regions)) @ c.any(axis=1)
    for region in np.flatnonzero(~reached):
        raise InputError(f"{where}no drive reaches {regions[region]}, even through a connection.")
    return Wiring(a, b, c)


def _arrows(
    arrows: Sequence[str], sources: Sequence[str], targets: Sequence[str], where: str
) -> np.ndarray:
    """``[to, from]``, out of text such as ``ba9 -> caudate`` and ``ba9 <-> caudate``."""
    mask = np.zeros((len(targets), len(sources)), bool)
    for text in arrows:
        parts = re.split("(<->|↔|->|→)", text)
        if len(parts) != 3:
            raise InputError(f"{where}{text.strip()} must look like {sources[0]} -> {targets[-1]}.")
        left, arrow, right = parts
        for source, to in [(left, right), (right, left)][: 2 if arrow in ("<->", "↔") else 1]:
            mask[_index(to, targets, where), _index(source, sources, where)] = True
    return mask


def _index(typed: str, names: Sequence[str], where: str) -> int:
    if column_name(typed) not in names:
        raise InputError(f"{where}{typed.strip()} is not one of {', '.join(names)}.")
    return names.index(column_name(typed))
