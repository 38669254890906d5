"""The fitted people play the task, beside the real ones."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..behaviour.hypotheses import scores
from ..behaviour.measures import has_outcomes, samples
from ..data.keys import with_key
from ..data.recordings import Data, Recording, cohorts
from ..jobs import Workers
from ..models.model import Model
from ..planning.simulation import play
from .evidence import Pooled

REAL = "participants"
RUNS = 150  # a small cohort plays several times, to reach about this many
MEASURES = ("share", "presses", "rating", "presses_per_block", "switches")
COLUMNS = ["protocol", "session", "design", "fitted_to", "source", "participant", "repeat"]
Task = tuple[Sequence[Recording], Model, Mapping[Any, Any], str]


def play_fitted(logs: Data, pooled: Pooled, seed: int = 1, jobs: int | None = None) -> pd.DataFrame:
    """Each person's measures, real and as each model plays their blocks with their estimates.

    A cohort that stores no outcomes cannot be fitted, so it is predicted from its people's
    estimates in another protocol, named in ``fitted_to``. ``share``, ``presses`` and ``rating`` are
    contingent less degraded, and ``switches`` is the percentage of presses that change key.
    """
    tasks: list[Task] = []
    tables: list[pd.DataFrame] = []
    for cohort in cohorts(logs):
        unseen = not any(map(has_outcomes, cohort.recordings))
        sources = [
            f
            for f in pooled.fits
            if f.cohort.session == cohort.session
            and (f.cohort.protocol == cohort.protocol or unseen)
        ]
        for index, fit in enumerate(f for f in sources if f.cohort is sources[0].cohort):
            wide = fit.estimates.pivot(index="participant", columns="parameter", values="estimate")
            people = [r for r in cohort.recordings if r.blocks and r.participant in wide.index]
            plan = [block.conditions for person in people for block in person.blocks]
            if people and not fit.model.misfit(plan):
                tasks.append((people, fit.model, wide.to_dict("index"), fit.cohort.protocol))
                if not index:
                    tables += play_measures(
                        people, {"fitted_to": fit.cohort.protocol, "source": REAL}
                    )

    def played(task: Task) -> list[pd.DataFrame]:
        people, model, values, fitted_to = task
        repeats, key = (
            min(-(-RUNS // len(people)), 10),
            {"fitted_to": fitted_to, "source": model.name},
        )
        seeds = np.random.SeedSequence(seed).generate_state(repeats * len(people)).tolist()
        copies = [
            replace(
                r,
                participant=f"{r.participant} {repeat}",
                blocks=play(
                    [b.conditions for b in r.blocks],
                    model,
                    values[r.participant],
                    seeds.pop(),
                    scale=r.rating_scale,
                ),
            )
            for repeat in range(1, repeats + 1)
            for r in people
        ]
        return list(play_measures(copies, key))

    tables += [table for own in Workers(jobs).map(played, tasks, "playing") for table in own]
    return pd.concat(tables or [pd.DataFrame()], ignore_index=True).reindex(
        columns=[*COLUMNS, *MEASURES]
    )


def summarise_play(played: pd.DataFrame) -> pd.DataFrame:
    """The means over people, a row per cohort and source.

    ``contingent_share`` is that action's percentage of the presses, and ``dz`` the effect size of
    its lead. ``switches`` counts all presses alike.
    """
    played = played.assign(changes=played["switches"] * played["presses_per_block"])
    groups = played.groupby(COLUMNS[:5], sort=False)
    means = groups[[*MEASURES, "changes"]].mean()
    columns = {
        "contingent_share": 50 + means["share"] / 2,
        "presses": means["presses"],
        "dz": (means["share"] / groups["share"].std()).fillna(
            means["presses"] / groups["presses"].std()
        ),
        "rating": means["rating"],
        "presses_per_block": means["presses_per_block"],
        "switches": means["changes"] / means["presses_per_block"],
    }
    return (
        pd.DataFrame(columns)
        .sort_index(level=[0, 1, 2], sort_remaining=False, kind="stable")
        .reset_index()
    )


def play_measures(people: Sequence[Recording], key: Mapping[str, str]) -> Iterator[pd.DataFrame]:
    """Rows of ``play_fitted``'s table. An ID may end in a space and the number of its repeat."""
    for sample in samples(people):
        table = scores(sample).reindex(columns=list(MEASURES))
        sides = [[block.press_actions for block in r.blocks] for r in sample.recordings]
        presses = np.array([sum(map(len, own)) for own in sides])
        switches = np.array([sum(np.count_nonzero(np.diff(each)) for each in own) for own in sides])
        table["presses_per_block"] = presses / [len(r.blocks) for r in sample.recordings]
        table["switches"] = (
            100 * switches / np.maximum(presses, 1) if sample.actions == 2 else np.nan
        )
        names = [name.partition(" ") for name in table.index]
        table = table.reset_index(drop=True).assign(
            participant=[n[0] for n in names], repeat=[int(n[2] or 0) for n in names]
        )
        yield with_key({**sample.key, **key}, table)
