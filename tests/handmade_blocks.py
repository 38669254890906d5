"""Small recordings written out by hand, with times in seconds."""

import numpy as np

from vending.analysis.data.recordings import Block, Recording
from vending.task.conditions import Conditions

TWO = {"left": "sweets", "right": "crackers"}
ONE = {"left": "sweets"}


def block(number=1, presses=(), outcomes=(), ratings=(), earns=TWO, **conditions):
    """``presses`` are (time, action), and ``outcomes`` are (time, snack, free)."""
    defaults = {"duration": 10, "bin": 1, "p_earn": 0.2, "p_free": 0.2, "free_snack": "sweets"}
    presses = np.array(presses, float).reshape(-1, 2)
    outcomes = np.array(outcomes, float).reshape(-1, 3)
    return Block(
        number,
        Conditions(earns=earns, **defaults | conditions),
        np.rint(presses[:, 0] * 1e6).astype(np.int64),
        presses[:, 1].astype(np.int64),
        np.rint(outcomes[:, 0] * 1e6).astype(np.int64),
        outcomes[:, 1].astype(np.int64),
        outcomes[:, 2].astype(bool),
        ratings=dict(zip(earns.items(), ratings, strict=False)),
    )


def recording(*blocks, participant="007", session="", protocol="mine"):
    return Recording(participant, session, protocol, blocks)
