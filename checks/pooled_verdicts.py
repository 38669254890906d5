"""How often is learning found in simulated studies of 30 people, with it and without?

    python checks/pooled_verdicts.py [STUDIES]

Several kinds of people who do not learn have habits that the fitted model lacks.
"""

import os

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", TQDM_DISABLE="1")

import sys
from dataclasses import replace

import numpy as np
from joblib import Parallel, delayed

from vending.analysis import Parameter, Rule, fit_pooled
from vending.analysis.models.catalogue import get_model
from vending.analysis.models.pooled.habit import WHEN
from vending.analysis.planning.simulation import play, simulate_recording
from vending.task.protocol import load_protocol

PEOPLE = 30


def start(parameters, causes, outcomes):
    """No beliefs, a slow trace of the side pressed, and one of any snack."""
    return np.zeros((causes, outcomes)), 0.0, 0.0


def update(state, parameters, step):
    """Both traces fade over ``seconds``."""
    (beliefs, side, snacks), fading = state, step.seconds / parameters[0]
    side = side + fading * (step.causes[0] - step.causes[1] - side)
    return beliefs, side, snacks * (1 - fading) + step.outcomes.sum()


def terms(state, parameters):
    """The traces, as terms of the choice."""
    return {"groove": state[1], "arousal": np.log(1 + state[2])}


SLOW = get_model(
    Rule("slow", (Parameter("seconds", 1, 100, 30),), start, update, terms=terms), True
)


def person(kind: str, protocol, index: int, seed: int):
    """One simulated person of a kind."""
    rng, actions = np.random.default_rng([seed, index, 2]), protocol.settings.actions
    name = {"moods": "habit", "groove": "habit", "arousal": "habit"}.get(kind, kind)
    model = get_model(name)
    if not model.pooled:
        values = model.complete({"rho": rng.normal(2.6, 0.5) / (1 if actions == 2 else 3)}, actions)
        return simulate_recording(protocol, index, model, values, seed, "bursts")
    values = model.people(actions)[rng.integers(PEOPLE)]
    if kind in ("groove", "arousal"):
        size = rng.normal(1.5, 0.5) if kind == "groove" else rng.normal(0.2, 0.1)
        more = {"own": 0, "background": 0, kind: size / (1 if actions == 2 else 2)}
        model, values = SLOW, SLOW.complete(values | more, actions)
    recording = simulate_recording(protocol, index, model, values, seed)
    if kind != "moods":
        return recording
    blocks = []
    for block in recording.blocks:  # each block has a liking for a side, and a pace, of its own
        side, pace = rng.normal(0, (0.5, 0.25))
        mood = {name: values[name] + pace for name in WHEN if name.startswith("wait")}
        mood |= {"side": values.get("side", 0) + side}
        (played,) = play([block.conditions], model, values | mood, int(rng.integers(2**31)))
        blocks.append(replace(played, number=block.number))
    return replace(recording, blocks=tuple(blocks))


def finds_learning(kind: str, protocol: str, seed: int) -> bool:
    """The default verdict on one study."""
    design = load_protocol(protocol)
    people = [person(kind, design, index, seed) for index in range(PEOPLE)]
    return bool(fit_pooled(people, jobs=1).evidence["learns"].any())


if __name__ == "__main__":
    studies = int(sys.argv[1]) if sys.argv[1:] else 100
    kinds = ["habit", "repeat", "groove", "moods", "arousal", "habit+kalman", "kalman+repeat"]
    for protocol in ("exp1", "exp2"):
        for kind in sys.argv[2:] or kinds:
            found = Parallel(-1)(delayed(finds_learning)(kind, protocol, s) for s in range(studies))
            print(f"{protocol} {kind:14} learning found in {sum(found)} of {studies}", flush=True)
