"""The verdict on learning: do beliefs predict held-out blocks better than habit alone?"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import stdtr
from threadpoolctl import threadpool_limits

from ...task.errors import InputError
from ..behaviour.statistics import ALPHA, holm
from ..data.keys import rows_of, with_key
from ..data.recordings import Cohort, Data, Recording, cohorts, recordings, runs
from ..jobs import Workers
from ..models.catalogue import ModelName, get_model, get_models
from ..models.model import Model
from ..models.pooled.beliefs import BLIND
from ..models.pooled.model import HABIT, PooledModel
from ..rats.days import Rat, read_rats
from ..rats.pooled import as_recording
from ..rats.routine import RatModel
from .fitting import fittable
from .hierarchy import CohortFit, Fitter, last_block

FEWEST = 8  # people, for a verdict or a population of their own
CROWD = 1000  # people, past whom the learners take turns, since each holds much memory
MAX_FOLDS, RAT_FOLDS = 12, 2
TOO_FEW = f"a verdict needs at least {FEWEST}"
ONE_BLOCK = "a verdict needs two blocks with all the actions, so that one can be held out"
FEW_DAYS = "a verdict needs three days with a lever, so that two can be held out"
COLUMNS = [
    *("protocol", "session", "model", "participants", "n_choices", "choice_nll", "timing_nll"),
    *(
        "rating_rmse",
        "gain",
        "t",
        "p",
        "p_adjusted",
        "p_control",
        "learns",
        "behind",
        "p_behind",
        "note",
    ),
]


@dataclass(frozen=True, eq=False)
class Pooled:
    """What ``fit_pooled`` found. docs/analysis.md describes the columns.

    ``evidence`` has a row per cohort and model, ``estimates`` one per person, model and parameter,
    and ``population`` each parameter's mean and sd over people. ``gains`` has each person's
    held-out gain over habit.
    """

    evidence: pd.DataFrame
    estimates: pd.DataFrame
    population: pd.DataFrame
    gains: pd.DataFrame
    fits: tuple[CohortFit, ...]

    def best(self, key: Mapping[str, str]) -> CohortFit | None:
        """A cohort's best-supported learner, whether or not it beats habit.

        It gives held-out choices and ratings together the highest likelihood. With no verdict, it
        is the first.
        """
        learners = [fit for fit in self.fits if fit.cohort.key == key and fit.model.rule]
        if not rows_of(self.evidence, key)["p"].count():
            return next(iter(learners), None)
        return min(learners, key=_held_out_nll)


def fit_pooled(
    logs: Data | Sequence[Rat], models: Iterable[ModelName] | None = None, jobs: int | None = None
) -> Pooled:
    """Fit habit, and habit with each learner, to each protocol and session's people together.

    Each block of everyone is held out in turn, and predicted by a fit to the others. With fewer
    than 8 people, the population and the rules' parameters are those of the original study.

    Parameters
    ----------
    logs
        The table from ``read_logs``, or its recordings. A table with no people is taken as rats,
        and so is the list from ``read_rats``. Their days are blocks, and their beliefs carry over.
    models
        Pooled models' names, or ``Rule`` objects. By default the five built-in ones.
    jobs
        How many cores to use. By default, all.
    """
    chosen = pooled_models(models)
    found = [compare_pooled(cohort, chosen, jobs) for cohort in cohorts(fittable(_recorded(logs)))]
    if not found:
        raise InputError(
            "nobody can be fitted: that takes a finished block with presses and outcomes."
        )
    tables = ((own.evidence, own.estimates, own.population, own.gains) for own in found)
    evidence, estimates, population, gains = (
        pd.concat(t, ignore_index=True) for t in zip(*tables, strict=True)
    )
    return Pooled(
        evidence, estimates, population, gains, tuple(f for own in found for f in own.fits)
    )


def _recorded(logs: Data | Sequence[Rat]) -> list[Recording]:
    found: Sequence[Recording | Rat] = recordings(logs)  # type: ignore[arg-type]
    if isinstance(logs, pd.DataFrame) and not found and next(runs(logs), None):
        found = read_rats(logs)
    return [as_recording(each) if isinstance(each, Rat) else each for each in found]


def pooled_models(names: Iterable[ModelName] | None) -> list[Model]:
    """The pooled models named, with ``habit`` first."""
    models = get_models(names, pooled=True)
    for model in models:
        if not model.pooled:
            raise InputError(f"{model.name} is not a pooled model; those start with {HABIT}+.")
    return list(dict.fromkeys([get_model(HABIT), *models]))


@threadpool_limits.wrap(1, "blas")  # the matrices are small, and its threads only wait
def compare_pooled(cohort: Cohort, models: Sequence[Model], jobs: int | None = None) -> Pooled:
    """``fit_pooled`` for one cohort. The first of the ``models`` is habit."""
    seen, jobs = _folds(cohort), 1 if len(cohort.recordings) > CROWD else jobs
    models = models if cohort.human else [RatModel(model.name, model.rule) for model in models]
    fitter = cohort_fitter(cohort, seen)
    misfits = {m.name: why for m in models if (why := m.misfit(fitter.plan))}
    habit, learners = fitter.fit(models[0]), [m for m in models[1:] if m.name not in misfits]
    fits = [habit, *Workers(jobs).map(fitter.fit, learners, "pooling")]
    people = [recording.participant for recording in cohort.recordings]
    losses = pd.DataFrame({f.model.name: f.parts[0].losses[:, 0] for f in fits}, people)
    gains = losses.rsub(losses[HABIT], axis=0)

    table = pd.DataFrame([_scores(fit) for fit in fits]).set_index("model")
    table["gain"] = gains.sum()
    who, short = ("participants", ONE_BLOCK) if cohort.human else ("animals", FEW_DAYS)
    chosen_in = {
        b.number
        for r in cohort.recordings
        for b in r.blocks
        if len(b.conditions.earns) == cohort.actions
    }
    lone = len(seen) < 3 or len(chosen_in) < 2
    note = f"{TOO_FEW} {who}" if len(people) < FEWEST else short if lone else ""
    if learners and not note:
        table["t"], table["p"] = _above_zero(gains.drop(columns=HABIT))
        behind = gains.drop(columns=HABIT).rsub(gains[table["gain"].drop(HABIT).idxmax()], axis=0)
        table["behind"], table["p_behind"] = (
            behind.sum(),
            (2 * _above_zero(behind)[1]).clip(upper=1),
        )
        table["p_adjusted"] = holm(table["p"])
        ahead = [fit for fit in fits if table["p_adjusted"][fit.model.name] < ALPHA]
        controlled = Workers(jobs).map(partial(_beyond_blind_twin, fitter), ahead, "controls")
        table["p_control"] = pd.Series(controlled, [fit.model.name for fit in ahead], float)
    table = table.reindex(index=[m.name for m in models], columns=COLUMNS[3:])
    table["learns"] = table["p_control"] < ALPHA
    table["note"] = [f"left out: {misfits[m]}" if m in misfits else note for m in table.index]
    long = (
        gains.rename_axis("participant")
        .reset_index()
        .melt("participant", var_name="model", value_name="gain")
    )
    return Pooled(
        with_key(cohort.key, table.rename_axis("model").reset_index()),
        pd.concat([fit.estimates for fit in fits], ignore_index=True),
        pd.concat([fit.population for fit in fits], ignore_index=True),
        with_key(cohort.key, long),
        tuple(fits),
    )


def cohort_fitter(cohort: Cohort, seen: np.ndarray | None = None) -> Fitter:
    """A fitter of pooled models. Too few people for a population borrow the study's."""
    few = cohort.human and len(cohort.recordings) < FEWEST
    return Fitter(cohort, seen, _study if few else None)


