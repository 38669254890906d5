"""Check users' settings and table rows against typed records."""

from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, TypeVar

import yaml
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from .errors import InputError
from .tables import column_name, decimal_point, read_table, read_text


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


S = TypeVar("S", bound=Settings)


def read_settings(path: Path, kind: type[S]) -> S:
    """Read a YAML file. Every value arrives as text, so ``010`` and ``no`` stay as typed."""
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
    try:
        return kind.model_validate(plain(root, ()) if root else {})
    except ValidationError as error:
        place, cause = _explain(error, kind)
        while place and place not in rows:
            place = place[:-1]
        where = f"{path}, row {rows[place]}" if place else path
        raise InputError(f"{where}: {cause}") from None


def read_rows(path: Path, kind: type[S]) -> tuple[S, ...]:
    """Read a CSV or xlsx table, one record a row."""
    fields = kind.model_fields
    table = read_table(path, [name for name, field in fields.items() if field.is_required()])
    rows = []
    for index, record in enumerate(table.records()):
        try:
            rows.append(kind.model_validate(record))
        except ValidationError as error:
            raise table.error(index, _explain(error, kind)[1]) from None
    return tuple(rows)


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
        return place, f"{cause}."
    return place, f"{name} is {fault['input'] or 'empty'}; {cause}."
