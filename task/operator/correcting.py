"""``vending-task correct``: check what an operator says of some runs, and write it beside them."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

from ..corrections import Correction, identity
from ..errors import InputError
from ..folder import conflicts, csv_files, read_corrections, read_folder, visit
from ..log import spelling
from ..log_reader import Log
from ..settings import check_values


def correct(target: Path, changes: Mapping[str, Any]) -> list[str]:
    """Correct one log, or all in a participant's folder. Returns what to tell the operator."""
    if not changes:
        raise InputError("nothing to correct was given; see vending-task correct --help.")
    folder = (target if target.is_dir() else target.parent).resolve()
    files = csv_files(folder.parent if folder.name.startswith("sub-") else folder)
    found = read_folder(files)
    chosen = [log for log in found.logs if _within(log.path, target)]
    for path, cause in found.unreadable.items():
        if _within(path, target):
            raise InputError(cause)
    others = [log for log in found.logs if log not in chosen]
    _check(target, chosen, others, changes)

    if "group" in changes:
        groups = [str(log.header.about.get("group") or "") for log in others]
        spelt, typed = {g.casefold(): g for g in groups}, " ".join(changes["group"].split())
        changes = {**changes, "group": spelt.get(typed.casefold(), typed)}

    earlier = read_corrections(path.parent for path in files)
    made = {}
    taken = {(*visit(log.header), log.header.run) for log in others}
    for log in sorted(chosen, key=lambda log: log.header.run):
        new = _updated(log, earlier, changes).apply(log).header
        run = log.header.run
        while (*visit(new), run) in taken:
            run += 1
        taken.add((*visit(new), run))
        made[log] = _updated(log, earlier, {**changes, **({"run": run} if run != new.run else {})})
    old = chosen[0].header.participant
    for log in others if "group" in changes else ():  # a group is the person's, in every log
        if log.header.participant == changes.get("participant", old):
            made[log] = _updated(log, earlier, {"group": changes["group"]})
    if "participant" in changes and all(log.header.participant != old for log in others):
        for log in others:
            if log.header.about.get("replaces") == old:
                made[log] = _updated(log, earlier, {"replaces": changes["participant"]})

    lines = [f"Wrote {correction.save(log.path)}" for log, correction in made.items()]
    lines.append("The logs are unchanged. To undo a correction, delete its file.")
    return lines + [f"CHECK: {conflict.message}" for conflict in conflicts(read_folder(files).logs)]


def block_numbers(option: str, text: str, finished: Iterable[int]) -> list[int]:
    """The blocks in ``2,5``, each of which must have been finished."""
    typed, allowed = text.replace(",", " ").split(), [str(block) for block in sorted(finished)]
    if not set(typed) <= set(allowed):
        raise InputError(
            f"{option} is {text}; the finished blocks are {','.join(allowed) or 'none'}."
        )
    return sorted(set(map(int, typed)))


def _within(path: Path, target: Path) -> bool:
    return path.resolve().is_relative_to(target.resolve())


def _check(
    target: Path, chosen: Sequence[Log], others: Sequence[Log], changes: Mapping[str, Any]
) -> None:
    if not chosen:
        raise InputError(f"{target} is no log, is a copy of one, or holds none.")
    if len({log.header.participant for log in chosen}) > 1:
        raise InputError(f"{target} holds the logs of several people. Name one log or folder.")
    if chosen[1:] and "spoilt" in changes:
        raise InputError(f"{target} holds several runs. Name the log that has the spoilt block.")
    for name in ("session", "protocol"):
        if name in changes and len({getattr(log.header, name) for log in chosen}) > 1:
            raise InputError(f"{target} holds more than one {name}. Name the log to correct.")
    people = {log.header.participant for log in others}
    if (dropout := changes.get("replaces")) and dropout not in people:
        raise InputError(f"--replaces is {dropout}, but nobody else has that ID.")
    if (new := changes.get("participant")) and new not in people | {chosen[0].header.participant}:
        for old in people:
            if spelling(old) == spelling(new):
                raise InputError(f"--participant is {new}, but the study spells it {old}.")


def _updated(
    log: Log, earlier: Mapping[tuple[str, str], Correction], changes: Mapping[str, Any]
) -> Correction:
    """The log's correction so far, with these changes on top."""
    name, started = key = identity(log.recorded)
    values = earlier.get(key, Correction(log=name, started=started)).model_dump()
    new = {name: value for name, value in changes.items() if name != "reason"}
    if "spoilt" in new:
        blocks = block_numbers("--spoilt", new["spoilt"], log.finished)
        reason = changes.get("reason", "no reason given")
        new["spoilt"] = values["spoilt"] | dict.fromkeys(blocks, reason)
    made = datetime.now(timezone.utc).isoformat(timespec="milliseconds")
    return check_values(values | new | {"made": made}, Correction)
