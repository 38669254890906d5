"""The PsychoPy dialog that asks who is being run."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..flow.plan import Plan, describe_length
from ..hardware.room import graphics
from ..protocol import names
from .preflight import Request, admit

TITLE = "Vending task"


def plan_by_dialog(request: Request) -> Plan | None:
    """Ask until the answers can be run. Returns ``None`` if the operator cancels."""
    with graphics():
        from psychopy import visual  # noqa: F401  (without a screen this raises; Qt would abort)

    problem = ""
    while answers := _form(request, problem).show():
        request = replace(request, **{name: _tidy(value) for name, value in answers.items()})
        request = replace(request, data=Path(request.data).expanduser())
        try:
            plan = admit(request, _confirm)
        except InputError as error:
            problem = str(error)
            continue
        if not plan.rig.trigger or _confirm(describe_length(plan.protocol, plan.rig, plan.blocks)):
            return plan
    return None


def _form(request: Request, problem: str) -> Any:
    form = _dialog(problem, "#c0271b")
    form.addField("participant", request.participant, label="Participant")
    form.addField("session", request.session, label="Session (for repeat visits)")
    for kind, chosen in (("protocol", request.protocol), ("rig", request.rig)):
        form.addField(kind, chosen, choices=_including(chosen, names(kind)), label=kind.title())
    form.addField("data", str(request.data), label="Data folder")
    form.addField("replaces", request.replaces, label="Replaces (a dropout's ID)")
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
