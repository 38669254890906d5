"""From each participant's fits to the group's verdict, and its connections."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special, stats

from ...inference.selection import select_models
from .inversion import PRIOR_MEAN, DcmFit
from .network import Network, Wiring

NOISE, ALL_AT_ONCE, DIRECT = "(noise alone)", "(all modulations)", "(direct drives)"
DOUBTS = {
    ALL_AT_ONCE: "a model with all the rivals' modulations at once does better",
    DIRECT: "a model in which the modulating inputs drive the regions directly does better",
}
POSITIVE_EVIDENCE = 3.0  # a log Bayes factor
OVER_ALL, OVER_EACH = (
    0.95,
    0.9,
)  # the protected exceedances that a winner needs: overall, and over a peer
Fits = Mapping[str, DcmFit]  # one participant's, by model


@dataclass(frozen=True, eq=False)
class Verdict:
    """A cohort's model selection. ``best`` leads the table, whether or not it is the ``winner``."""

    selection: pd.DataFrame
    best: str
    winner: str | None
    sentence: str


def controls(network: Network) -> dict[str, Wiring]:
    """Models outside the comparison, which tell whether a fit or a victory means anything."""
    a, b, c = (np.any(masks, axis=0) for masks in zip(*network.models.values(), strict=True))
    found = {NOISE: Wiring(a, b & False, c & False)}
    if b.any():
        found[DIRECT] = Wiring(a, b & False, c | b.any(axis=(1, 2)))
        if not any(np.array_equal(b, wiring.b) for wiring in network.models.values()):
            found[ALL_AT_ONCE] = Wiring(a, b, c)
    return found


def why_left_out(fits: Fits, network: Network) -> str:
    """Why a participant does not count, or nothing if they do."""
    if failed := [name for name in network.models if not fits[name].converged]:
        return f"the fit of {' and '.join(failed)} did not converge"
    best = max((fits[name] for name in network.models), key=lambda fit: fit.free_energy)
    if best.free_energy - fits[NOISE].free_energy < POSITIVE_EVIDENCE:
        return f"the best model explains {best.explained:.1%}, which is no better than noise"
    return ""


def judge(energies: pd.DataFrame, network: Network) -> Verdict:
    """Compare free energies, with a row for each participant and a column for each model."""
    names = list(network.models)
    total = energies[names].sum().to_numpy()
    selection = _random_effects(energies[names]).assign(
        free_energy=total, log_bayes_factor=total - total.max(), posterior=special.softmax(total)
    )
    top = selection.iloc[int(selection["exceedance"].argmax())]
    best, chance = str(top["model"]), top["protected_exceedance"]
    lead = f"{top['best']} of {len(energies)} participants; protected exceedance {chance:.3f}"
    over = {
        rival: _random_effects(energies[[best, rival]])["protected_exceedance"][0]
        for rival in energies.columns.drop([best, NOISE])
    }
    modulated = [name for name in names if network.models[name].b.any()]
    # Each modulation costs evidence, so chance alone never puts one level with a model of none.
    close = [name for name in modulated or names if over.get(name, 1) < OVER_EACH]
    doubts = [doubt for name, doubt in DOUBTS.items() if over.get(name, 1) < 0.5]

    winner = None
    if len(names) == 1:
        sentence = "There is one model, so there is nothing to compare."
    elif modulated and best not in modulated:
        among = " and ".join(modulated)
        sentence = f"No winner among {among}: the model with no modulation leads ({lead})."
    elif chance < OVER_ALL or close:
        rivals = " or ".join(close) or "the rest"
        sentence = f"No winner: {best} leads ({lead}), but is not clearly ahead of {rivals}."
    elif doubts:
        sentence = f"No winner: {best} leads ({lead}), but {', and '.join(doubts)}."
    else:
        winner, sentence = best, f"The winner is {best} ({lead})."
    return Verdict(selection.assign(winner=selection["model"] == winner), best, winner, sentence)


def parameter_rows(fit: DcmFit, wiring: Wiring, network: Network) -> Iterator[dict[str, object]]:
    """Each free connection, modulation and drive, with its posterior mean and SD."""
    regions, inputs = list(network.regions), network.inputs
    for matrix, mask in zip("ABC", wiring, strict=True):
        for place in map(tuple, np.argwhere(mask)):
            *by, to, source = place
            yield {
                "matrix": matrix,
                "source": (inputs if matrix == "C" else regions)[source],
                "target": regions[to],
                "modulator": inputs[by[0]] if by else "",
                "estimate": getattr(fit.mean, matrix)[place],
                "sd": getattr(fit.sd, matrix)[place],
            }


def group_connections(parameters: pd.DataFrame) -> pd.DataFrame:
    """Each parameter's mean over participants, with its 95% interval and t test.

    The test is against the prior mean, where data that say nothing leave everyone alike.
    """
    keys = ["protocol", "session", "model", "matrix", "source", "target", "modulator"]
    grouped = parameters.groupby(keys, sort=False)["estimate"]
    table = grouped.agg(participants="size", estimate="mean", error="sem").reset_index()
    error, freedom = table.pop("error"), table["participants"] - 1
    prior = table["matrix"].map(PRIOR_MEAN._asdict()).astype(float)
    reach, t = stats.t.ppf(0.975, freedom) * error, (table["estimate"] - prior) / error
    low, high = table["estimate"] - reach, table["estimate"] + reach
    return table.assign(low=low, high=high, t=t, p=2 * stats.t.sf(t.abs(), freedom))


def _random_effects(energies: pd.DataFrame) -> pd.DataFrame:
    evidence = energies.rename_axis("participant").melt(var_name="model", ignore_index=False)
    return select_models(evidence.assign(bic=-2 * evidence["value"]).reset_index())
