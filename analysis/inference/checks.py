"""What ``report --full`` adds for a cohort: cross-validation, intervals and predictive checks."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..behaviour.measures import samples, time_course
from ..data.keys import rows_of, with_key
from ..data.recordings import Recording
from ..jobs import Workers
from ..models.model import Model
from .cohort import FittedCohort
from .fitting import applicable
from .hierarchy import Hierarchy, hierarchical_fit
from .intervals import profile_intervals
from .validation import cross_validate, predictive_checks

REPEATS = 10  # how often each fit plays its participant's blocks
OBSERVED = "participants"


@dataclass(frozen=True, eq=False)
class ModelChecks:
    """``curves`` holds the mean time course of the participants, and of each model playing."""

    cohort: FittedCohort
    seed: int
    held_out: pd.DataFrame
    intervals: pd.DataFrame
    hierarchy: Hierarchy
    curves: pd.DataFrame

    @property
    def validation(self) -> pd.DataFrame:
        """Each model on the held-out blocks, best first.

        ``behind`` is its nll less the best model's, with a standard error over participants.
        """
        nll = self.held_out.pivot_table("nll", "participant", "model", "sum")
        choices = self.held_out.pivot_table("n_choices", "participant", "model", "sum")
        if nll.empty:
            return pd.DataFrame()
        behind = nll.sub(nll[nll.sum().idxmin()], axis=0)
        columns = {
            "nll": nll.sum(),
            "chance_nll": choices.sum() * np.log(2),
            "behind": behind.sum(),
            "behind_se": behind.std() * np.sqrt(len(nll)),
            "likelihood": (-nll / choices).apply(np.exp).mean(),
            "best": nll.idxmin(axis=1).value_counts().reindex(nll.columns, fill_value=0),
            "below_chance": (nll > choices * np.log(2) + 1e-6).sum(),
        }
        table = pd.DataFrame(columns).sort_values("nll").rename_axis("model").reset_index()
        return with_key(self.cohort.key, table)

    @property
    def misses(self) -> pd.DataFrame:
        """Each model's curves against the participants': mean and root-mean-square error."""
        wide = self.curves.pivot(
            index=["design", "condition", "time"], columns="source", values="mean"
        )
        errors = wide.drop(columns=OBSERVED).sub(wide[OBSERVED], axis=0) if len(wide) else wide
        table = pd.DataFrame(
            {"mean_error": errors.mean(), "rms_error": errors.pow(2).mean() ** 0.5}
        )
        table = table.sort_values("rms_error").rename_axis("model").reset_index()
        return with_key(self.cohort.key, table)


def scrutinise(
    cohort: FittedCohort,
    models: Sequence[Model],
    workers: Workers | None = None,
    seed: int = 1,
    jobs: int | None = None,
) -> ModelChecks:
    """Run the slow checks on one of ``analyse``'s cohorts. ``models`` are those it fitted."""
    recorded, workers = cohort.recordings, workers or Workers(jobs)
    models = applicable(models, cohort)
    curves = list(_curves(OBSERVED, recorded))
    for model in models:
        fits = rows_of(cohort.fits, {"model": model.name})
        played = predictive_checks(recorded, fits, [model], repeats=REPEATS, seed=seed)
        curves += _curves(model.name, played.get(model.name, []))
    return ModelChecks(
        cohort=cohort,
        seed=seed,
        held_out=cross_validate(recorded, models, workers),
        intervals=profile_intervals(recorded, cohort.fits, models, workers),
        hierarchy=hierarchical_fit(recorded, models, workers, seed),
        curves=pd.concat(curves, ignore_index=True),
    )


def _curves(source: str, recorded: Sequence[Recording]) -> Iterator[pd.DataFrame]:
    """With two actions the models explain which is pressed, and with one, whether it is."""
    for sample in samples(recorded):
        course, measure = time_course(sample), "share" if sample.lead == "share" else "p_press"
        if measure == "share":
            course = rows_of(course, {"condition": sample.contrast.names[0]})
        curve = course.groupby(["condition", "time"])[measure].agg(["mean", "sem"]).reset_index()
        yield with_key(sample.key | {"source": source, "measure": measure}, curve)
