"""The models by name: a learning rule or none, with or without the repeat term."""

import runpy
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from traceback import extract_tb

from ...task.errors import InputError
from ._threshold.model import ThresholdModel
from .delta_rules import MBRL, PREDICTION_ERROR
from .kalman import KALMAN, KALMAN_DRIFT
from .model import Model
from .rule import Rule

RULES = (KALMAN, KALMAN_DRIFT, PREDICTION_ERROR, MBRL)
_RESERVED = {  # the other columns of the fits table
    *("participant", "session", "protocol", "model", "n_choices", "n_parameters", "nll", "bic"),
    *("k", "k_low", "k_high", "tau", "rho", "bias", "on_bound", "chance_nll"),
}


def _with_repeat(model: ThresholdModel) -> ThresholdModel:
    return replace(model, name=f"{model.name}+repeat", repeat=True)


_PLAIN = (
    *(ThresholdModel(rule.name, rule) for rule in RULES),
    ThresholdModel("static", static=True),
)
BUILT_IN = {
    model.name: model
    for model in (*_PLAIN, *map(_with_repeat, _PLAIN), ThresholdModel("repeat", repeat=True))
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


def _own_model(rule: Rule) -> ThresholdModel:
    names = [parameter.name for parameter in rule.parameters]
    if rule.name in BUILT_IN and rule not in RULES:
        raise InputError(f"{rule.name} is a built-in model; give your rule another name.")
    if taken := {name for name in names if name in _RESERVED or names.count(name) > 1}:
        raise InputError(f"{rule.name}: the parameter name {taken.pop()} is taken.")
    return ThresholdModel(rule.name, rule)
