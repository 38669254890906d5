"""Dates as MED-PC and spreadsheets write them."""

import re
from collections.abc import Collection
from contextlib import suppress
from datetime import datetime

from ....task.errors import InputError

DATE = re.compile(r"(\d+)[-/. ] ?(\d+|[A-Za-z]{3})[-/. ] ?(\d+)[ T]*(.*)")


def read_dates(texts: Collection[str], order: str | None, where: str) -> dict[str, datetime]:
    """Dates, with or without a time of day. Day and month are never guessed."""
    orders = [order] if order else ["month/day/year", "day/month/year"]
    readings = [{text: _date(text, order) for text in sorted(texts)} for order in orders]
    whole = [reading for reading in readings if all(reading.values())]
    cure = "Set dates: day/month/year, or month/day/year, in the code map."
    if not whole:
        text = next(text for text, date in readings[0].items() if not date)
        raise InputError(f"{where}: {text[:40]!r} is not a date as {orders[0]}. {cure}")
    for text, date in whole[0].items():
        if date != whole[-1][text]:
            raise InputError(f"{where}: the date {text} can be read in two ways. {cure}")
    return {text: date for text, date in whole[0].items() if date}


def _date(text: str, order: str) -> datetime | None:
    if not (match := DATE.fullmatch(text)):
        return None
    named = match[2].isalpha()
    names = (
        "year/month/day" if len(match[1]) == 4 else "day/month/year" if named else order
    ).split("/")
    year = "%Y" if len(match[names.index("year") + 1]) == 4 else "%y"
    pattern = " ".join(
        {"year": year, "month": "%b" if named else "%m", "day": "%d"}[n] for n in names
    )
    for clock in ("", " %H:%M:%S", " %H:%M", " %I:%M:%S %p", " %I:%M %p", " %H.%M.%S"):
        with suppress(ValueError):
            return datetime.strptime(" ".join(match.groups()).strip(), pattern + clock)
    return None
