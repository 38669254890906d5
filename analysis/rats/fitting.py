"""Fit the SARSA models to each animal or group, and compare them."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import product

import numpy as np
import pandas as pd
from scipy.special import xlogy

from ...task.errors import InputError
from ..inference.comparison import compare
from ..jobs import Workers
from ..models.model import Fit
from .days import PRESSED, REWARDED, VISITED, Rat
from .frequencies import group_mean
from .models import DEFAULT_MODELS, PAPER, Model, Parameters, Timing, find_model
from .objectives import Frequencies, Likelihood, Space, training_tally
from .replay import Replay
from .search import search
from .steps import acts

METHODS = {"likelihood": Likelihood, "frequency": Frequencies}
CONSTANT = "constant"
COLUMNS = [
    *("participant", "group", "model", "method", "choices", "n_choices", "n_parameters"),
    *("nll", "bic", "chance_nll", "constant_nll", "frequency_error", *Parameters._fields),
    *("on_bound", "status"),
]


def fit_rats(
    rats: Sequence[Rat],
    models: Sequence[str] = DEFAULT_MODELS,
    *,
    method: str = "likelihood",
    per: str = "animal",
    timing: Timing = PAPER,
    jobs: int | None = None,
) -> pd.DataFrame:
    """Fit each model. The result is the same on every run.

    Parameters
    ----------
    rats
        From ``read_rats``.
    method
        ``likelihood``, over all days; or ``frequency``, the paper's matching of action frequencies
        on the last training day.
    per
        ``animal``, or ``group`` for one set of parameters that its animals share.

    Returns
    -------
    A row per animal or group, and model. ``nll`` covers the ``choices`` named, on all days.
    ``frequency_error`` is the root mean square of what frequency matching makes small.
    """
    if method not in METHODS or per not in ("animal", "group"):
        raise InputError(
            f"method is {method} and per is {per}; they must be likelihood or frequency, and "
            "animal or group."
        )
    units: dict[str, list[Rat]] = {}
    for rat in rats:
        units.setdefault(rat.name if per == "animal" else rat.group, []).append(rat)
    tasks = list(product(units.values(), map(find_model, dict.fromkeys(models))))
    rows = Workers(jobs).map(partial(_fit, method, timing), tasks, f"{method}, per {per}")
    table = pd.DataFrame(rows, columns=COLUMNS)
    return table if per == "animal" else table.drop(columns="participant")


def score_rats(
    rats: Sequence[Rat],
    model: str,
    parameters: Mapping[str, float] | None = None,
    *,
    timing: Timing = PAPER,
) -> pd.DataFrame:
    """``fit_rats``' table at the paper's parameters, with any ``parameters`` in their place.

    Where the values diverge, ``nll`` is infinite and ``status`` names the session.
    """
    found = find_model(model)
    p = found.parameters(parameters or {})
    rows = [_describe([Replay.of(rat, found, timing)], found, p, "given") for rat in rats]
    return pd.DataFrame(rows, columns=COLUMNS)


def compare_rat_models(fits: pd.DataFrame) -> pd.DataFrame:
    """Compare per-animal fits, separately for each kind of ``choices``.

    The reference is ``constant``, which gives each action a fixed probability and learns nothing.
    """
    tables = {}
    for choices, rows in fits[fits["n_choices"] > 0].groupby("choices", sort=False):
        base = rows.drop_duplicates("participant").assign(model=CONSTANT, n_parameters=2)
        base["nll"] = base["constant_nll"]
        base["bic"] = 2 * base["nll"] + 2 * np.log(base["n_choices"])
        tables[choices] = compare(pd.concat([rows, base]), CONSTANT)
    if not tables:
        raise InputError("no animal made a choice, so there is nothing to compare.")
    return pd.concat(tables, names=["choices"]).reset_index("choices").reset_index(drop=True)


def unfit_for_sarsa(rat: Rat) -> str:
    """Why a fit to this animal says nothing about learning from reward, if that is so."""
    if not any(len(day.of(PRESSED)) for day in rat.days):
        return "the lever is never pressed"
    for day in rat.days:
        visits, rewards = day.of(VISITED), day.of(REWARDED)
        if len(visits) and len(rewards) and visits[-1] > rewards[0]:
            return ""
    return "no reward is eaten"


def _fit(method: str, timing: Timing, task: tuple[list[Rat], Model]) -> dict[str, object]:
    rats, model = task
    replays = [Replay.of(rat, model, timing) for rat in rats]
    objective = METHODS[method].of(replays, Space(model.free))
    return _describe(replays, model, objective.space.parameters(search(objective)), method)


def _describe(replays: list[Replay], model: Model, p: Parameters, method: str) -> dict[str, object]:
    first, space = replays[0], Space(model.free)
    nll, diverged, tables = 0.0, "", []
    for replay in replays:
        prediction, day = replay.predict(p), replay.rat.last_training_day
        nll, diverged = nll + prediction.nll, diverged or prediction.diverged
        own = training_tally(replay)
        tables.append(
            (own.frequencies(prediction.probabilities[:, replay.course.day(day)]), own.observed)
        )
    errors = np.subtract(*map(group_mean, zip(*tables, strict=True)))
    choices, count = sum(r.choices for r in replays), 0 if method == "given" else len(model.free)
    unfit = "" if any(not unfit_for_sarsa(r.rat) for r in replays) else unfit_for_sarsa(first.rat)
    status = f"values diverge in session {diverged}" if diverged else unfit or "ok"
    chance, constant = np.sum([_baselines(replay) for replay in replays], axis=0)
    values = {name: getattr(p, name) for name in model.free}
    return {
        "participant": first.rat.name,
        "group": first.rat.group,
        "model": model.name,
        "method": method,
        "choices": model.choices(first.timing),
        **Fit(nll, choices, values, space.on_bound(p) if count else ()).row(count),
        "chance_nll": chance,
        "constant_nll": constant,
        "frequency_error": np.inf if diverged else np.sqrt(np.mean(errors**2)),
        "status": status if choices else "no choices",
    }


def _baselines(replay: Replay) -> tuple[float, float]:
    """The nll of guessing, and that of a fixed probability for each action."""
    steps, lever_from = replay.course.steps, replay.course.lever_from
    presses, visits = acts(steps.action).sum(axis=1)
    offered, choices = int(np.count_nonzero(steps.weight[lever_from:])), replay.choices
    chance = offered * np.log(3) + (choices - offered) * np.log(2)
    return chance, _binomial(presses, offered) + _binomial(visits, choices - presses)


def _binomial(hits: float, tries: float) -> float:
    return float(xlogy(tries, tries) - xlogy(hits, hits) - xlogy(tries - hits, tries - hits))
