"""The real task on a virtual screen, with real key events. Checks and a benchmark use it too."""

import csv
import os
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import yaml

SCRIPT = Path(__file__).parents[1] / "run_experiment.py"
PATIENCE_SECONDS = 60


class Screen:
    """An X server with no window manager, and its keyboard."""

    def __init__(self, name):
        from Xlib.display import Display

        self.name, self.display = name, Display(name)

    def key(self, name, down):
        """Move a key, and return the time just before."""
        from Xlib import XK, X

        code = self.display.keysym_to_keycode(XK.string_to_keysym(name))
        sent = time.perf_counter()
        self.display.xtest_fake_input(X.KeyPress if down else X.KeyRelease, code)
        self.display.sync()
        return sent

    def tap(self, name, seconds=0.005):
        sent = self.key(name, True)
        time.sleep(seconds)
        self.key(name, False)
        return sent

    def picture(self):
        from PIL import ImageGrab

        return ImageGrab.grab(xdisplay=self.name)

    def windows(self):
        """The windows that are showing."""
        from Xlib import X
        from Xlib.error import BadWindow

        try:
            children = self.display.screen().root.query_tree().children
            return [w for w in children if w.get_attributes().map_state == X.IsViewable]
        except BadWindow:  # one closed while we looked
            return self.windows()


@contextmanager
def virtual_screen(size="640x480"):
    read, write = os.pipe()
    options = [
        "-displayfd",
        str(write),
        "-screen",
        "0",
        f"{size}x24",
        "-nolisten",
        "tcp",
        "-noreset",
    ]
    server = subprocess.Popen(["Xvfb", *options], pass_fds=[write], stderr=subprocess.DEVNULL)
    os.close(write)
    try:
        with os.fdopen(read) as number:
            screen = Screen(f":{number.readline().strip()}")
        try:
            yield screen
        finally:
            screen.display.close()
    finally:
        server.terminate()
        server.wait()


class Task:
    """The task's process. Its logs and what it printed are in ``folder``."""

    def __init__(self, process, folder, known):
        self.process, self.folder, self._known = process, folder, known

    @property
    def output(self):
        return (self.folder / "output.txt").read_text()

    @property
    def log(self):
        """The log that this process began, once it has."""
        return next((p for p in self.folder.glob("data/*/*.csv") if p not in self._known), None)

    def rows(self, *events):
        lines = self.log.read_text().split("\n")[:-1] if self.log else []
        return [row for row in csv.DictReader(lines) if not events or row["event"] in events]

    def wait_until(self, condition, meanwhile=lambda: None):
        give_up = time.monotonic() + PATIENCE_SECONDS
        while True:
            ended = self.process.poll() is not None
            if found := condition():
                return found
            if ended or time.monotonic() > give_up:
                raise TimeoutError(f"The task did not get there. It printed:\n{self.output}")
            meanwhile()
            time.sleep(0.05)

    def wait_for(self, event, count=1):
        self.wait_until(lambda: len(self.rows(event)) >= count)

    def exit_code(self):
        return self.process.wait(PATIENCE_SECONDS)


@contextmanager
def running(screen, folder, *arguments, command=(SCRIPT,), environment=(), terminal=None):
    """Start the task in ``folder``, and make sure that it ends. It prints to a file by default."""
    known = set(folder.glob("data/*/*.csv"))
    settings = {"DISPLAY": screen.name, "LP_NUM_THREADS": "1", "XDG_CONFIG_HOME": str(folder)}
    with (folder / "output.txt").open("w") as output:
        process = subprocess.Popen(
            [sys.executable, *command, *map(str, arguments)],
            cwd=folder,
            env=os.environ | settings | dict(environment),
            stdin=subprocess.DEVNULL,
            stdout=terminal or output,
            stderr=subprocess.STDOUT,
        )
    try:
        yield Task(process, folder, known)
    finally:
        process.kill()
        process.wait()


def write_protocol(folder, durations, name="short", p=0.5, **settings):
    """A protocol with these block lengths, and no waiting between them."""
    rows = [f"{seconds},{p},{p},{'AB'[i % 2]}\n" for i, seconds in enumerate(durations)]
    (folder / f"{name}.csv").write_text("duration,p_earn,p_free,free_snack\n" + "".join(rows))
    quick = {"blocks": f"{name}.csv", "rating_seconds": 4, "pause_seconds": 0, "closing_seconds": 0}
    return write_settings(folder / f"{name}.yaml", **quick | settings)


def write_example(folder, name, seconds, **settings):
    """A built-in protocol with every block this long, and short cues, delays and waits."""
    built_in = SCRIPT.parent / "conditions" / "protocols"
    rows = list(csv.DictReader((built_in / f"{name}.csv").read_text().splitlines()))
    for row in rows:
        row["duration"] = seconds
        row |= {"cue_seconds": seconds / 6, "cue_gap": seconds / 6} if "cues" in row else {}
        row |= {"delay": float(row["delay"]) / 4} if "delay" in row else {}
    with (folder / f"{name}.csv").open("w", newline="") as file:
        table = csv.DictWriter(file, rows[0])
        table.writeheader()
        table.writerows(rows)
    own = yaml.safe_load((built_in / f"{name}.yaml").read_text())
    for phase in own["phases"]:
        if isinstance(phase, dict) and {"instructions", "rating"} & set(phase):
            phase["seconds"] = 3
    quick = {"bin": 0.25, "rating_seconds": 4, "pause_seconds": 0.5, "closing_seconds": 1}
    quick |= {"jitter_seconds": 0.25, "baseline_seconds": 1} if "jitter_seconds" in own else {}
    (folder / f"{name}.yaml").write_text(yaml.safe_dump(own | quick | settings))
    return str(folder / f"{name}.yaml")


def write_settings(path, **settings):
    path.write_text("".join(f"{name}: {value}\n" for name, value in settings.items()))
    return str(path)
