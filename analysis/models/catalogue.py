"""The models by name: the pooled ones, the paper's, and a researcher's own."""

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
from .pooled.model import HABIT, PooledModel
from .rule import Rule
from .tally import TALLY

RULES = (KALMAN, KALMAN_DRIFT, PREDICTION_ERROR, MBRL)
_RESERVED = {  # the other columns of the fits table
    *("participant", "session", "protocol", "model", "n_choices", "n_parameters", "nll", "bic"),
    *("k", "k_low", "k_high", "tau", "rho", "bias", "on_bound", "chance_nll"),
}


def _papers(rule: Rule | None, name: str) -> list[ThresholdModel]:
    plain = ThresholdModel(name, rule, static=not rule)
    return [plain, replace(plain, name=f"{name}+repeat", repeat=True)]


def _with_habit(rule: Rule) -> PooledModel:
    return PooledModel(f"{HABIT}+{rule.name}", rule)


_PLAIN, _REPEATING = zip(*(_papers(r, r.name) for r in RULES), _papers(None, "static"), strict=True)
PAPERS = (*_PLAIN, *_REPEATING, ThresholdModel("repeat", repeat=True))
POOLED = (PooledModel(HABIT), *map(_with_habit, (KALMAN, PREDICTION_ERROR, MBRL, TALLY)))
BUILT_IN: dict[str, Model] = {m.name: m for m in (*POOLED, _with_habit(KALMAN_DRIFT), *PAPERS)}
ModelName = str | Path | Rule | Model


def get_model(name: ModelName, pooled: bool = False) -> Model:
    """A model, from a built-in name, a ``Rule``, or the path of a file that defines one.

    A path may start with ``habit+``, or end in ``+repeat``. A ``Rule`` gets habit if ``pooled``.
    """
    if isinstance(name, Model):
        return name
    if isinstance(name, Rule):
        return _own_model(name, pooled, False)
    text = str(name).strip()
    if text.lower() in BUILT_IN:
        return BUILT_IN[text.lower()]
    habit = text.lower().startswith(f"{HABIT}+")
    path = Path(text[len(HABIT) + 1 :] if habit else text.removesuffix("+repeat"))
    if path.suffix != ".py" or not path.is_file():
        raise InputError(
            f"model is {text}; it must be a .py file, or one of {', '.join(BUILT_IN)}."
        )
    return _own_model(_read_rule(path), habit or pooled, text.endswith("+repeat"))


def get_models(
    names: Iterable[ModelName] | str | None = None, pooled: bool | None = None
) -> list[Model]:
    """The models named, each once. ``None`` or ``all`` stands for the built-in ones.

    Those are the ``pooled`` ones, or the paper's, or by default both.
    """
    listed = names.split(",") if isinstance(names, str) else ["all"] if names is None else names
    every = [model for model in (*POOLED, *PAPERS) if pooled in (None, model.pooled)]
    models: dict[str, Model] = {}
    for name in dict.fromkeys(listed):
        for model in every if name == "all" else [get_model(name, bool(pooled))]:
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
    rules = [rule for rule in defined if isinstance(rule, Rule) and rule not in (*RULES, TALLY)]
    if len(rules) != 1:
        raise InputError(f"{path} defines {len(rules)} rules; it must define one Rule.")
    return rules[0]


def _own_model(rule: Rule, pooled: bool, repeat: bool) -> Model:
    names = [*(parameter.name for parameter in rule.parameters), *rule.term_names]
    if {rule.name, f"{HABIT}+{rule.name}"} & set(BUILT_IN) and rule not in (*RULES, TALLY):
        raise InputError(f"{rule.name} is a built-in model; give your rule another name.")
    if (rule.terms or rule.lapse) and (repeat or not pooled):
        raise InputError(f"{rule.name} has terms of its own in the choice; put {HABIT}+ before it.")
    model = _with_habit(rule) if pooled and not repeat else _papers(rule, rule.name)[repeat]
    used = [*(p.name for p in model.parameters()), *(() if model.pooled else _RESERVED)]
    if taken := [name for name in names if used.count(name) > 1]:
        raise InputError(f"{rule.name}: the name {taken[0]} is taken.")
    return model
