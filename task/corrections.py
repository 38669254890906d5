"""Put a run's record right in a small file beside its log, which stays as it was written."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import yaml
from pydantic import AfterValidator, Field

from .log import SAFE_NAME, Header
from .log_reader import Log
from .settings import Settings

SUFFIX = ".correction.yaml"
MAX_GROUP_NAME = 40

Name = Annotated[str, Field(pattern=f"^{SAFE_NAME}$")]


def tidy_group(group: str) -> str:
    """A group's name, with single spaces."""
    name = " ".join(group.split())
    if len(name) > MAX_GROUP_NAME or not name.isprintable():
        raise ValueError(f"it must be at most {MAX_GROUP_NAME} printable characters")
    return name


class Correction(Settings):
    """What is true of the run that ``log`` and ``started`` name, whatever its file is called now.

    Of several for one run, the one ``made`` last holds.
    """

    log: str
    started: str
    made: str = ""
    participant: Name | None = None
    session: Annotated[str, Field(pattern=f"^({SAFE_NAME})?$")] | None = None
    protocol: Name | None = None
    run: Annotated[int, Field(ge=1)] | None = None
    group: Annotated[str, AfterValidator(tidy_group)] | None = None
    replaces: Name | None = None
    pilot: bool | None = None
    spoilt: dict[int, str] = Field(default_factory=dict)  # each block's reason

    def apply(self, log: Log) -> Log:
        """The log as it should have been."""
        given = self.model_dump(exclude_none=True, exclude={"log", "started", "made", "spoilt"})
        about = dict(log.recorded.about, corrected=sorted(given))
        about |= {name: given.pop(name) for name in ("group", "replaces") if name in given}
        header = replace(log.recorded, **given, about=about)
        spoilt = {block: f"spoilt ({reason})" for block, reason in self.spoilt.items()}
        return replace(log, header=header, spoilt=spoilt)

    def save(self, log: Path) -> Path:
        """Write it beside the log."""
        path = log.with_suffix(SUFFIX)
        values = self.model_dump(exclude_defaults=True)
        path.write_text(yaml.safe_dump(values, sort_keys=False, allow_unicode=True), "utf-8")
        return path


def identity(header: Header) -> tuple[str, str]:
    """A correction's ``log`` and ``started`` for the run with this recorded header."""
    return header.name, header.started
