"""A run's conditions, their convolution with the haemodynamic response, and their collinearity."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import gammainc

from .runs import Run
from .updates import MODULATORS

HIGH_PASS = 128.0  # seconds
RESPONSE_SECONDS = 32.0
PAPER_TR, PAPER_INFLATION = 2.91, 1.23
# The modulators that share a model. Each is tested as if it came last, after the others.
MODELS = (("delta_ao", "delta_xo"), ("prediction_error",), ("covariance",), ("delta_other",))
SHOWN = ("instructions", "quiz", "questions", "picture", "video")
PRESS_RATE = "press_rate"
TESTED = MODULATORS | {PRESS_RATE: "Press rate"}
PAIRS = {f"r_{one}_{other}": (one, other) for one, other in combinations(MODULATORS, 2)}
ALIKE = 0.9  # a correlation past which two regressors' maps say the same


class Train(NamedTuple):
    """Events of one kind, in seconds."""

    onsets: np.ndarray
    durations: np.ndarray
    heights: np.ndarray


def conditions(run: Run) -> dict[str, Train]:
    """The unmodulated conditions of every model, some of them empty. ``event`` comes first.

    ``event`` is each press and outcome that the model learns from. The other presses and outcomes
    are those in a tail, a hidden block or one that does not count, and outcomes with no update.
    """
    kind, modelled = run.events["trial_type"].to_numpy(), _modelled(run)
    chosen = {
        "event": modelled,
        "other_press": (kind == "press") & ~modelled,
        "other_outcome": (kind == "outcome") & ~modelled,
        **{name: kind == name for name in ("signal", "rating_period", "unfinished_block")},
    }
    return {name: _train(run, rows) for name, rows in chosen.items()} | stimuli(run)


def stimuli(run: Run) -> dict[str, Train]:
    """The run's cues, by colour, and the phases that show something. Rest is the baseline."""
    kind = run.events["trial_type"].to_numpy()
    chosen = {name: kind == name for name in SHOWN if name in kind}
    for colours in sorted(set(run.events["stimulus"][kind == "cue"])) if "cue" in kind else ():
        own = (kind == "cue") & (run.events["stimulus"] == colours).to_numpy()
        chosen[f"cue_{colours.replace('+', '_')}"] = own
    return {name: _train(run, rows) for name, rows in chosen.items()}


def modulators(run: Run) -> dict[str, Train]:
    """Each modulator that varies in this run, centred, at the onsets of ``event``."""
    modelled, found = _modelled(run), {}
    sticks = _train(run, modelled)
    for name in MODULATORS:
        values = run.events[name].to_numpy()[modelled] / run.learning.scales.get(name, 1)
        if len(values) and np.ptp(values) > 0:
            found[name] = sticks._replace(heights=values - values.mean())
    return found


def presses(run: Run) -> Train:
    """Every press of a block or its tail. Convolved, they are the rate of pressing."""
    return _train(run, (run.events["trial_type"] == "press").to_numpy())


def beside_presses(run: Run) -> dict[str, Train]:
    """The other conditions of the press rate's model, some of them empty."""
    kind = run.events["trial_type"].to_numpy()
    names = ("outcome", "signal", "block", "rating_period", "unfinished_block")
    return {name: _train(run, kind == name) for name in names} | stimuli(run)


def tested(run: Run, times: np.ndarray) -> dict[str, np.ndarray]:
    """The response to the modulators, and to the presses."""
    return regressors(modulators(run) | {PRESS_RATE: presses(run)}, times)


def block_conditions(run: Run) -> dict[str, Train]:
    """The finished blocks, by condition."""
    blocks = (run.events["trial_type"] == "block").to_numpy()
    condition = run.events["condition"].to_numpy()
    return {
        name: _train(run, blocks & (condition == name)) for name in sorted(set(condition[blocks]))
    }


def convolve(train: Train, times: np.ndarray) -> np.ndarray:
    """The response to some events at evenly spaced ``times``. A stick weighs as 1 s of a period."""
    lags, impulse, step = _response()
    sticks = train.durations == 0
    onsets, heights = train.onsets[sticks, None], train.heights[sticks, None]
    reach = np.arange(int(RESPONSE_SECONDS / (times[1] - times[0])) + 1)
    volumes = np.searchsorted(times, onsets) + reach
    inside = volumes < len(times)
    volumes[~inside] = 0
    responses = inside * heights * np.interp(times[volumes] - onsets, lags, impulse, 0, 0)
    total = np.zeros(len(times)) + np.bincount(volumes.ravel(), responses.ravel(), len(times))
    for onset, duration, height in zip(*(column[~sticks] for column in train), strict=True):
        rise, fall = (np.interp(times - edge, lags, step) for edge in (onset, onset + duration))
        total += height * (rise - fall)
    return total


