"""Everything that the report computes, as tables. Nothing here draws or writes."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from ...task.errors import InputError
from ..behaviour.flags import quality_flags
from ..behaviour.hypotheses import behaviour_tests, group_tests, join_tests, scores, within_tests
from ..behaviour.measures import BehaviourSample, samples, unsignalled_twins
from ..behaviour.statistics import holm
from ..data.participants import included, read_participants
from ..data.recordings import Recording, cohorts, recordings
from ..inference.cohort import FittedCohort, compare_cohort
from ..inference.fitting import fit_recordings, fittable, warn_left_out
from ..models.catalogue import ModelName, get_models
from ..models.model import Model


@dataclass(frozen=True, eq=False)
class Results:
    """A study's results. ``recordings`` are those of the participants who are not excluded."""

    participants: pd.DataFrame
    recordings: tuple[Recording, ...]
    flags: pd.DataFrame
    samples: tuple[BehaviourSample, ...]
    models: tuple[Model, ...]
    fits: pd.DataFrame
    cohorts: tuple[FittedCohort, ...]
    tests: pd.DataFrame
    notes: tuple[str, ...]

    @property
    def groups(self) -> pd.Series:
        """Each participant's group, or an empty string."""
        return self.participants.set_index("participant")["group"]


def analyse(
    logs: pd.DataFrame,
    participants: str | Path | None = None,
    models: Iterable[ModelName] | None = None,
    jobs: int | None = None,
) -> Results:
    """Run the report's whole analysis.

    Parameters
    ----------
    logs
        The table from ``read_logs``.
    participants
        A participants table, with exclusions and groups.
    models, jobs
        As for ``fit``.
    """
    chosen, everyone = get_models(models), recordings(logs)
    if not everyone:
        raise InputError("the logs hold no human participant; rats have the command rats.")
    table = read_participants(participants, (recording.participant for recording in everyone))
    groups = included(table, table).set_index("participant")["group"]
    kept = [recording for recording in everyone if recording.participant in groups.index]
    if not kept:
        raise InputError(f"{participants} excludes every participant.")
    warn_left_out(kept)

    found, fits = samples(kept), fit_recordings(kept, chosen, jobs)
    fitted = [compare_cohort(cohort, fits, chosen) for cohort in cohorts(fittable(kept))]
    tests = [*_behaviour_tests(found, groups), *_parameter_tests(fitted, groups)]
    return Results(
        participants=table,
        recordings=tuple(kept),
        flags=quality_flags(logs, kept),
        samples=tuple(found),
        models=tuple(chosen),
        fits=fits,
        cohorts=tuple(fitted),
        tests=join_tests(tests),
        notes=(*logs.attrs.get("notes", ()), *table.attrs["notes"]),
    )


def _behaviour_tests(found: list[BehaviourSample], groups: pd.Series) -> Iterator[pd.DataFrame]:
    scored = {sample: scores(sample) for sample in found}
    visits: dict[tuple[str, str], dict[str, pd.DataFrame]] = defaultdict(dict)
    for sample, table in scored.items():
        yield behaviour_tests(sample)
        yield group_tests(sample.key, table, groups)
        visits[sample.protocol, sample.design][sample.session] = table
        for plain in unsignalled_twins(sample, found):
            pair = {f"{plain.protocol} unsignalled": scored[plain], "signalled": table}
            comparable = {n: t.filter(["rating", "share"]) for n, t in pair.items()}
            yield within_tests(sample.key, "signal", comparable)
    for (protocol, design), tables in visits.items():
        key = {"protocol": protocol, "session": "", "design": design}
        yield within_tests(key, "session", tables)


def _parameter_tests(cohorts: list[FittedCohort], groups: pd.Series) -> Iterator[pd.DataFrame]:
    """Rank tests of each model's parameters, with Holm's adjustment within the model."""
    visits: dict[tuple[str, str], dict[str, pd.DataFrame]] = defaultdict(dict)
    for cohort in cohorts:
        for model, rows in cohort.parameters.groupby("model", sort=False):
            own = cohort.fits[cohort.fits["model"] == model].set_index("participant")
            table = own[rows["parameter"]].add_prefix(f"{model}_")
            yield _adjusted(group_tests(cohort.key, table, groups, ranks=True), str(model))
            visits[cohort.protocol, str(model)][cohort.session] = table
    for (protocol, name), tables in visits.items():
        key = {"protocol": protocol, "session": ""}
        yield _adjusted(within_tests(key, "session", tables, ranks=True), name)


def _adjusted(tests: pd.DataFrame, model: str) -> pd.DataFrame:
    return tests.assign(model=model, p_holm=holm(tests["p"])) if len(tests) else tests
