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
from ..models.parameter import Values
from ..planning.simulation import play
from .evidence import Pooled

REAL = "participants"
RUNS = 150  # a small cohort plays several times, to reach about this many
MEASURES = ("share", "presses", "rating", "presses_per_block", "switches")
COLUMNS = [
    "protocol",
    "session",
    "design",
    "contrast",
    "fitted_to",
    "source",
    "participant",
    "repeat",
]
Task = tuple[Sequence[Recording], Model, Mapping[Any, Any], str]


def play_fitted(logs: Data, pooled: Pooled, seed: int = 1, jobs: int | None = None) -> pd.DataFrame:
    """Each person's measures, real and as each model plays their blocks with their estimates.

    A cohort that stores no outcomes cannot be fitted, so it is predicted from its people's
    estimates in another protocol, named in ``fitted_to``. ``share``, ``presses`` and ``rating`` are
    the ``contrast``, and ``switches`` is the percentage of presses that change key. A design whose
    probabilities are unknown cannot be played.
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
            plan = [c for person in people for c in person.plan]
            if people and all(c.known for c in plan) and not fit.model.misfit(plan):
                model = fit.model.adapted(plan)
                estimates: dict[Any, Any] = wide.to_dict("index")
                values = {who: model.adopt(own) for who, own in estimates.items()}
                tasks.append((people, model, values, fit.cohort.protocol))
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
            _copy(r, repeat, model, values[r.participant], seeds.pop())
            for repeat in range(1, repeats + 1)
            for r in people
        ]
        return list(play_measures(copies, key))

    tables += [table for own in Workers(jobs).map(played, tasks, "playing") for table in own]
    return pd.concat(tables or [pd.DataFrame()], ignore_index=True).reindex(
        columns=[*COLUMNS, *MEASURES]
    )


def _copy(real: Recording, repeat: int, model: Model, values: Values, seed: int) -> Recording:
    """A model in someone's place, which rates only the blocks that they were asked about."""
    blocks = play(real.plan, model, values, seed, scale=real.rating_scale)
    rated = (
        b if own.ratings else replace(b, ratings={})
        for b, own in zip(blocks, real.blocks, strict=True)
    )
    return replace(real, participant=f"{real.participant} {repeat}", blocks=tuple(rated))


def summarise_play(played: pd.DataFrame) -> pd.DataFrame:
    """The means over people, a row per cohort and source.

    ``contingent_share`` is the first side's percentage of the presses, and ``dz`` the effect size
    of its lead. ``switches`` counts all presses alike.
    """
    played = played.assign(changes=played["switches"] * played["presses_per_block"])
    groups = played.groupby(COLUMNS[:6], sort=False)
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
        yield with_key({**sample.key, "contrast": sample.difference, **key}, table)
