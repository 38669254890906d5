"""Whether learning adds anything to habit, on days that no fit has seen."""

from collections.abc import Iterable, Sequence
from functools import partial
from itertools import chain, product

import numpy as np
import pandas as pd

from ..behaviour.statistics import ALPHA, holm, paired_t
from ..jobs import Workers
from .days import PRESSED, Rat
from .fitting import CONSTANT, unfit_for_sarsa
from .habit import Habit
from .models import DEFAULT_MODELS, PAPER, Model, Timing, find_model
from .objectives import Likelihood, Local, Part, Space
from .replay import Replay, Sample
from .search import PATIENCE, baseline, descend, starts

HABIT = "habit"
FEWEST = 3  # animals, for a verdict
SAMPLE = 3000  # choices of each kind that a fit uses; all count in its score
PRECISION = 0.5  # of the normal prior that keeps the weights of rare terms finite
COLUMNS = ["participant", "group", "session", "choices", "model", "n_choices", "nll"]


class Habitual(Likelihood):
    """The nll, with a prior on the weights."""

    def _local(self, part: Part) -> Local:
        height, gradient, curvature = super()._local(part)
        own = np.arange(gradient.shape[-1] - len(part.weights), gradient.shape[-1])
        gradient[..., own] += PRECISION * part.weights
        curvature[..., own, own] += PRECISION
        return Local(height + PRECISION * part.weights @ part.weights / 2, gradient, curvature)


def hold_out_days(
    rats: Sequence[Rat],
    models: Sequence[str] = DEFAULT_MODELS,
    *,
    timing: Timing = PAPER,
    jobs: int | None = None,
) -> pd.DataFrame:
    """Score every other day of each animal with a fit to the rest, and then the days between.

    The days up to its first press are always fitted. Values are learnt from every earlier event:
    only the parameters are held out.

    Returns
    -------
    A row per animal, session and model, with its ``nll``. The models are ``constant``, ``habit``,
    and ``habit+NAME`` for each of ``models``, for each kind of ``choices``. Animals for which
    ``why_not_held_out`` gives a reason have none.
    """
    kinds: dict[str, list[Model]] = {}
    for name in dict.fromkeys(find_model(name).name.removesuffix("+bias") for name in models):
        kinds.setdefault(find_model(name).choices(timing), []).append(find_model(name))
    tasks = product([rat for rat in rats if not why_not_held_out(rat)], kinds.values())
    rows = Workers(jobs).map(partial(_hold_out, timing), tasks, "held-out days")
    return pd.DataFrame(chain(*rows), columns=COLUMNS)


def why_not_held_out(rat: Rat) -> str:
    """Why an animal can give no evidence of learning, if that is so."""
    return unfit_for_sarsa(rat) or (
        "" if _later_days(rat) else "no day follows its first with a press"
    )


def weigh_learning(days: pd.DataFrame) -> pd.DataFrame:
    """Sum the table from ``hold_out_days``, and give the verdicts.

    Returns
    -------
    A row per kind of ``choices`` and model. ``gain`` is how far its ``nll`` lies under habit's, and
    ``n_for`` counts the animals that gain. ``p`` is from a paired t test over animals, with Holm's
    correction over the learning models. ``learns`` needs a gain with p under 0.05.
    """
    rows = []
    for choices, own in days.groupby("choices", sort=False):
        nll = own.pivot_table("nll", "participant", "model", "sum", sort=False)
        for model in nll:
            gains, tested = nll[HABIT] - nll[model], str(model).startswith(f"{HABIT}+")
            p = paired_t(gains).p if tested and len(gains) >= FEWEST else np.nan
            count = own["n_choices"][own["model"] == model].sum()
            total = nll[model].sum(), gains.sum(), (gains > 0).sum()
            rows.append((choices, model, len(gains), count, *total, p))
    names = ["choices", "model", "animals", "n_choices", "nll", "gain", "n_for", "p"]
    table = pd.DataFrame(rows, columns=names)
    table["p"] = holm(table["p"].astype(float))
    return table.assign(learns=(table["gain"] > 0) & (table["p"] < ALPHA))


def _later_days(rat: Rat) -> range:
    """The days after the first with a press. Nothing can foretell that one, so all fits see it."""
    pressed = [len(day.of(PRESSED)) > 0 for day in rat.days]
    return range(pressed.index(True) + 1, len(rat.days))


def _hold_out(timing: Timing, task: tuple[Rat, list[Model]]) -> list[tuple[object, ...]]:
    rat, models = task
    longest = max(model.memory for model in models)
    own = find_model(f"sequence-{max(longest, 2)}") if longest else models[0]
    replays = {model: Replay.of(rat, model, timing) for model in {own, *models}}
    habit, rows = Habit(replays[own]), []
    for first in _later_days(rat)[:2]:
        scored = range(first, len(rat.days), 2)
        fitted = [day for day in range(len(rat.days)) if day not in scored]
        fits = dict(_fit(habit, replays[own], {m: replays[m] for m in models}, fitted))
        for day in scored:
            sample, nll = replays[own].sample(days=[day]), np.zeros(len(fits))
            for part in np.array_split(sample.rows, 1 + len(sample.rows) // 100_000):
                terms, some = habit.terms(part), Sample(replays[own], part, np.ones(len(part)))
                nll += [
                    some.predict(weights @ terms[: weights.shape[1]] + learnt.take(part, 1))[
                        1
                    ].sum()
                    for weights, learnt in fits.values()
                ]
            key = rat.name, rat.group, rat.days[day].session, own.choices(timing)
            rows += [
                (day, *key, name, len(sample.rows), x) for name, x in zip(fits, nll, strict=True)
            ]
    return [row[1:] for row in sorted(rows, key=lambda row: row[0])]


def _fit(
    habit: Habit, own: Replay, replays: dict[Model, Replay], days: Sequence[int]
) -> Iterable[tuple[str, tuple[np.ndarray, np.ndarray]]]:
    """Each model's name, its weights, and what learning adds to the log odds at every step."""
    sample = own.sample(SAMPLE, days)
    terms, nothing = habit.terms(sample.rows), np.zeros((2, own.course.starts[-1]))

    def objective(replay: Replay, names: Sequence[str], count: int) -> Habitual:
        samples = [Sample(replay, sample.rows, sample.weight)]
        return Habitual(samples, Space(names, count), [terms[:count]])

    constant = baseline(objective(own, ["beta"], 1)).reshape(2, 1)
    start = np.pad(constant, [(0, 0), (0, len(terms) - 1)]).ravel()
    weights = baseline(objective(own, ["beta"], len(terms)), start)
    yield CONSTANT, (constant, nothing)
    yield HABIT, (weights.reshape(2, -1), nothing)
    for model, replay in replays.items():
        joint = objective(replay, model.free, len(terms))
        found = (descend(joint, point, PATIENCE, 300) for point in starts(joint, weights)[:2])
        _, point = min(found, key=lambda end: end[0])
        p = joint.space.parameters(point)
        yield (
            f"{HABIT}+{model.name}",
            (point[joint.space.weights].reshape(2, -1), p.beta * replay.values(p)),
        )
