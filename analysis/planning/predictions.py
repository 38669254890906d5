"""The paper's simulations: where each model's beliefs go, and at which parameter values."""

from collections.abc import Iterable, Mapping
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ...task.contingency import count_contingency, pool
from ...task.errors import InputError
from ...task.log import MICROSECONDS
from ...task.protocol import Protocol, load_protocol
from ..behaviour.measures import CONDITIONS
from ..data.recordings import Block
from ..inference.playing import play_measures, summarise_play
from ..jobs import Workers
from ..models.catalogue import ModelName, get_models
from ..models.model import Model
from ..models.pooled.beliefs import BELIEF_WEIGHTS
from ..models.rule import BACKGROUND
from .population import population
from .simulation import MAX_PARTICIPANTS, check_count, simulate_recording

POINTS = 61  # along a block
MAP_SIDE = 9
TAUS = np.geomspace(0.5, 128, MAP_SIDE)
MULTIPLES = np.geomspace(0.25, 4, MAP_SIDE)  # of the study's weights on beliefs, for a pooled model


def predict_behaviour(
    protocol: str | Path = "exp1",
    models: Iterable[ModelName] | None = None,
    participants: int = 200,
    seed: int = 1,
    pressing: str = "steady",
) -> pd.DataFrame:
    """What each model's people do, in the columns of ``summarise_play``."""
    design = load_protocol(protocol)
    tables: list[pd.DataFrame] = []
    for model in _learners(models, participants):
        people = population(design, model, None, pressing, seed)
        recorded = [people.person(index) for index in range(participants)]
        tables += play_measures(recorded, {"fitted_to": "", "source": model.name})
    return summarise_play(pd.concat(tables, ignore_index=True))


def belief_curves(
    protocol: str | Path = "exp1",
    models: Iterable[ModelName] | None = None,
    participants: int = 200,
    seed: int = 1,
    pressing: str = "steady",
) -> pd.DataFrame:
    """Mean beliefs through a block, for learners with default parameters, not steered by them.

    A row per model, condition and ``time`` (s), with the ``belief`` that drives choices (Q), the
    ``background``'s about that snack, and the ``delta_p`` that the learners experienced. Curves
    last as long as the shortest block.
    """
    design, tables = load_protocol(protocol), []
    times = np.linspace(0, min(block.duration for block in design.blocks), POINTS)
    for model in _learners(models, participants):
        played = _play(design, model, {}, 0, participants, seed, pressing)
        values = model.complete({}, design.settings.actions)
        for name, actions in played.items():
            beliefs = [_beliefs(b, position, model, values, times) for b, position in actions]
            table = {
                "time": times,
                **dict(zip(("belief", "background"), np.mean(beliefs, axis=0), strict=True)),
                "delta_p": _delta_p(actions),
            }
            tables.append(pd.DataFrame({"model": model.name, "condition": name, **table}))
    return pd.concat(tables, ignore_index=True)


def parameter_maps(
    protocol: str | Path = "exp1",
    models: Iterable[ModelName] | None = None,
    participants: int = 40,
    seed: int = 1,
    pressing: str = "steady",
    workers: Workers | None = None,
    jobs: int | None = None,
) -> pd.DataFrame:
    """How well each model tells the actions apart, over its first parameter and tau.

    A row per point, with the last ``belief`` and the ``presses`` per minute, each as contingent
    less degraded. These are the maps of the paper's Supplementary Figure 2. For a pooled
    model, ``tau`` is the multiple of the study's weights on beliefs.
    """
    tasks = [
        (model, {first.name: float(value), "tau": float(tau)})
        for model in _learners(models, participants)
        for first in model.parameters()[:1]
        for value, tau in product(first.values(MAP_SIDE), MULTIPLES if model.pooled else TAUS)
    ]
    work = partial(_map_point, load_protocol(protocol), participants, seed, pressing)
    return pd.DataFrame((workers or Workers(jobs)).map(work, tasks, "mapping"))


def _learners(models: Iterable[ModelName] | None, participants: int) -> list[Model]:
    check_count("participants", participants, MAX_PARTICIPANTS)
    learners = [m for m in get_models(models, None if models else True) if m.rule]
    if not learners:
        raise InputError("none of these models learns, so there are no beliefs to follow.")
    return learners


def _play(
    protocol: Protocol,
    model: Model,
    values: Mapping[str, float],
    tau: float,
    count: int,
    seed: int,
    pressing: str,
) -> dict[str, list[tuple[Block, int]]]:
    """Each condition's blocks, with the position of the action that is in that condition."""
    played: dict[str, list[tuple[Block, int]]] = {name: [] for name in CONDITIONS}
    people = model.people(protocol.settings.actions) or (
        model.complete({}, protocol.settings.actions),
    )
    for index in range(count):
        own = {**people[index % len(people)], **values}
        own |= {name: tau * own[name] for name in BELIEF_WEIGHTS} if model.pooled else {"tau": tau}
        for block in simulate_recording(protocol, index, model, own, seed, pressing).blocks:
            for position, action in enumerate(block.conditions.earns):
                played.get(block.conditions.condition(action), []).append((block, position))
    if not all(played.values()):
        raise InputError(f"{protocol.name} has no contingent and degraded action to compare.")
    return played


def _beliefs(
    block: Block, position: int, model: Model, values: Mapping[str, float], times: np.ndarray
) -> np.ndarray:
    """An action's Q at these seconds into the block, and the background's belief in its snack.

    With two actions, Q is its larger belief.
    """
    (trace,) = model.trace([block], values)
    rows = np.searchsorted(trace.time, times * MICROSECONDS, "right")
    own = trace.beliefs[rows, position, : len(block.conditions.earns)].max(axis=1)
    return np.array([own, trace.beliefs[rows, BACKGROUND, position]])


def _delta_p(actions: list[tuple[Block, int]]) -> float:
    counts = []
    for b, position in actions:
        events = b.press_times, b.press_actions, b.outcome_snacks, b.outcome_free
        counts.append(list(count_contingency(b.conditions, *events).values())[position])
    return pool(*counts).delta_p


def _map_point(
    protocol: Protocol, count: int, seed: int, pressing: str, task: tuple[Model, dict[str, float]]
) -> dict[str, Any]:
    model, given = task
    (name, value), (_, tau) = given.items()
    values, means = model.complete({name: value}, protocol.settings.actions), []
    for actions in _play(protocol, model, {name: value}, tau, count, seed, pressing).values():
        last = [_beliefs(b, i, model, values, np.array([np.inf]))[0, 0] for b, i in actions]
        rates = [60 * np.sum(b.press_actions == i) / b.conditions.duration for b, i in actions]
        means.append(np.mean([last, rates], axis=1))
    belief, presses = means[0] - means[1]
    return {
        "model": model.name,
        "parameter": name,
        "value": value,
        "scaling": "Times the weights" if model.pooled else "tau",
        "tau": tau,
        "belief": belief,
        "presses": presses,
    }
