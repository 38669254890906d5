"""Fit a model to a cohort as a whole: its rule's parameters shared, and people's weights pooled."""

import logging
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np
import pandas as pd

from ...task.errors import InputError
from ..data.keys import with_key
from ..data.recordings import Cohort, Data, cohorts
from ..jobs import Workers
from ..models.catalogue import ModelName, get_models
from ..models.model import Model
from ..models.parameter import Values
from ..models.parts import LAPSE, Logistic, Part, Rows
from .fitting import applicable, fittable
from .pooling import Person, Pooling, Population, held_out_losses, pool, units_of
from .sharing import HUGE, share

KEPT_BYTES = 250_000_000  # of one kind of rows. The rest are worked out again at each pass
UNSETTLED = 0.25
logger = logging.getLogger(__name__)
Z_95 = 1.959964
T = TypeVar("T", Rows, np.ndarray)


class Hierarchy(NamedTuple):
    """``estimates`` has a row per recording, model and parameter, with its ``estimate`` and 95%
    interval (``low``, ``high``). ``group`` has the mean, and the range that holds 95% of people.
    """

    estimates: pd.DataFrame
    group: pd.DataFrame


@dataclass(frozen=True, eq=False)
class PartFit:
    """One part of a model, pooled. ``losses`` has each person's held-out loss and rows."""

    part: Part
    pooling: Pooling
    losses: np.ndarray

    @property
    def measured(self) -> dict[str, int]:
        """The places of the weights that anyone's data bear on. The rest are the prior's alone."""
        assert self.pooling.quadratic
        information = np.einsum("pww->w", self.pooling.quadratic.information[0])
        return {name: at for at, name in enumerate(self.part.weights) if information[at] > 0}


@dataclass(frozen=True, eq=False)
class CohortFit:
    """A model's fits to a cohort. The tables are those of the first fit."""

    cohort: Cohort
    model: Model
    shared: Sequence[Values]  # for each fit
    errors: Values
    parts: tuple[PartFit, ...]

    @property
    def population(self) -> pd.DataFrame:
        """Each parameter's ``mean``, and its ``sd`` over people: 0 for one that they share."""
        rows = [(name, value, 0.0) for name, value in self.shared[0].items()]
        for fit in self.parts:
            mean, variance = fit.pooling.population
            rows += [(n, mean[0, at], np.sqrt(variance[0, at])) for n, at in fit.measured.items()]
            rows += [(n, fit.pooling.noise[0], 0.0) for n in fit.part.link.noise if fit.measured]
        table = pd.DataFrame(rows, columns=["parameter", "mean", "sd"])
        return with_key(self.cohort.key | {"model": self.model.name}, table)

    @property
    def estimates(self) -> pd.DataFrame:
        """Each person's ``estimate`` of each parameter, with its posterior ``sd``."""
        population, people = self.population, [r.participant for r in self.cohort.recordings]
        means = pd.DataFrame(
            dict(zip(population["parameter"], population["mean"], strict=True)), people
        )
        sds = pd.DataFrame({name: self.errors.get(name, np.nan) for name in means.columns}, people)
        for fit in self.parts:
            assert fit.pooling.quadratic
            mean, covariance = fit.pooling.quadratic.posterior(fit.pooling.population.first)
            names, places = list(fit.measured), list(fit.measured.values())
            means[names] = mean[0][:, places]
            sds[names] = np.sqrt(np.einsum("pww->pw", covariance[0]))[:, places]
        return pd.DataFrame(
            {
                "participant": np.repeat(people, means.shape[1]),
                "session": np.repeat([r.session for r in self.cohort.recordings], means.shape[1]),
                "protocol": self.cohort.protocol,
                "model": self.model.name,
                "parameter": np.tile(means.columns, len(people)),
                "estimate": means.to_numpy().ravel(),
                "sd": sds.to_numpy().ravel(),
            }
        )


