"""Decode a video in ffmpeg's own process, a little ahead of the frame loop."""

import io
import math
import queue
import re
import subprocess
import threading
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from PIL import Image

from ..errors import InputError

SUFFIXES = (".mp4", ".mov", ".m4v", ".mkv", ".webm", ".avi", ".mpg", ".wmv")
SLACK_SECONDS = 0.5  # by which a file may be shorter than its phase; its last frame then stays
MAX_RATE, MAX_WIDTH, FRAMES_AHEAD = 30.5, 960, 10


class Clip(NamedTuple):
    """A checked video file. Its ``size`` is as it should look, and ``seconds`` 0 if unknown."""

    path: Path
    size: tuple[int, int]
    seconds: float
    rate: float
    sound: bool


def read_clip(path: Path, seconds: float) -> Clip:
    """Check that a file is a video, and can be played for this long."""
    near_the_end = max(0, seconds - SLACK_SECONDS)
    one_picture = ["-frames:v", "1", "-vf", "scale=iw*sar:ih", "-c:v", "bmp", "-f", "image2pipe"]
    done = subprocess.run(_ffmpeg(path, near_the_end, one_picture), capture_output=True)
    about = done.stderr.decode(errors="replace")
    if not (stream := re.search(r"Stream .*Video: .*?([\d.]+)k? (fps|tbr)", about)):
        raise InputError(f"{path} is not readable as a video.")
    clock = re.search(r"Duration: (\d+):(\d+):([\d.]+)", about)
    length = 3600 * int(clock[1]) + 60 * int(clock[2]) + float(clock[3]) if clock else 0
    if 0 < length < near_the_end:
        raise InputError(f"seconds is {seconds:g}, but {path} lasts {length:g} s.")
    if not done.stdout:
        raise InputError(f"{path} is damaged or too short: it has no picture near {seconds:g} s.")
    size, rate = Image.open(io.BytesIO(done.stdout)).size, float(stream[1])
    return Clip(path, size, length, rate / math.ceil(rate / MAX_RATE), "Audio: " in about)


class Decoder:
    """One showing of a clip. Its frames are RGBA, from the top row, and fit a box of pixels."""

    def __init__(self, clip: Clip, width: int, height: int) -> None:
        shrink = min(1, min(width, MAX_WIDTH) / clip.size[0], height / clip.size[1])
        self.size = across, down = [max(1, round(side * shrink)) for side in clip.size]
        filters = f"fps={clip.rate},scale={across}:{down},tpad=stop_mode=clone:stop_duration=1"
        self._process = subprocess.Popen(
            _ffmpeg(clip.path, 0, ["-vf", filters, "-pix_fmt", "rgba", "-f", "rawvideo"]),
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        self._ready: queue.Queue[bytes] = queue.Queue(FRAMES_AHEAD)
        self._rate, self._taken = clip.rate, 0
        if not self._read():
            raise InputError(f"{clip.path} cannot be played from its start.")
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def take(self, age: float) -> bytes | None:
        """The newest frame due ``age`` seconds in, unless it was taken before. Never waits."""
        frame = None
        with suppress(queue.Empty):
            while self._taken <= age * self._rate:
                frame = self._ready.get_nowait()
                self._taken += 1
        return frame

    def lag(self, age: float) -> float:
        """By how many seconds the next frame is overdue."""
        return age - self._taken / self._rate

    def close(self) -> None:
        """End ffmpeg. If the task is killed instead, ffmpeg ends with its pipe."""
        self._process.kill()
        while self._thread.is_alive():
            self.take(math.inf)
            self._thread.join(0.01)

    def _serve(self) -> None:
        with self._process:
            while self._read():
                pass

    def _read(self) -> bool:
        length, pipe = 4 * math.prod(self.size), self._process.stdout
        frame = pipe.read(length) if pipe else b""
        if whole := len(frame) == length:
            self._ready.put(frame)
        return whole


def _ffmpeg(path: Path, start: float, output: list[str]) -> list[str]:
    try:
        from imageio_ffmpeg import get_ffmpeg_exe
    except ModuleNotFoundError as error:
        raise InputError(f"{error}. To show videos, install vending-task[task].") from None
    source = ["-threads", "2", "-ss", str(start), "-i", f"file:{path.absolute()}"]
    return [get_ffmpeg_exe(), "-nostdin", *source, *output, "-"]