def _beyond_blind_twin(fitter: Fitter, fitted: CohortFit) -> float:
    """The p of what beliefs gain beside those of a twin who saw the presses but no outcome.

    Beliefs grow with pressing, so they can stand in for a habit that the model lacks. The twin's
    do that as well. A rule's own terms and lapse are on both sides.
    """
    assert isinstance(fitted.model, PooledModel)
    twins = tuple(BLIND + name for name in fitted.model.beliefs)
    blind, both = (
        fitter.refit(fitted, replace(fitted.model, beliefs=beliefs)).losses[:, 0]
        for beliefs in (twins, (*fitted.model.beliefs, *twins))
    )
    return _above_zero(pd.DataFrame(blind - both))[1][0]


def _study(model: Model) -> pd.DataFrame:
    assert isinstance(model, PooledModel)
    return model.study


def _folds(cohort: Cohort) -> np.ndarray:
    """The first fit sees every block. Each of the others misses one, or every twelfth.

    Rats' days are long, so they are held out in two halves: every other day. Nothing can foretell
    the first day with a lever, so every fit sees it.
    """
    numbers = sorted({b.number for r in cohort.recordings for b in r.blocks if b.conditions.earns})
    folds, numbers = (MAX_FOLDS, numbers) if cohort.human else (RAT_FOLDS, numbers[1:])
    seen = np.ones((1 + min(len(numbers), folds), last_block(cohort) + 1), bool)
    seen[1 + np.arange(len(numbers)) % folds, np.array(numbers, int)] = False
    return seen


def _held_out_nll(fit: CohortFit) -> float:
    """Of the choices and the ratings, less a constant."""
    squares, ratings = fit.parts[-1].losses.sum(axis=0)
    return float(fit.parts[0].losses[:, 0].sum() + ratings / 2 * np.log(squares + 1e-9))


def _scores(fit: CohortFit) -> dict[str, object]:
    totals = {part.part.name: part.losses for part in fit.parts}
    widths = np.array([high - low for low, high in (r.rating_scale for r in fit.cohort.recordings)])
    squares, ratings = totals["rating"].T
    rated = {b.number for r in fit.cohort.recordings for b in r.blocks if b.ratings}
    ratings = ratings * (len(rated) > 1)  # with its one rated block held out, a fit knows nothing
    return {
        "model": fit.model.name,
        "participants": len(widths),
        "n_choices": int(fit.parts[0].losses[:, 1].sum()),
        **{
            f"{name}_nll": totals[name][:, 0].sum()
            for name in ("choice", "timing")
            if name in totals
        },
        "rating_rmse": np.sqrt(squares @ widths**2 / ratings.sum()) if ratings.any() else np.nan,
    }


def _above_zero(values: pd.DataFrame) -> tuple[pd.Series, pd.Series]:
    """Each column's t statistic over people, and its one-sided p."""
    t = values.mean() / values.sem().where(values.std() > 1e-9)
    return t, pd.Series(stdtr(len(values) - 1, -t), t.index)
