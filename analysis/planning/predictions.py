"""The paper's simulations: where each model's beliefs go, and at which parameter values."""

from collections.abc import Iterable, Mapping
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ...task.contingency import pool
from ...task.errors import InputError
from ...task.log import MICROSECONDS
from ...task.protocol import Protocol, load_protocol
from ..behaviour.labels import DECLARE, Spell, contrast_of, spells
from ..behaviour.measures import block_counts
from ..data.recordings import Block
from ..inference.playing import play_measures, summarise_play
from ..jobs import Workers
from ..models.catalogue import ModelName, get_models
from ..models.model import Model
from ..models.pooled.beliefs import BELIEF_WEIGHTS
from ..models.rule import BACKGROUND
from .population import population, suited
from .simulation import MAX_PARTICIPANTS, check_count, simulate_recording

POINTS = 61  # along a block
MAP_SIDE = 9
TAUS = np.geomspace(0.5, 128, MAP_SIDE)
MULTIPLES = np.geomspace(0.25, 4, 5)  # of the study's weights on beliefs, for a pooled model


class _Played(NamedTuple):
    """A spell of one action, with its block's steps and the beliefs at them."""

    block: Block
    spell: Spell
    time: np.ndarray
    beliefs: np.ndarray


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
    for model in _learners(design, models, participants):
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
    last as long as the shortest block on either side of the contrast.
    """
    design, tables = load_protocol(protocol), []
    for model in _learners(design, models, participants):
        played = _play(design, model, {}, 0, participants, seed, pressing)
        shortest = min(own.block.conditions.duration for side in played.values() for own in side)
        times = np.linspace(0, shortest, POINTS)
        for name, side in played.items():
            beliefs = np.mean([_beliefs(own, times) for own in side], axis=0)
            table = {"time": times, "belief": beliefs[0], "background": beliefs[1]}
            key = {"model": model.name, "condition": name}
            tables.append(pd.DataFrame(key | table | {"delta_p": _delta_p(side)}))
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

    A row per point, with the last ``belief`` and the ``presses`` per minute, each as the
    protocol's contrast. These are the maps of the paper's Supplementary Figure 2. For a pooled
    model, ``tau`` is the multiple of the study's weights on beliefs.
    """
    design = load_protocol(protocol)
    tasks = [
        (model, {first.name: float(value), "tau": float(tau)})
        for model in _learners(design, models, participants)
        for first in model.parameters()[:1]
        for taus in [MULTIPLES if model.pooled else TAUS]
        for value, tau in product(first.values(len(taus)), taus)
    ]
    work = partial(_map_point, design, participants, seed, pressing)
    return pd.DataFrame((workers or Workers(jobs)).map(work, tasks, "mapping"))


def _learners(
    protocol: Protocol, models: Iterable[ModelName] | None, participants: int
) -> list[Model]:
    check_count("participants", participants, MAX_PARTICIPANTS)
    learners = [m for m in get_models(models, None if models else True) if m.rule]
    if not learners:
        raise InputError("none of these models learns, so there are no beliefs to follow.")
    return suited(learners, protocol)


def _play(
    protocol: Protocol,
    model: Model,
    values: Mapping[str, float],
    tau: float,
    count: int,
    seed: int,
    pressing: str,
) -> dict[str, list[_Played]]:
    """The spells on each side of the contrast, traced with the defaults but for ``values``."""
    actions, played = protocol.settings.actions, dict[str, list[_Played]]()
    people, traced = (
        model.people(actions) or (model.complete({}, actions),),
        model.complete(values, actions),
    )
    for index in range(count):
        own = {**people[index % len(people)], **values}
        steering = {name: tau * own[name] for name in BELIEF_WEIGHTS if name in own}
        own |= steering if model.pooled else {"tau": tau}
        person = simulate_recording(protocol, index, model, own, seed, pressing)
        contrast = contrast_of([person])
        played = played or {name: [] for name in contrast.names}
        for block, trace in zip(person.blocks, model.trace(person.blocks, traced), strict=True):
            thin = trace.time, trace.beliefs[:, : BACKGROUND + 1]
            for spell in spells(block, contrast):
                played.get(spell.condition, []).append(_Played(block, spell, *thin))
    if not all(played.values()):
        raise InputError(
            f"{protocol.name} has no {' and '.join(played)} action to compare. {DECLARE}"
        )
    return played


def _beliefs(own: _Played, times: np.ndarray) -> np.ndarray:
    """An action's Q at these seconds into the block, and the background's belief in its snack.

    With two actions, Q is its larger belief.
    """
    c, position = own.block.conditions, own.spell.position
    beliefs = own.beliefs[np.searchsorted(own.time, times * MICROSECONDS, "right")]
    value = beliefs[:, position, : len(set(c.earns.values()))].max(axis=1)
    return np.array([value, beliefs[:, BACKGROUND, c.rules.earns[position]]])


def _delta_p(side: list[_Played]) -> float:
    seen = [own for own in side if not own.block.conditions.hidden]
    return pool(*(block_counts(own.block)[own.spell.position] for own in seen)).delta_p


def _map_point(
    protocol: Protocol, count: int, seed: int, pressing: str, task: tuple[Model, dict[str, float]]
) -> dict[str, Any]:
    model, given = task
    (name, value), (_, tau), means = *given.items(), []
    for side in _play(protocol, model, {name: value}, tau, count, seed, pressing).values():
        last = [_beliefs(own, np.array([np.inf]))[0, 0] for own in side]
        means.append(np.mean([last, [60 * s.presses / s.seconds for _, s, *_ in side]], axis=1))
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
