"""Check users' settings and table rows against typed records."""

from collections.abc import Mapping
from contextlib import suppress
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, TypeVar

import yaml
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    field_validator,
)

from .errors import InputError
from .tables import GROUPED, REMARKS, column_name, decimal_point, read_table, read_text


def _number(value: object) -> object:
    if not isinstance(value, str):
        return value
    text = decimal_point(value)
    return float(text[:-1]) / 100 if text.endswith("%") else text


Number = Annotated[float, BeforeValidator(_number), Field(allow_inf_nan=False)]
Probability = Annotated[Number, Field(ge=0, le=1)]
Lowered = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)


class Settings(BaseModel):
    """A frozen record that refuses names it does not know."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    @field_validator("*", mode="wrap")
    @classmethod
    def _unambiguous(
        cls, value: Any, read: ValidatorFunctionWrapHandler, info: ValidationInfo
    ) -> Any:
        """Refuse a number that could be meant two ways. The context is the thousands' mark."""
        result, grouped = read(value), isinstance(value, str) and GROUPED.fullmatch(value)
        if grouped and isinstance(result, float) and grouped[1] == (info.context or ","):
            whole = value.replace(grouped[1], "")
            with suppress(ValidationError):  # if that is out of range, there is one reading
                read(whole)
                raise ValueError(f"that could mean {result:g} or {whole}, so write one of those")
        return result


S = TypeVar("S", bound=Settings)


def read_settings(path: Path, kind: type[S]) -> S:
    """Read a YAML file. Every value arrives as text, so ``010`` and ``no`` stay as typed."""
    try:
        return kind.model_validate(_parse(path)[0])
    except ValidationError as error:
        place, cause = _explain(error, kind)
        raise InputError(f"{locate(path, *place)}: {cause}") from None


def locate(path: Path, *place: str) -> str:
    """A YAML file, with the row of a setting if the file holds it. Lists count from ``"0"``."""
    rows = _parse(path)[1]
    while place and place not in rows:
        place = place[:-1]
    return f"{path}, row {rows[place]}" if place else str(path)


def read_rows(path: Path, kind: type[S]) -> tuple[S, ...]:
    """Read a CSV or xlsx table, one record a row. A column of remarks is passed over."""
    return tuple(numbered_rows(path, kind).values())


def numbered_rows(path: Path, kind: type[S]) -> dict[int, S]:
    """``read_rows``, by each row's number in a spreadsheet."""
    fields = kind.model_fields
    table = read_table(path, [name for name in fields if fields[name].is_required()], fields)
    rows = {}
    for index, record in enumerate(table.records()):
        cells = {name: cell for name, cell in record.items() if name not in REMARKS}
        try:
            rows[table.numbers[index]] = kind.model_validate(cells, context=table.thousands_mark)
        except ValidationError as error:
            raise table.error(index, _explain(error, kind)[1]) from None
    return rows


def check_values(values: Mapping[str, Any], kind: type[S]) -> S:
    """Check values from the command line."""
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        raise InputError(_explain(error, kind)[1]) from None


def _parse(path: Path) -> tuple[object, dict[tuple[str, ...], int]]:
    """A YAML file's values, and the row of each."""
    rows: dict[tuple[str, ...], int] = {}

    def plain(node: yaml.Node, place: tuple[str, ...]) -> object:
        if len(rows) > 10_000 or len(place) > 10:
            raise InputError(f"{path}: too many settings, or nested too deeply.")
        rows.setdefault(place, node.start_mark.line + 1)
        if isinstance(node, yaml.SequenceNode):
            return [plain(item, (*place, str(i))) for i, item in enumerate(node.value)]
        if not isinstance(node, yaml.MappingNode):
            return node.value
        values = {}
        for key, value in node.value:
            name = str(key.value) if place else column_name(str(key.value))
            rows[(*place, name)] = row = key.start_mark.line + 1
            if name in values:
                raise InputError(f"{path}, row {row}: {name} is set twice.")
            values[name] = plain(value, (*place, name))
        return values

    try:
        root = yaml.compose(read_text(path), yaml.BaseLoader)
    except yaml.MarkedYAMLError as error:
        row = error.problem_mark.line + 1 if error.problem_mark else 1
        raise InputError(f"{path}, row {row}: not valid YAML: {error.problem}.") from None
    except yaml.YAMLError as error:
        raise InputError(f"{path}: not valid YAML: {error}") from None
    return plain(root, ()) if root else {}, rows


def _explain(error: ValidationError, kind: type[Settings]) -> tuple[tuple[str, ...], str]:
    """The place and cause of one fault. A misspelt name goes first: it causes others."""
    fault: Any = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
    place = tuple(map(str, fault["loc"]))
    name = next((part for part in reversed(place) if not part.isdigit()), "")
    cause = fault["msg"].removeprefix("Value error, ").replace("Input should", "it must")
    if fault["type"] == "extra_forbidden":
        near = get_close_matches(name, kind.model_fields, 1) if len(place) == 1 else []
        return place, f"{name} is not a known setting" + (f"; is it {near[0]}?" if near else ".")
    if fault["type"] == "missing":
        return place, f"{name} is missing."
    if not name or isinstance(fault["input"], dict):
        return place, f"{name}: {cause}." if name else f"{cause}."
    return place, f"{name} is {fault['input'] or 'empty'}; {cause}."
