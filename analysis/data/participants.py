"""The optional participants table: who is in which group, and who is excluded and why."""

import logging
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

import pandas as pd

from ...task.errors import InputError
from ...task.log import Header
from ...task.tables import REMARKS, NoHeaderError, Table, read_table

YES = {"yes", "y", "true", "1", "x"}
NO = {"no", "n", "false", "0", ""}
MISSING = {"n/a", "na", "#n/a", "nan", "null", "missing", "-", "–", ".", "?"}
MAX_GROUPS = 12
MAX_GROUP_NAME = 40
COLUMNS = ["participant", "group", "exclude", "reason"]
logger = logging.getLogger(__name__)


def read_participants(
    path: str | Path | None,
    known: Iterable[str],
    used: Collection[str] = (),
    headers: Iterable[Header] = (),
) -> pd.DataFrame:
    """Read a participants table, and check it against the IDs that have logs.

    Parameters
    ----------
    path
        A CSV, TSV or xlsx file with the column ``participant``, and any of ``group``, ``exclude``
        (yes or no) and ``reason``. With ``None``, everyone is included and has no group.
    known
        The IDs in the logs, such as ``logs["participant"].unique()``.
    used
        Further columns that the caller will read.
    headers
        The logs' headers, whose groups count if the table gives none.

    Returns
    -------
    A row for each known ID, in order: ``participant``, ``group`` (empty for none), ``exclude``
    and ``reason``. ``attrs["notes"]`` names what the table and the logs do not share.
    """
    rows = {name: (name, "", False, "") for name in sorted(set(known))}
    notes: list[str] = []
    if path is not None:
        table = read_participants_table(Path(path))
        listed, notes = _listed(table, list(rows), used)
        if any(group for _, group, _, _ in listed.values()):
            everyone = (rows | listed).values()
            if loose := [name for name, group, out, _ in everyone if not group and not out]:
                notes.append(f"{path} gives no group for {', '.join(loose)}.")
        rows |= listed
    participants = pd.DataFrame(rows.values(), columns=COLUMNS).astype({"exclude": bool})
    logged = _logged_groups(headers)
    notes += _disagreements(included(participants, participants), logged, path)
    if not participants["group"].any():
        participants["group"] = [logged[n][0] if len(logged[n]) == 1 else "" for n in rows]
    for note in notes:
        logger.warning(note)
    participants.attrs["notes"] = tuple(notes)
    return participants


def read_participants_table(path: Path) -> Table:
    """The table's cells, with BIDS's ``participant_id`` as ``participant`` and ``n/a`` as empty."""
    try:
        table = read_table(path, ["participant"])
    except NoHeaderError as error:
        try:
            table = read_table(path, ["participant_id"])
        except NoHeaderError:
            raise error from None
    columns = {
        name: ["" if cell.strip().lower() in MISSING else cell for cell in cells]
        for name, cells in table.columns.items()
    }
    ids = table.columns["participant" if "participant" in columns else "participant_id"]
    columns.pop("participant_id", None)
    return replace(table, columns=columns | {"participant": ids})


def owners(table: Table, known: Iterable[str]) -> list[str | None]:
    """The known ID that each row names, in any letter case and with or without ``sub-``."""
    names = list(known)
    spellings = {f"sub-{name.lower()}": name for name in names} | {n.lower(): n for n in names}
    return [spellings.get(typed.strip().lower()) for typed in table.columns["participant"]]


def included(logs: pd.DataFrame, participants: pd.DataFrame) -> pd.DataFrame:
    """The rows of ``logs``, or of any table with a ``participant`` column, not excluded."""
    excluded = participants["participant"][participants["exclude"]]
    return logs[~logs["participant"].isin(excluded)] if len(excluded) else logs


def _logged_groups(headers: Iterable[Header]) -> Mapping[str, list[str]]:
    """The groups in each participant's logs, in their first spelling. MED-PC's 0 is none."""
    groups, spellings = defaultdict[str, list[str]](list), dict[str, str]()
    for header in headers:
        typed = str(header.about.get("group") or "")
        group, own = spellings.setdefault(_folded(typed), typed), groups[header.participant]
        if group not in ("", *["0"] * (header.species == "rat"), *own):
            own.append(group)
    return groups


