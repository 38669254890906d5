"""The PsychoPy dialog that asks who is being run."""

import hashlib
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..flow.plan import Plan, describe_length
from ..hardware.room import graphics
from ..protocol import names
from .preflight import Request, admit

TITLE = "Vending task"
REMEMBERED = ("protocol", "rig", "data")


def plan_by_dialog(request: Request, given: Collection[str]) -> tuple[Request, Plan] | None:
    """Ask until the answers can be run. Returns ``None`` if the operator cancels.

    What the command line has not ``given`` starts as it last was, in this folder on this computer.
    """
    with graphics():
        from psychopy import visual  # noqa: F401  (without a screen this raises; Qt would abort)

    memory, problem = _memory(), ""
    last = {name: memory.value(name) for name in REMEMBERED if name not in given}
    request = replace(request, **{name: value for name, value in last.items() if value})
    while answers := _form(request, problem).show():
        request = replace(request, **{name: _tidy(value) for name, value in answers.items()})
        request = replace(request, data=Path(request.data).expanduser())
        try:
            plan = admit(request, _confirm)
        except InputError as error:
            problem = str(error)
            continue
        if not plan.rig.trigger or _confirm(describe_length(plan.timetable, plan.rig)):
            for name in REMEMBERED:
                memory.setValue(name, str(getattr(request, name)))
            memory.sync()
            return request, plan
    return None


def _memory() -> Any:
    from PyQt6.QtCore import QSettings

    memory = QSettings("vending-task", "dialog")
    memory.beginGroup(hashlib.sha256(bytes(Path.cwd())).hexdigest()[:16])
    return memory


def _form(request: Request, problem: str) -> Any:
    form = _dialog(problem, "#c0271b")
    form.addField("participant", request.participant, label="Participant")
    form.addField("session", request.session, label="Session (for repeat visits)")
    form.addField("group", request.group, label="Group (if the study has any)")
    for kind, chosen in (("protocol", request.protocol), ("rig", request.rig)):
        form.addField(kind, chosen, choices=_including(chosen, names(kind)), label=kind.title())
    form.addField("data", str(request.data), label="Data folder")
    form.addField("replaces", request.replaces, label="Replaces (a dropout's ID)")
    form.addField("redo", request.redo, label="Redo (spoilt blocks, such as 2,5)")
    form.addField("pilot", request.pilot, label="Pilot")
    form.addField("rehearse", request.rehearse, label="Rehearse, with nobody there")
    form.validate()
    return form


def _confirm(question: str) -> bool:
    dialog = _dialog(question, "")
    dialog.validate()
    dialog.show()
    return bool(dialog.OK)


def _dialog(text: str, colour: str) -> Any:
    from psychopy import gui
    from PyQt6.QtCore import Qt

    dialog = gui.Dlg(title=TITLE)
    dialog.setMinimumWidth(460)
    if text:
        label = dialog.addText(text, colour)
        label.setTextFormat(Qt.TextFormat.PlainText)
        label.setWordWrap(True)
    return dialog


def _including(chosen: str, choices: Sequence[str]) -> list[str]:
    return list(dict.fromkeys([*choices, chosen]))


def _tidy(value: Any) -> Any:
    return value.strip() if isinstance(value, str) else value
