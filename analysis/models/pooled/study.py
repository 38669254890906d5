"""The pooled fits to the 30 participants of Morris et al. (2017), as a population to start from."""

from functools import cache
from pathlib import Path

import pandas as pd

TABLE = Path(__file__).with_name("study.csv")
CREDIT = (
    "Fitted to the recordings of Morris, Dezfouli, Griffiths, Le Pelley and Balleine (2017), "
    "The algorithmic neuroanatomy of action-outcome learning, bioRxiv 137851, under CC BY 4.0."
)


@cache
def study_table() -> pd.DataFrame:
    """By model and parameter: the population's ``mean`` and ``sd``, then a column per person."""
    return pd.read_csv(TABLE, skiprows=1, index_col=["model", "parameter"]).sort_index()