class Fitter:
    """Fits models to one cohort, and works out once what they have in common.

    Parameters
    ----------
    seen
        Whether each fit (rows) may see each block number (columns). By default, one sees all.
    borrowed
        Gives a model's population (``mean`` and ``sd`` by parameter), which is then not fitted.
    """

    def __init__(
        self,
        cohort: Cohort,
        seen: np.ndarray | None = None,
        borrowed: Callable[[Model], pd.DataFrame] | None = None,
    ) -> None:
        self.cohort, self.people, self.borrowed = cohort, cohort.recordings, borrowed
        self.seen = np.ones((1, last_block(cohort) + 1), bool) if seen is None else seen
        self.plan = cohort.plan
        self._habits: dict[tuple, tuple[Callable[[int], Rows], PartFit]] = {}

    def fit(self, model: Model, given: Values | None = None, parts: int = 3) -> CohortFit:
        """Fit a model's first ``parts``, with any ``given`` values of its shared parameters.

        To fit several models in threads, first fit one that has the same habits.
        """
        model = model.adapted(self.plan)
        acting, *others = model.parts(self.plan)[:parts]
        known = {**(self.borrowed(model)["mean"] if self.borrowed else {}), **(given or {})}
        start = {p.name: float(known.get(p.name, p.default)) for p in model.shared}
        values = [start] * len(self.seen)
        errors: Values = {}
        rows, habit = self._habit(model, acting)
        if acting.learnt and (free := [p for p in model.shared if p.name not in known]):
            learn = partial(self._learn, acting)
            values, errors = share(
                free,
                values,
                learn,
                rows,
                self.seen,
                habit.pooling,
            )
        fits = tuple(self._fit(model, part, values) for part in (acting, *others))
        return CohortFit(self.cohort, model, values, errors, fits)

    def refit(self, fitted: CohortFit, model: Model) -> PartFit:
        """Fit the first part of a related model, at the shared values already found."""
        return self._fit(model, model.parts(self.plan)[0], fitted.shared)

    def _habit(self, model: Model, part: Part) -> tuple[Callable[[int], Rows], PartFit]:
        """A part's rows, and its fit with nothing learnt."""
        link = Logistic() if isinstance(part.link, Logistic) else part.link  # and so with no lapse
        plain = replace(part, learnt=(), link=link)
        key = (part.name, part.habits, model.name if self.borrowed else "")
        if key not in self._habits:
            # The second starts empty, so rows that no learner needs are let go.
            now, later = (_kept(lambda index: part.rows(self.people[index])) for _ in range(2))
            start = Pooling.blank(len(self.seen), len(self.people), len(part.habits), 0.0)
            units = np.ones((len(self.seen), len(part.habits)))
            fitted = self._pool(model, plain, self._person(now, None), start, units)
            self._habits[key] = later, fitted
        return self._habits[key]

    def _fit(self, model: Model, part: Part, values: Sequence[Values]) -> PartFit:
        rows, habit = self._habit(model, part)
        if not part.learnt:
            return habit

        def learnt(index: int) -> np.ndarray:
            distinct = list({tuple(own.items()): own for own in values}.values())
            made = self._learn(part, index, distinct)
            return np.array([made[distinct.index(own)] for own in values])

        person = self._person(rows, _kept(learnt))
        squares, counts = np.zeros((len(self.seen), len(part.learnt))), np.zeros(len(self.seen))
        for own, terms in map(person, range(len(self.people))):
            if not np.abs(terms).max(initial=0) < HUGE:
                raise InputError(f"{model.name}: the beliefs are not finite at {dict(values[0])}.")
            visible = self.seen[:, own.blocks]
            squares += np.einsum("fwr,fwr,fr->fw", terms, terms, visible)
            counts += visible.sum(axis=1)
        more = units_of(squares, counts)
        units = np.hstack([np.ones((len(more), len(part.habits))), more])
        starts = [LAPSE.default if name == LAPSE.name else 0.0 for name in part.learnt]
        return self._pool(model, part, person, habit.pooling.widened(more, starts), units)

    def _pool(
        self,
        model: Model,
        part: Part,
        person: Callable[[int], Person],
        start: Pooling,
        units: np.ndarray,
    ) -> PartFit:
        noise = next(iter(part.link.noise.values()), 0.0)
        if self.borrowed:
            known = self.borrowed(model)
            own = known.reindex(part.weights)
            mean = np.where(own["mean"].isna(), start.population.mean, own["mean"])
            start = replace(
                start, population=Population(mean, np.where(own["sd"] > 0, own["sd"], units) ** 2)
            )
            noise = next((known["mean"][n] for n in part.link.noise if n in known.index), noise)
        start = replace(start, noise=np.full(len(units), noise))
        fitted = pool(person, self.seen, part.link, start, units, fixed=bool(self.borrowed))
        if not fitted.moved < UNSETTLED:
            logger.warning(
                f"{self.cohort.label}: the {part.name} fit of {model.name} has not settled."
            )
        losses = held_out_losses(person, self.seen, part.link, fitted)
        return PartFit(part, fitted, losses)

    def _person(
        self, rows: Callable[[int], Rows], learnt: Callable[[int], np.ndarray] | None
    ) -> Callable[[int], Person]:
        def person(index: int) -> Person:
            own = rows(index)
            return own, learnt(index) if learnt else np.empty((len(self.seen), 0, len(own.blocks)))

        return person

    def _learn(self, part: Part, index: int, sets: Sequence[Values]) -> list[np.ndarray]:
        assert part.learn
        with np.errstate(over="ignore", invalid="ignore"):  # values that overflow are passed over
            return part.learn(self.people[index], sets)


def hierarchical_fit(
    recorded: Data,
    models: Iterable[ModelName] | None = None,
    workers: Workers | None = None,
    jobs: int | None = None,
) -> Hierarchy:
    """Fit each model, by default the paper's, to each protocol and session's people together."""
    chosen = get_models(models, pooled=False)
    tasks = [(c, m) for c in cohorts(fittable(recorded)) for m in applicable(chosen, c)]
    if not tasks:
        raise InputError("nobody can be fitted.")
    tables = (workers or Workers(jobs)).map(_intervals, tasks, "hierarchical fits")
    return Hierarchy(*(pd.concat(own, ignore_index=True) for own in zip(*tables, strict=True)))


def last_block(cohort: Cohort) -> int:
    """The highest number among a cohort's blocks."""
    return max(block.number for person in cohort.recordings for block in person.blocks)


def _intervals(task: tuple[Cohort, Model]) -> Hierarchy:
    cohort, model = task
    fitted = Fitter(cohort).fit(model)
    parameters = fitted.model.parameters(cohort.actions)
    tables = []
    for table in (fitted.estimates, fitted.population.rename(columns={"mean": "estimate"})):
        low, high = (
            table["parameter"].map({p.name: getattr(p, end) for p in parameters})
            for end in ("low", "high")
        )
        middle, margin = table["estimate"], Z_95 * table.pop("sd")
        ends = {"estimate": middle, "low": middle - margin, "high": middle + margin}
        tables.append(table.assign(**{name: end.clip(low, high) for name, end in ends.items()}))
    return Hierarchy(*tables)


def _kept(make: Callable[[int], T]) -> Callable[[int], T]:
    """Remember each person's arrays, for as many people as fit in ``KEPT_BYTES``."""
    kept: dict[int, T] = {}
    room = KEPT_BYTES

    def get(index: int) -> T:
        nonlocal room
        if index in kept:
            return kept[index]
        made = make(index)
        if (size := sum(part.nbytes for part in made)) <= room:
            kept[index], room = made, room - size
        return made

    return get