def _disagreements(
    people: pd.DataFrame, logged: Mapping[str, list[str]], path: str | Path | None
) -> Iterator[str]:
    """Whose logs give several groups or, with a table of groups, another of its own."""
    tabled = set(map(_folded, people["group"])) - {""}
    for name, group in zip(people["participant"], people["group"], strict=True):
        own = sorted(logged[name])
        if group and tabled.intersection(map(_folded, own)) - {_folded(group)}:
            yield f"{name} counts as {group}, by {path}, but was logged as {', '.join(own)}."
        elif own[1:] and not tabled:
            yield (
                f"{name} has no group, since its files give several: {', '.join(own)}. "
                "Give the groups in a participants table."
            )


def _folded(group: str) -> str:
    return unicodedata.normalize("NFKC", group).casefold().rstrip(".")


def _listed(
    table: Table, known: list[str], used: Collection[str]
) -> tuple[dict[str, tuple[str, str, bool, str]], list[str]]:
    """The table's rows by ID, and notes on what in it is not used."""
    unused = [name for name in table.columns if name not in (*COLUMNS, *REMARKS, *used)]
    for column in unused:
        for meant in {"group", "exclude"}.difference(table.columns):
            if column.startswith(meant[:4]) or sorted(column) == sorted(meant):
                raise InputError(f"{table.path}: the column {column} is not known; is it {meant}?")
    notes = [f"{table.path}: columns not used: {', '.join(unused)}."] if unused else []
    if not table.numbers:
        notes.append(f"{table.path} lists nobody.")

    rows: dict[str, tuple[str, str, bool, str]] = {}
    groups: dict[str, str] = {}
    for index, (record, name) in enumerate(zip(table.records(), owners(table, known), strict=True)):
        typed, exclude = record.get("participant", ""), _exclude(table, index, record)
        if name is None:
            _refuse_unknown(table, index, typed, known)
            if exclude:  # a slip in this ID would leave its owner in the analysis
                raise table.error(index, f"participant {typed} is excluded, but has no log.")
            notes.append(f"{table.path}, row {table.numbers[index]}: {typed} has no log.")
        elif name in rows:
            raise table.error(index, f"participant {name} is listed twice.")
        else:
            if "reason" in record and "exclude" not in record:
                notes.append(f"{table.path}: {name} has a reason, but is not excluded.")
            group = _group(table, index, record, groups)
            rows[name] = (name, group, exclude, record.get("reason", ""))
    return rows, notes


def _refuse_unknown(table: Table, index: int, typed: str, known: list[str]) -> None:
    """Refuse an empty ID, and one that a spreadsheet has treated as a number."""
    if not typed:
        raise table.error(index, "participant is empty.")
    digits = typed.replace(",", ".").removesuffix(".00").removesuffix(".0").lstrip("0")
    for name in known:
        if name.lstrip("0") == digits:
            raise table.error(
                index,
                f"participant is {typed}, but the logs have {name}. A spreadsheet may have "
                f"changed it: format the column as text, or write sub-{name}.",
            )


def _exclude(table: Table, index: int, record: dict[str, str]) -> bool:
    word = record.get("exclude", "")
    if word.lower() not in YES | NO:
        raise table.error(index, f"exclude is {word}; it must be yes, no or empty.")
    return word.lower() in YES


def _group(table: Table, index: int, record: dict[str, str], seen: dict[str, str]) -> str:
    """A row's group, in its first spelling: ``Control`` and ``control`` are one group."""
    group = " ".join(record.get("group", "").split())
    if len(group) > MAX_GROUP_NAME or any(letter < " " for letter in group):
        raise table.error(index, f"group must be at most {MAX_GROUP_NAME} printable characters.")
    if group:
        group = seen.setdefault(_folded(group), group)
    if len(seen) > MAX_GROUPS:
        raise table.error(index, f"{group} is group {len(seen)}; the limit is {MAX_GROUPS}.")
    return group
