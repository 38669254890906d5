"""Everything that the report computes, as tables. Nothing here draws or writes."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from ..task.errors import InputError
from .behaviour import Sample, samples, unsignalled_twins
from .comparison import comparisons
from .fitting import fit_group, fit_recordings, fittable, warn_left_out
from .flags import quality_flags
from .hypotheses import behaviour_tests, group_tests, join_tests, scores, within_tests
from .models.catalogue import Model, ModelName, get_models
from .models.choices import count_actions
from .participants import included, read_participants
from .recordings import Recording, recordings
from .selection import select_models
from .statistics import holm


@dataclass(frozen=True, eq=False)
class Cohort:
    """The fitted participants of one protocol and session, and how the models did on them.

    ``comparison`` is Table 1 and ``selection`` the random-effects comparison, each without and
    with the repeat term. ``group_fit`` is the one parameter set for everyone.
    """

    protocol: str
    session: str
    actions: int
    recordings: tuple[Recording, ...]
    fits: pd.DataFrame
    comparison: pd.DataFrame
    selection: pd.DataFrame
    parameters: pd.DataFrame
    group_fit: pd.DataFrame

    @property
    def key(self) -> dict[str, str]:
        """The columns that name this cohort in a table."""
        return {"protocol": self.protocol, "session": self.session}


@dataclass(frozen=True, eq=False)
class Results:
    """A study's results. ``recordings`` are those of the participants who are not excluded."""

    participants: pd.DataFrame
    recordings: tuple[Recording, ...]
    flags: pd.DataFrame
    samples: tuple[Sample, ...]
    models: tuple[Model, ...]
    fits: pd.DataFrame
    cohorts: tuple[Cohort, ...]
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
    cohorts = list(_cohorts(kept, fits, chosen))
    tests = [*_behaviour_tests(found, groups), *_parameter_tests(cohorts, groups)]
    return Results(
        participants=table,
        recordings=tuple(kept),
        flags=quality_flags(logs, kept),
        samples=tuple(found),
        models=tuple(chosen),
        fits=fits,
        cohorts=tuple(cohorts),
        tests=join_tests(tests),
        notes=(*logs.attrs.get("notes", ()), *table.attrs["notes"]),
    )


def followed_model(models: Sequence[Model]) -> Model | None:
    """The model that gets belief figures and a group parameter set: the first to learn."""
    return next((model for model in models if model.rule), None)


def summarise_parameters(fits: pd.DataFrame, models: Sequence[Model], actions: int) -> pd.DataFrame:
    """Each parameter's median and quartiles, and how many fits have it on one of its bounds."""
    rows = []
    for model in models:
        own = fits[fits["model"] == model.name]
        flagged = " ".join(own["on_bound"].fillna("")).split()
        for p in model.parameters(actions):
            low, median, high = own[p.name].quantile([0.25, 0.5, 0.75])
            quartiles = {"median": median, "quartile_1": low, "quartile_3": high}
            bounds = {"low": p.low, "high": p.high, "on_bound": flagged.count(p.name)}
            rows.append({"model": model.name, "parameter": p.name, **quartiles, **bounds})
    return pd.DataFrame(rows)


def with_key(key: Mapping[str, str], table: pd.DataFrame) -> pd.DataFrame:
    """The table, with columns in front that say whose it is."""
    return pd.concat([pd.DataFrame(dict(key), table.index), table], axis=1)


def rows_of(table: pd.DataFrame, key: Mapping[str, str]) -> pd.DataFrame:
    """The rows whose columns hold the values in ``key``."""
    return table[np.all([table[name].to_numpy() == value for name, value in key.items()], axis=0)]


def _cohorts(kept: list[Recording], fits: pd.DataFrame, models: list[Model]) -> Iterator[Cohort]:
    members = defaultdict(list)
    for recording in fittable(kept):
        members[recording.protocol, recording.session].append(recording)
    for (protocol, session), recorded in sorted(members.items()):
        key = {"protocol": protocol, "session": session}
        own = rows_of(fits, key)
        actions = count_actions([block for r in recorded for block in r.blocks])
        comparison, followed = comparisons(own), followed_model(models)
        selections = [
            select_models(own[own["model"].isin(family["model"])]).assign(repeat=bool(repeat))
            for repeat, family in comparison.groupby("repeat")
        ]
        group_fit = pd.DataFrame([fit_group(recorded, followed)] if followed else [])
        selection = pd.concat(selections, ignore_index=True)
        tables = selection, summarise_parameters(own, models, actions), group_fit
        named = (with_key(key, table) for table in tables)
        yield Cohort(protocol, session, actions, tuple(recorded), own, comparison, *named)


def _behaviour_tests(found: list[Sample], groups: pd.Series) -> Iterator[pd.DataFrame]:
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


def _parameter_tests(cohorts: list[Cohort], groups: pd.Series) -> Iterator[pd.DataFrame]:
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
