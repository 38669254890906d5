"""Play a short run in the real window, and fit the models to its log. Arguments go to the task."""

import os
import subprocess
import sys
import sysconfig
import time
from pathlib import Path

PROGRAMS = Path(sysconfig.get_path("scripts"))
VIRTUAL_SCREEN = ["xvfb-run", "--auto-servernum", "--server-args=-screen 0 1280x800x24"]


def run(*command: str | Path) -> None:
    if status := subprocess.call(command):
        sys.exit(status)


if __name__ == "__main__":
    folder = Path("demo", time.strftime("%Y%m%d-%H%M%S"))
    options = ["--participant", "demo", "--protocol", "demo", "--windowed", *sys.argv[1:]]
    task = [PROGRAMS / "vending-task", "run", "--data", folder / "data", *options]
    if sys.platform == "linux" and not os.environ.get("DISPLAY"):
        print("There is no display, so a simulated participant plays on a virtual one.", flush=True)
        task = [*VIRTUAL_SCREEN, *task, "--rehearse"]
    run(*task)
    print("Fitting. The first fit also compiles the models.", flush=True)
    analysis = PROGRAMS / "vending-analysis"
    run(analysis, "fit", folder / "data", "--pilots", "--out", folder / "results")
