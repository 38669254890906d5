"""The models by name: a learning rule or none, with or without the repeat term."""

import runpy
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from traceback import extract_tb

import numpy as np

from ...task.errors import InputError
from .delta_rules import MBRL, PREDICTION_ERROR
from .kalman import KALMAN, KALMAN_DRIFT
from .rule import Parameter, Rule

K = Parameter("k", 0, 10, default=1)
TAU = Parameter("tau", 0, 1000, default=10, grid=(0, *np.geomspace(0.01, 1000, 200)))
RHO = Parameter("rho", -20, 20, default=1)
BIAS = Parameter("bias", -20, 20, default=0)
WEIGHTS = (TAU, RHO, BIAS)
RULES = (KALMAN, KALMAN_DRIFT, PREDICTION_ERROR, MBRL)
_RESERVED = {  # the other columns of the fits table
    *("participant", "session", "protocol", "model", "n_choices", "n_parameters", "nll", "bic"),
    *("k", "k_low", "k_high", "tau", "rho", "bias", "on_bound", "chance_nll"),
}


@dataclass(frozen=True)
class Model:
    """A way to value actions (a ``rule``, the ``static`` contingencies, or none) and to choose."""

    name: str
    rule: Rule | None = None
    static: bool = False
    repeat: bool = False

    def parameters(self, actions: int = 2) -> tuple[Parameter, ...]:
        """The free parameters in a task with this many actions."""
        learning = (*self.rule.parameters, K) if self.rule else ()
        used = (bool(self.rule) or self.static, self.repeat, actions == 1)
        return (*learning, *(weight for weight, use in zip(WEIGHTS, used, strict=True) if use))

    def complete(self, given: Mapping[str, float] | None, actions: int = 2) -> dict[str, float]:
        """Check the ``given`` values of parameters, and fill in the rest with their defaults."""
        parameters = {parameter.name: parameter for parameter in self.parameters(actions)}
        for name, value in (given or {}).items():
            if name not in parameters:
                raise InputError(f"{self.name} has no {name}; it has {', '.join(parameters)}.")
            low, high = parameters[name].low, parameters[name].high
            if not low <= value <= high:
                raise InputError(f"{name} is {value:g}; it must be between {low:g} and {high:g}.")
        return {name: float((given or {}).get(name, p.default)) for name, p in parameters.items()}

    def select(self, row: Mapping, actions: int = 2) -> dict[str, float]:
        """This model's parameters, out of a row of fits."""
        return {p.name: float(row[p.name]) for p in self.parameters(actions)}


def _with_repeat(model: Model) -> Model:
    return replace(model, name=f"{model.name}+repeat", repeat=True)


_PLAIN = (*(Model(rule.name, rule) for rule in RULES), Model("static", static=True))
BUILT_IN = {
    model.name: model
    for model in (*_PLAIN, *map(_with_repeat, _PLAIN), Model("repeat", repeat=True))
}
ModelName = str | Path | Rule | Model


def get_model(name: ModelName) -> Model:
    """A model, from a built-in name, a ``Rule``, or the path of a file that defines one.

    A name or path may end in ``+repeat``.
    """
    if isinstance(name, Model):
        return name
    if isinstance(name, Rule):
        return _own_model(name)
    text = str(name).strip()
    if text.lower() in BUILT_IN:
        return BUILT_IN[text.lower()]
    path = Path(text.removesuffix("+repeat"))
    if path.suffix != ".py" or not path.is_file():
        raise InputError(
            f"model is {text}; it must be a .py file, or one of {', '.join(BUILT_IN)}."
        )
    model = _own_model(_read_rule(path))
    return _with_repeat(model) if text.endswith("+repeat") else model


def get_models(names: Iterable[ModelName] | str | None = None) -> list[Model]:
    """The models named, each once. ``None`` or ``all`` stands for every built-in one."""
    listed = names.split(",") if isinstance(names, str) else ["all"] if names is None else names
    models: dict[str, Model] = {}
    for name in dict.fromkeys(listed):
        for model in BUILT_IN.values() if name == "all" else [get_model(name)]:
            if models.setdefault(model.name, model) != model:
                raise InputError(f"two different models are named {model.name}.")
    if not models:
        raise InputError(f"no model was named; choose among {', '.join(BUILT_IN)}.")
    return list(models.values())


def _read_rule(path: Path) -> Rule:
    try:
        defined = runpy.run_path(str(path)).values()
    except Exception as error:  # whatever the researcher's code raises
        rows = [f.lineno for f in extract_tb(error.__traceback__) if f.filename == str(path)]
        where = f"{path}, row {rows[-1]}" if rows else path
        raise InputError(f"{where}: {type(error).__name__}: {error}") from error
    rules = [rule for rule in defined if isinstance(rule, Rule) and rule not in RULES]
    if len(rules) != 1:
        raise InputError(f"{path} defines {len(rules)} rules; it must define one Rule.")
    return rules[0]


def _own_model(rule: Rule) -> Model:
    names = [parameter.name for parameter in rule.parameters]
    if rule.name in BUILT_IN and rule not in RULES:
        raise InputError(f"{rule.name} is a built-in model; give your rule another name.")
    if taken := {name for name in names if name in _RESERVED or names.count(name) > 1}:
        raise InputError(f"{rule.name}: the parameter name {taken.pop()} is taken.")
    return Model(rule.name, rule)
