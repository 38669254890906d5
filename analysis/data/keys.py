"""The columns that say whose a table's rows are."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

KEY = ["participant", "session", "protocol"]


def keyed(table: pd.DataFrame) -> pd.DataFrame:
    """A table with its empty names as text again: reading a CSV turns them into NaN."""
    empty = [name for name in KEY if name in table and table[name].isna().any()]
    return table.assign(**{name: table[name].astype(object).fillna("") for name in empty})


def with_key(key: Mapping[str, str], table: pd.DataFrame) -> pd.DataFrame:
    """The table, with columns in front that say whose it is."""
    return pd.concat([pd.DataFrame(dict(key), table.index), table], axis=1)


def rows_of(table: pd.DataFrame, key: Mapping[str, object]) -> pd.DataFrame:
    """The rows whose columns hold the values in ``key``."""
    return table[np.all([table[name].to_numpy() == value for name, value in key.items()], axis=0)]
