"""Write the logs of a simulated study."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from ...task.log import Header, write_log
from ...task.protocol import load_protocol
from ..jobs import Workers
from ..models.catalogue import ModelName
from ..models.parameter import Values
from ..models.pressing import Pressing
from ..outputs import staged
from .population import Fits, population
from .simulation import MAX_PARTICIPANTS, check_count, log_events

TABLE = "participants.tsv"


def simulate(
    protocol: str | Path,
    model: ModelName | None,
    participants: int,
    seed: int,
    out: str | Path,
    parameters: Values | None = None,
    pressing: str | Pressing = "steady",
    *,
    fits: Fits = None,
    difference: float | None = None,
    correlation: float | None = None,
) -> pd.DataFrame:
    """Write the logs of model participants, who fill the counterbalancing cells in turn.

    Parameters
    ----------
    parameters
        Values for everyone. The others come from the people in ``fits``, in turn. With no fits, a
        pooled model's people are drawn from the original study's, and any other has its defaults.
    pressing
        ``steady`` or ``bursts``, for a model that does not say when people press.
    difference, correlation
        As in ``power``. Either adds ``participants.tsv``, with a group, an age and a score.

    Returns
    -------
    Each participant's log and parameters.
    """
    check_count("participants", participants, MAX_PARTICIPANTS)
    people = population(load_protocol(protocol), model, fits, pressing, seed)
    people = replace(
        people,
        fitted=people.fitted or ({},),
        in_turn=fits is not None,
        given=dict(parameters or {}),
        difference=difference or 0,
        correlation=correlation or 0,
    )
    with staged(out, replace=False) as folder:

        def write(index: int) -> Header:
            recording = people.person(index)
            events = list(log_events(people.protocol, index, recording))
            write_log(folder, recording.headers[0], events)
            return recording.headers[0]

        headers = Workers(1).map(write, range(participants), "simulating")
        if (difference, correlation) != (None, None):
            facts = (
                {"participant": f"sub-{h.participant}", **people.facts(i)}
                for i, h in enumerate(headers)
            )
            pd.DataFrame(facts).to_csv(folder / TABLE, sep="\t", index=False)
    return pd.DataFrame(
        {
            "participant": h.participant,
            "log": h.path(Path(out)),
            "model": people.model.name,
            **h.about["parameters"],
        }
        for h in headers
    )
