"""A Windows computer under Debian's Wine 8, with Python where winget would put it.

Needs ``wine wine64 gcc-mingw-w64-x86-64-win32`` from Debian, and ``micromamba``. It is built once,
in the user's cache; delete that folder to start afresh.
"""

import os
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
from Xlib.error import BadWindow
from Xlib.protocol.event import ClientMessage

PREFIX = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "vending-task-wine"
ACCOUNT = "Zoë Müller"
DRIVE = PREFIX / "drive_c"
HOME = DRIVE / "users" / ACCOUNT
PYTHON = HOME / "AppData/Local/Programs/Python/Python311"
LIBRARY = DRIVE / "windows/system32/bcryptprimitives.dll"

# Where Wine 8 differs from Windows: pydantic needs a DLL, pyserial cannot list ports, Dask waits
# for ever for a clock that ticks coarsely, and no later Qt loads.
MISSING_DLL = "LIBRARY bcryptprimitives\nEXPORTS\nProcessPrng = advapi32.SystemFunction036\n"
PATCHES = """import sys, time, types
ports = sys.modules["serial.tools.list_ports_windows"] = types.ModuleType("ports")
ports.comports = lambda include_links=False: []
for name in ("time", "monotonic"):
    setattr(time, name, lambda clock=getattr(time, name): int(clock() * 64) / 64)
"""
OLDER_QT = "PyQt6==6.4.2\nPyQt6-Qt6==6.4.3\n"


def windows(path: Path) -> str:
    """What Windows calls a path."""
    drive, rest = ("C:", path.relative_to(DRIVE)) if DRIVE in path.parents else ("Z:", path)
    return f"{drive}\\" + str(rest).lstrip("/").replace("/", "\\")


def settings(display: str) -> dict[str, str]:
    """The environment for ``wine``. Of ours it keeps the network's settings, and the test data."""
    ours = {k: v for k, v in os.environ.items() if not k.startswith(("PYTHON", "PIP_", "TMP"))}
    paths = {k: os.environ.get(k, "") for k in ("PIP_CERT", "VENDING_TEST_DATA")}
    return {
        **ours,
        **{name: windows(Path(path).resolve()) for name, path in paths.items() if path},
        **{k: v for k, v in os.environ.items() if k == "PIP_INDEX_URL"},
        "DISPLAY": display,
        "USER": ACCOUNT,
        "LC_ALL": "C.UTF-8",
        "LP_NUM_THREADS": "1",
        "OPENBLAS_NUM_THREADS": "1",  # as in test.sh
        "WINEPREFIX": str(PREFIX),
        "WINEDEBUG": "-all",
        "WINEDLLOVERRIDES": "mscoree,mshtml=;ucrtbase=n,b;winedbg.exe,winemenubuilder.exe=d",
        "PIP_CONSTRAINT": r"C:\constraints.txt",
        "PYTHONPATH": r"C:\patches",
    }


class Computer:
    """Runs Windows programs. ``python`` and the project's commands are those that were set up."""

    def __init__(self, screen):
        self.screen, self.settings = screen, settings(screen.name)

    def open(self, program, *words, folder, stdin=subprocess.DEVNULL):
        """Python starts under Wine only if it prints to pipes or a console."""
        own = [windows(path) for path in HOME.glob(f".vending-task/*/Scripts/{program}.exe")]
        streams = {"stdin": stdin, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        command = ["wine", *(own or [program]), *words]
        return subprocess.Popen(command, cwd=folder, env=self.settings, **streams)

    def run(self, *command, folder, status=0):
        """What a program prints, which must be cp1252."""
        process = self.open(*command, folder=folder)
        said = process.communicate()[0].decode("cp1252")
        if process.returncode != status:
            sys.exit(f"{said}\nFAILED: {' '.join(command)} ended with {process.returncode}")
        return said

    def start(self, *command, folder):
        """Start a program, whose output goes on into ``output.txt``."""
        process = self.open(*command, folder=folder)
        with (folder / "output.txt").open("w") as file:
            escape = ["sed", "--unbuffered", r"s/[\x80-\xff]/?/g"]
            subprocess.Popen(escape, stdin=process.stdout, stdout=file, env={"LC_ALL": "C"})
        return process

    def processes(self, *words):
        """This computer's processes with all these words in their command lines."""
        return [
            process
            for process in psutil.process_iter(["cmdline", "environ"])
            if (process.info["environ"] or {}).get("WINEPREFIX") == str(PREFIX)
            and all(word in " ".join(process.info["cmdline"] or []) for word in words)
        ]

    def x(self, *command):
        """Run one of X's own tools on its screen."""
        return subprocess.run(command, env=self.settings, capture_output=True, text=True).stdout

    def window(self, program):
        """The program's top window, if it shows one."""
        with suppress(BadWindow):  # one closed while we looked
            own = [w for w in self.screen.windows() if program in (w.get_wm_class() or ())]
            return next((w for w in reversed(own) if w.get_geometry().width > 1), None)

    def focus(self, program):
        """Give the keyboard to a program, as a window manager would."""
        self.x("xdotool", "windowfocus", "--sync", str(self.window(program).id))
        time.sleep(0.5)

    def close_console(self):
        """Click on the console's X."""
        display, window = self.screen.display, self.window("conhost.exe")
        kind, delete = map(display.intern_atom, ("WM_PROTOCOLS", "WM_DELETE_WINDOW"))
        window.send_event(
            ClientMessage(window=window, client_type=kind, data=(32, [delete, 0, 0, 0, 0]))
        )
        display.sync()


@contextmanager
def computer(screen):
    """Switch it on, and end all its programs afterwards."""
    pc = Computer(screen)
    try:
        if not LIBRARY.exists():
            _build(pc.settings)
        (DRIVE / "patches").mkdir(exist_ok=True)
        (DRIVE / "patches" / "sitecustomize.py").write_text(PATCHES)
        (DRIVE / "constraints.txt").write_text(OLDER_QT)
        yield pc
    finally:
        pc.x("wineserver", "--kill")
        pc.x("wineserver", "--wait")


def _build(environment: dict[str, str]) -> None:
    def run(*command: str | Path) -> None:
        if subprocess.call(command, env=environment, stdout=subprocess.DEVNULL):
            sys.exit(f"FAILED: {command[0]}\n{__doc__}")

    PREFIX.mkdir(parents=True, exist_ok=True)
    run("wine", "winecfg", "-v", "win10")
    conda = ["--yes", "--quiet", "--channel", "conda-forge", "--platform", "win-64"]
    run("micromamba", "create", *conda, "--prefix", PYTHON, "python=3.11")
    exports = PREFIX / "exports.def"
    exports.write_text(MISSING_DLL)
    run("x86_64-w64-mingw32-gcc", "-shared", "-o", LIBRARY, exports)
