"""Random-effects model selection (Stephan et al., 2009; Rigoux et al., 2014).

Each participant may follow a different model. The models' frequencies in the population get a
Dirichlet posterior, by variational Bayes from a flat prior.
"""

import numpy as np
import pandas as pd
from scipy import integrate, special

from ...task.errors import InputError

PRIOR = 1.0


def select_models(fits: pd.DataFrame) -> pd.DataFrame:
    """Compare the models in ``fits``, which holds each participant once per model.

    Log evidence is −BIC / 2. Participants who lack a fit of some model are left out.

    Returns
    -------
    A row per model: the participants whom it fits ``best``; its expected ``frequency``; the
    ``exceedance`` probability that it is the most frequent; the ``omnibus_risk`` that all are
    equally frequent; and ``protected_exceedance``, which allows for that risk.
    """
    if fits.duplicated(["participant", "model"]).any():
        raise InputError(
            "fits holds a participant twice; select one protocol and one session, "
            "since repeat visits are not independent people."
        )
    models = fits["model"].unique()
    bic = fits.pivot(index="participant", columns="model", values="bic")[models].dropna()
    evidence = -bic.to_numpy(float) / 2
    counts, free_energy = _posterior(evidence)
    null = np.sum(special.logsumexp(evidence, axis=1) - np.log(len(models)))
    risk = special.expit(null - free_energy)
    exceedance = _exceedance(counts)
    return pd.DataFrame(
        {
            "model": models,
            "participants": len(bic),
            "best": np.bincount(evidence.argmax(axis=1), minlength=len(models)),
            "frequency": counts / counts.sum(),
            "exceedance": exceedance,
            "omnibus_risk": risk,
            "protected_exceedance": (1 - risk) * exceedance + risk / len(models),
        }
    )


def _posterior(evidence: np.ndarray) -> tuple[np.ndarray, float]:
    """The Dirichlet's counts, and the lower bound on the log evidence for unequal frequencies."""
    counts = prior = np.full(evidence.shape[1], PRIOR)
    for _ in range(10_000):
        assignment = special.softmax(evidence + special.digamma(counts), axis=1)
        counts, previous = prior + assignment.sum(axis=0), counts
        if np.abs(counts - previous).max() < 1e-9:
            break
    fit = np.sum(assignment * evidence + special.entr(assignment))
    return counts, fit + _log_beta(counts) - _log_beta(prior)


def _log_beta(counts: np.ndarray) -> float:
    return special.gammaln(counts).sum() - special.gammaln(counts.sum())


def _exceedance(counts: np.ndarray) -> np.ndarray:
    """The chance that each of independent gamma variables is the largest, by quadrature."""
    x = np.linspace(0, np.sqrt(special.gammainccinv(counts.max(), 1e-14)), 4001)[1:] ** 2
    shapes = counts[:, None]
    density = np.exp((shapes - 1) * np.log(x) - x - special.gammaln(shapes))
    below = special.gammainc(shapes, x)
    others = [np.delete(below, model, axis=0).prod(axis=0) for model in range(len(counts))]
    chances = integrate.simpson(density * others, x=x)
    return chances / chances.sum()