def regressors(trains: Mapping[str, Train], times: np.ndarray) -> dict[str, np.ndarray]:
    """The response to each train that has one within the scan."""
    responses = {name: convolve(train, times) for name, train in trains.items()}
    return {name: response for name, response in responses.items() if np.abs(response).max() > 0}


def drifts(times: np.ndarray) -> dict[str, np.ndarray]:
    """The cosines that make the high-pass filter, and a constant."""
    count, phase = len(times), np.pi * (np.arange(len(times)) + 0.5) / len(times)
    orders = range(1, int(2 * count * (times[1] - times[0]) / HIGH_PASS) + 1)
    return {f"drift_{k}": np.cos(k * phase) for k in orders} | {"constant": np.ones(count)}


def residual(data: np.ndarray, columns: Iterable[np.ndarray]) -> np.ndarray:
    """What least squares on some ``columns`` leaves of ``data``."""
    matrix = np.column_stack([column / (np.linalg.norm(column) or 1) for column in columns])
    return data - matrix @ np.linalg.lstsq(matrix, data)[0]


def inflation(column: np.ndarray, others: Iterable[np.ndarray]) -> float:
    """1 / (1 - R²) of a column on some others and a constant."""
    unexplained = residual(column, [*others, np.ones(len(column))]).var()
    return float(column.var() / unexplained) if unexplained else np.inf


def variance_inflation(runs: Sequence[Run]) -> pd.DataFrame:
    """Each run's variance inflation factors and correlations, after convolution.

    ``vif_pair`` is that of ΔAO and ΔXO against each other. ``vif_NAME`` is a modulator's against
    the rest of its model, motion aside. ``r_NAME_NAME`` is two modulators' correlation. A run with
    no known TR is sampled at the paper's.
    """
    rows = []
    for run in runs:
        tr = (run.scan and run.scan.tr) or PAPER_TR
        times = np.arange(run.events["onset"].iloc[0] + tr / 2, run.end, tr)
        factors = {}
        if len(times) > 2:
            own = regressors(modulators(run), times)
            rest = [*regressors(conditions(run), times).values(), *drifts(times).values()]
            if {"delta_ao", "delta_xo"} <= own.keys():
                factors["vif_pair"] = inflation(own["delta_ao"], [own["delta_xo"]])
            for model in MODELS:
                for name in own.keys() & model:
                    rivals = [own[n] for n in model if n in own and n != name]
                    factors[f"vif_{name}"] = inflation(own[name], rivals + rest)
            for column, (one, other) in PAIRS.items():
                if one in own and other in own:
                    factors[column] = np.corrcoef(own[one], own[other])[0, 1]
        rows.append(run.key | factors)
    names = [*runs[0].key, "vif_pair", *(f"vif_{name}" for name in MODULATORS), *PAIRS]
    return pd.DataFrame(rows, columns=names)


def correlations(table: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Each cohort's median correlations as a triangle, from the table of ``variance_inflation``."""
    found = {}
    for (protocol, session), rows in table.groupby(["protocol", "session"]):
        triangle = pd.DataFrame(np.nan, list(MODULATORS), list(MODULATORS))
        for column, (one, other) in PAIRS.items():
            triangle.loc[other, one] = rows[column].dropna().median()
        if len(triangle := triangle.dropna(how="all").dropna(axis=1, how="all")):
            found[f"{protocol} {session}".strip()] = triangle
    return found


def describe_inflation(table: pd.DataFrame) -> list[str]:
    """Sentences on each protocol and session in the table from ``variance_inflation``."""
    sentences = []
    for (protocol, session), rows in table.dropna(subset="vif_pair").groupby(
        ["protocol", "session"]
    ):
        pair, cohort = rows["vif_pair"], f"{protocol} {session}".strip()
        sentences.append(
            f"{cohort}: the variance inflation of the action and background updates has a median "
            f"of {pair.median():.2f} ({pair.min():.2f} to {pair.max():.2f}), and is over 5 in "
            f"{(pair > 5).sum()} of {len(pair)} runs. The paper reports {PAPER_INFLATION}."
        )
        sentences += [
            f"{cohort}: {one} and {other} correlate at a median of {r:.3f}, so no image can tell "
            "them apart."
            for column, (one, other) in PAIRS.items()
            if abs(r := rows[column].dropna().median()) > ALIKE
        ]
    return sentences


def _modelled(run: Run) -> np.ndarray:
    return ~np.isnan(run.events["delta_ao"].to_numpy())


def _train(run: Run, rows: np.ndarray) -> Train:
    onsets, durations = (run.events[name].to_numpy()[rows] for name in ("onset", "duration"))
    return Train(onsets, durations, np.ones(len(onsets)))


@cache
def _response() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """SPM's canonical response, with an area of 1: lags, and its response to a stick and a step."""
    lags = np.linspace(0, RESPONSE_SECONDS, 3201)
    step = gammainc(6, lags) - gammainc(16, lags) / 6
    step /= step[-1]
    return lags, np.gradient(step, lags), step
