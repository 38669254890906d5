"""Compare fitted models, as the paper's Table 1 does."""

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from ...task.errors import InputError
from ..data.keys import KEY, keyed

EVIDENCE = 3  # the log Bayes factor beyond which a participant counts for or against


def compare(fits: pd.DataFrame, reference: str | None = None) -> pd.DataFrame:
    """Sum each model's fits over participants, and weigh it against a reference model.

    Parameters
    ----------
    fits
        Rows of ``fit``'s table, which are pooled: pass one protocol and session. A column
        ``chance_nll`` gives the nll of guessing, where a choice has more than two options.
    reference
        By default ``static``, or else ``repeat``, or else the model with the worst BIC.

    Returns
    -------
    A row per model. ``likelihood`` is the participants' mean likelihood per choice. ``pseudo_r2``
    and the likelihood-ratio test (``chi2``, ``df``, ``p``) are against guessing.
    ``log_bayes_factor`` is half the BIC's lead over the reference, and ``n_for`` and ``n_against``
    count the participants whose own lies beyond ±3.
    """
    key = [name for name in KEY if name in fits]
    fits = keyed(fits).assign(
        chance_nll=fits.get("chance_nll", fits["n_choices"] * np.log(2)),
        likelihood=np.exp(-fits["nll"] / fits["n_choices"]),
    )
    wide = fits.pivot(index=key, columns="model", values=["bic", "n_choices"])
    if (pd.DataFrame(wide["n_choices"]).nunique(axis=1, dropna=False) > 1).any():
        raise InputError("models can be compared only where they cover the same choices.")
    bic = pd.DataFrame(wide["bic"])
    if reference is None:
        reference = next((n for n in ("static", "repeat") if n in bic), str(bic.sum().idxmax()))
    if reference not in bic:
        raise InputError(f"reference is {reference}; it must be one of {', '.join(bic.columns)}.")

    evidence = bic.rsub(bic[reference], axis=0) / 2
    models = fits.groupby("model", sort=False)
    total = models[["n_choices", "n_parameters", "nll", "chance_nll", "bic"]].sum()
    chi2 = 2 * (total["chance_nll"] - total["nll"])
    columns = {
        "participants": models.size(),
        "n_choices": total["n_choices"],
        "nll": total["nll"],
        "likelihood": models["likelihood"].mean(),
        "chi2": chi2,
        "df": total["n_parameters"],
        "p": chdtrc(total["n_parameters"], chi2.clip(lower=0)),
        "pseudo_r2": 1 - total["nll"] / total["chance_nll"],
        "bic": total["bic"],
        "reference": reference,
        "log_bayes_factor": evidence.sum(),
        "n_for": (evidence > EVIDENCE).sum(),
        "n_against": (evidence < -EVIDENCE).sum(),
    }
    return pd.DataFrame(columns, index=total.index).reset_index()


def comparisons(fits: pd.DataFrame) -> pd.DataFrame:
    """``compare`` for each protocol and session, without and with the repeat term (``repeat``)."""
    marked = keyed(fits).assign(repeat=fits["model"].str.contains(r"(?:^|\+)repeat$"))
    names = ["protocol", "session", "repeat"]
    tables = {key: compare(rows) for key, rows in marked.groupby(names)}
    return pd.concat(tables, names=names).reset_index(names).reset_index(drop=True)
