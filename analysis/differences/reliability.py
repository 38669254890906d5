"""How well a measure agrees with itself: between halves of a run, and between sessions."""

import warnings
from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import stats

from ..behaviour.hypotheses import scores
from ..behaviour.measures import BehaviourSample
from ..behaviour.statistics import NO_SPREAD, TOO_FEW
from ..data.keys import with_key
from ..data.recordings import Block
from ..inference.evidence import cohort_fitter
from ..inference.hierarchy import CohortFit, last_block

FEWEST = 8
USABLE = 0.5  # below this, a true correlation of 0.4 shows as under 0.3
SPLIT_HALF, RETEST = "split-half", "test-retest"
COLUMNS = ["protocol", "session", "design", "model", "measure", "kind", "n", "r", "reliability"]
COLUMNS += ["low", "high", "usable", "note"]


def behaviour_halves(sample: BehaviourSample) -> pd.DataFrame:
    """Split-half reliability of the scores. Blocks go to the halves in turn, by condition."""

    def kind(block: Block) -> tuple:
        c = block.conditions
        earning = str([(c.chance(action), c.schedules.get(action)) for action in c.earns])
        return c.name, c.p_free or 0, list(c.label_by_action.items()), earning, c.delay

    def half(first: int) -> pd.DataFrame:
        people = [
            replace(r, blocks=tuple(sorted(r.blocks, key=kind)[first::2]))
            for r in sample.recordings
            if len(r.blocks) > 1
        ]
        return scores(replace(sample, recordings=tuple(people))) if people else pd.DataFrame()

    return _table(sample.key | {"model": ""}, _halves(half(0), half(1)))


def weight_halves(fit: CohortFit) -> pd.DataFrame:
    """Split-half reliability of a model's weights, fitted apart to the odd and the even rounds."""
    key = fit.cohort.key | {"design": "", "model": fit.model.name}
    begins = np.ones(last_block(fit.cohort) + 1, bool)
    for block in max((r.blocks for r in fit.cohort.recordings), key=len):
        begins[block.number] = not block.conditions.seamless
    odd = np.arange(len(begins)) % 2 if begins.sum() < 3 else (begins.cumsum() - 1) % 2
    both = [len({odd[block.number] for block in r.blocks}) == 2 for r in fit.cohort.recordings]
    if sum(both) < FEWEST:
        return _table(
            key,
            (_untested(name, SPLIT_HALF, sum(both), TOO_FEW) for name in fit.parts[0].part.learnt),
        )
    seen = odd == np.array([[0], [1]])
    parts = cohort_fitter(fit.cohort, seen).fit(fit.model, fit.shared[0]).parts
    names = [name for part in parts for name in part.part.weights]
    weights = np.concatenate([part.pooling.weights for part in parts], axis=2)
    measured = [name for part in fit.parts for name in part.measured]
    first, second = (pd.DataFrame(half[both], columns=names)[measured] for half in weights)
    return _table(key, _halves(first, second))


def retest(key: Mapping[str, str], sessions: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """ICC(A,1), of absolute agreement, among those who have a measure in every session."""
    joined = pd.concat(sessions, axis=1).swaplevel(axis=1)
    names = dict.fromkeys(joined.columns.get_level_values(0))
    return _table(
        {**key, "session": ""}, (_icc(name, pd.DataFrame(joined[name])) for name in names)
    )


def _halves(first: pd.DataFrame, second: pd.DataFrame) -> Iterator[dict[str, object]]:
    for name in first.columns.intersection(second.columns):
        pair = pd.concat([first[name], second[name]], axis=1).dropna().to_numpy()
        if note := _obstacle(pair):
            yield _untested(name, SPLIT_HALF, len(pair), note)
            continue
        found = stats.pearsonr(*pair.T)
        r = np.array([found.statistic, *found.confidence_interval()])
        whole = np.maximum(2 * r / (1 + r + 1e-12), 0)  # Spearman and Brown's, for both halves
        yield _row(name, SPLIT_HALF, len(pair), r[0], *whole)


def _icc(name: str, wide: pd.DataFrame) -> dict[str, object]:
    import pingouin

    wide = wide.dropna()
    if note := _obstacle(wide.to_numpy()):
        return _untested(name, RETEST, len(wide), note)
    long = wide.rename_axis(index="who", columns="session").melt(ignore_index=False).reset_index()
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")  # about sessions that agree exactly
        found = pingouin.intraclass_corr(long, "who", "session", "value").iloc[1]
    return _row(name, RETEST, len(wide), np.nan, found["ICC"], *found.iloc[-1])


def _obstacle(values: np.ndarray) -> str:
    if len(values) < FEWEST or values.shape[1] < 2:
        return TOO_FEW
    return "" if (values.std(axis=0) > 1e-6 * (1e-3 + np.abs(values).max())).all() else NO_SPREAD


def _row(
    name: str, kind: str, n: int, r: float, value: float, low: float, high: float
) -> dict[str, object]:
    ends = {"reliability": value, "low": low, "high": high, "usable": bool(value >= USABLE)}
    return {"measure": name, "kind": kind, "n": n, "r": r, **ends, "note": ""}


def _untested(name: str, kind: str, n: int, note: str) -> dict[str, object]:
    return {"measure": name, "kind": kind, "n": n, "note": note}


def _table(key: Mapping[str, str], rows: Iterator[dict[str, object]]) -> pd.DataFrame:
    table = pd.DataFrame(list(rows), columns=COLUMNS[4:]).astype({"usable": object})
    return with_key(key, table)[COLUMNS]
