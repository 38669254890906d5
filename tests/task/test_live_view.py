"""What the operator sees and does while a run goes on."""

import io
import logging
import sys
import threading

import pytest
from task_scripts import pulses, rows, taps

from vending.task.errors import plain_errors
from vending.task.operator.summary import summarise
from vending.task.operator.terminal import messages

UNRATED = ("duration,p_earn,ratings", "1,0,no", "1,0,no")  # each round lasts 3 s


class Console(io.TextIOWrapper):
    """A Western Windows console, in which text can be selected."""

    def __init__(self, terminal):
        super().__init__(io.BytesIO(), "cp1252", "backslashreplace", newline="")
        self.isatty, self.free = lambda: terminal, threading.Event()

    def write(self, text):
        assert self.free.wait(60)
        return super().write(text)

    @property
    def text(self):
        return self.buffer.getvalue().decode("cp1252")


def test_the_live_line_shows_each_press_at_once_and_a_silent_button(play, design, scanner, caplog):
    caplog.set_level(logging.INFO)
    script = [*pulses(0, 6), *taps("1", 0.5, 3), (11.5, "1"), (16, "escape")]
    play(script, protocol=design("duration,p_earn", "60,0"), rig=scanner())
    lines = [record.message for record in caplog.records if hasattr(record, "live")]
    for count in range(4):
        assert f"Block 1 of 1 (1:02 to go) | left {count}, right 0 | pulses 1" in lines
    assert "Block 1 of 1 (0:50 to go) | left 4, right 0 IDLE 12 s | pulses 6" in lines
    assert lines[-2].startswith("LOST pulses | ")
    assert lines[-1] == ""


@pytest.mark.parametrize("terminal", [True, False])
def test_a_blocked_console_holds_up_no_run(play, design, monkeypatch, terminal):
    monkeypatch.setattr(sys, "stderr", console := Console(terminal))
    with messages():
        log, _ = play([(1.5, "lost", "focus", "Δ is gone.")], protocol=design(*UNRATED))
        assert (log.finished, console.text) == ((1, 2), "")
        console.free.set()
    rows_left = [line.rpartition("\r")[2] for line in console.text.split("\n")]
    stays = ["Block 1 of 2", r"\u0394 is gone.", "Block 2 of 2", ""]
    if terminal:
        assert rows_left == stays
        assert max(map(len, console.text.replace("\n", "\r").split("\r"))) < 80
    else:
        assert "\r" not in console.text
        assert 0 < len([row for row in rows_left if row not in stays]) < 5


def test_a_pause_waits_for_the_gap_and_for_the_operator(play, design):
    script = [(0.5, "p"), (5, "space"), (6, "left"), (10, "p"), (12, "p")]
    log, _ = play(script, protocol=design(*UNRATED, pause_seconds=1))
    assert list(rows(log, "block_start").time) == pytest.approx([0, 11], abs=0.04)
    assert list(rows(log, "page").note) == ["paused", "pause"]
    assert log.finished == (1, 2)


def test_a_pause_can_be_undone_and_gives_way_to_a_button(play, design, scanner):
    script = [*pulses(0), (0.2, "p"), (0.5, "f9"), (0.7, "f9")]
    log, _ = play(script, protocol=design(*UNRATED), rig=scanner(right="p"))
    assert (log.finished, list(rows(log, "press").action)) == ((1, 2), ["right"])


def test_a_pause_ends_a_scan_once_its_pulses_have_stopped(play, admit, design, scanner, caplog):
    options = {"protocol": design(*UNRATED, baseline_seconds=2), "rig": scanner()}
    log, _ = play([*pulses(0, 5), (1, "p"), (9, "p"), (14, "p")], **options)
    assert "still arriving" in caplog.text
    assert rows(log, "run_end")[["time", "note"]].iloc[0].tolist() == [
        pytest.approx(14, abs=0.04),
        "paused",
    ]
    assert not [line for line in summarise(log) if "complete" in line or "lost" in line]
    planned = admit(**options, resume=True).header.about["planned"]
    assert (planned["blocks"], planned["seconds"], planned["volumes"]) == ((2,), 5, 3)


def test_output_redirected_in_a_code_page_keeps_its_signs_and_symbols(monkeypatch):
    for name in ("stdout", "stderr"):
        stream = io.TextIOWrapper(io.BytesIO(), "cp1252")
        monkeypatch.setattr(sys, name, stream)
        with plain_errors():
            print("ΔP −0.25, ν, Zoë, Łukasz", end="", file=stream, flush=True)
        assert stream.buffer.getvalue().decode("cp1252") == r"deltaP -0.25, nu, Zoë, \u0141ukasz"
