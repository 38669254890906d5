"""Everything that the report computes, as tables. Nothing here draws or writes."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from ...task.errors import InputError
from ..behaviour.answers import answers
from ..behaviour.flags import quality_flags
from ..behaviour.hypotheses import behaviour_tests, effect_tests, join_tests, signal_tests
from ..behaviour.measures import BehaviourSample, samples, unsignalled_twins
from ..data.participants import included, read_participants
from ..data.recordings import Recording, cohorts, recordings
from ..differences.comparing import Differences, compare_people
from ..differences.predictors import column_names, read_predictors
from ..inference.cohort import FittedCohort, compare_cohort
from ..inference.evidence import Pooled, fit_pooled
from ..inference.fitting import applicable, fit_recordings, fittable, left_out, warn_left_out
from ..inference.playing import play_fitted
from ..models.catalogue import ModelName, get_models
from ..models.model import Model


@dataclass(frozen=True, eq=False)
class Results:
    """A study's results. ``recordings`` are those of the participants who are not excluded.

    ``pooled`` and ``played`` come from the pooled models, if any was fitted. ``models``, ``fits``
    and ``cohorts`` belong to the paper's method. ``answers`` holds the ratings that no model
    explains, such as hunger and confidence.
    """

    participants: pd.DataFrame
    recordings: tuple[Recording, ...]
    flags: pd.DataFrame
    samples: tuple[BehaviourSample, ...]
    pooled: Pooled | None
    played: pd.DataFrame
    differences: Differences
    models: tuple[Model, ...]
    fits: pd.DataFrame
    cohorts: tuple[FittedCohort, ...]
    tests: pd.DataFrame
    notes: tuple[str, ...]
    left_out: pd.DataFrame
    answers: pd.DataFrame

    @property
    def groups(self) -> pd.Series:
        """Each participant's group, or an empty string."""
        return self.participants.set_index("participant")["group"]

    @property
    def effects(self) -> pd.DataFrame:
        """The ``effects.csv`` table."""
        return self.differences.effects


def analyse(
    logs: pd.DataFrame,
    participants: str | Path | None = None,
    models: Iterable[ModelName] | None = None,
    jobs: int | None = None,
    *,
    adjust: Sequence[str] | str = (),
    relate: Sequence[str] | str = (),
    seed: int = 1,
) -> Results:
    """Run the report's whole analysis.

    Parameters
    ----------
    logs
        The table from ``read_logs``.
    participants
        A participants table, with exclusions, groups and any other columns.
    models, jobs
        Models of either family, by default all; and how many cores to use.
    adjust, relate
        The table's columns to adjust every effect for, and those to relate to each measure.
    seed
        Fixes the draws when the fitted people play.
    """
    chosen, everyone = get_models(models), recordings(logs)
    if not everyone:
        raise InputError("the logs hold no human participant; rats have the command rats.")
    adjust, relate = column_names(adjust), column_names(relate)
    names, headers = (r.participant for r in everyone), (h for r in everyone for h in r.headers)
    table = read_participants(participants, names, [*adjust, *relate], headers)
    groups = included(table, table).set_index("participant")["group"]
    kept = [recording for recording in everyone if recording.participant in groups.index]
    if not kept:
        raise InputError(f"{participants} excludes every participant.")
    predictors = read_predictors(participants, groups, adjust, relate)
    warn_left_out(kept, chosen)

    found, usable = samples(kept), fittable(kept)
    together, papers = ([m for m in chosen if m.pooled == kind] for kind in (True, False))
    pooled = fit_pooled(usable, together, jobs) if together and usable else None
    fits = fit_recordings(usable, papers, jobs) if papers else fit_recordings([])
    differences = compare_people(found, pooled, predictors)
    tests = [*map(behaviour_tests, found), effect_tests(differences.effects)]
    tests += [signal_tests(s, plain) for s in found for plain in unsignalled_twins(s, found)]
    return Results(
        participants=table,
        recordings=tuple(kept),
        flags=quality_flags(logs, kept),
        samples=tuple(found),
        pooled=pooled,
        played=play_fitted(kept, pooled, seed, jobs) if pooled else pd.DataFrame(),
        differences=differences,
        models=tuple(papers),
        fits=fits,
        cohorts=tuple(
            compare_cohort(c, fits, own) for c in cohorts(usable) if (own := applicable(papers, c))
        ),
        tests=join_tests(tests),
        notes=(*logs.attrs.get("notes", ()), *table.attrs["notes"]),
        left_out=left_out(kept, chosen),
        answers=answers(logs, kept),
    )
