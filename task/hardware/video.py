"""Decode a video in ffmpeg's own process, a little ahead of the frame loop."""

import logging
import math
import queue
import threading
from collections.abc import Generator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, NamedTuple

from ..errors import InputError

SUFFIXES = (".mp4", ".mov", ".m4v", ".mkv", ".webm", ".avi", ".mpg", ".wmv")
SLACK_SECONDS = 0.5  # by which a file may be shorter than its phase; its last frame then stays
MAX_RATE, MAX_WIDTH, FRAMES_AHEAD = 30.5, 960, 10


class Clip(NamedTuple):
    """A checked video file."""

    path: Path
    seconds: float
    rate: float
    sound: bool


def read_clip(path: Path, seconds: float) -> Clip:
    """Check that a file is a video, and can be played for this long."""
    try:
        with closing(_read(path, start=max(0, seconds - SLACK_SECONDS))) as frames:
            about, whole = next(frames), next(frames, None)
    except ModuleNotFoundError as error:
        raise InputError(f"{error}. To show videos, install vending-task[task].") from None
    except (OSError, RuntimeError, LookupError, AttributeError):
        raise InputError(f"{path} is not readable as a video.") from None
    if about["duration"] and about["duration"] < seconds - SLACK_SECONDS:
        raise InputError(f"seconds is {seconds:g}, but {path} lasts {about['duration']:g} s.")
    if not whole:
        raise InputError(f"{path} is damaged or too short: it has no picture at {seconds:g} s.")
    rate = about["fps"] or 30
    rate /= math.ceil(rate / MAX_RATE)
    return Clip(path, about["duration"], rate, "audio_codec" in about)


class Decoder:
    """One showing of a clip. Its frames are RGBA, from the top row, and fit a box of pixels."""

    def __init__(self, clip: Clip, width: int, height: int) -> None:
        box = f"'min(iw,{min(width, MAX_WIDTH)})':'min(ih,{height})'"
        filters = (
            f"fps={clip.rate},scale=iw*sar:ih,scale={box}:force_original_aspect_ratio=decrease,"
            f"tpad=stop_mode=clone:stop_duration={2 * SLACK_SECONDS}"
        )
        self._frames, self._rate = _read(clip.path, filters=filters), clip.rate
        self.size: tuple[int, int] = next(self._frames)["size"]
        self._ready: queue.Queue[bytes] = queue.Queue(FRAMES_AHEAD)
        self._ready.put(next(self._frames))
        self._taken, self._closing = 0, False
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
        """End ffmpeg. If the task is killed, it ends with its pipe."""
        self._closing = True
        self.take(math.inf)
        self._thread.join(timeout=2)

    def _serve(self) -> None:
        with closing(self._frames), suppress(RuntimeError):  # which then shows as lag
            for frame in self._frames:
                if self._closing:
                    break
                self._ready.put(frame)


def _read(path: Path, start: float = 0, filters: str = "null") -> Generator[Any]:
    """What ffmpeg says of the file, and then its frames."""
    import imageio_ffmpeg

    logging.getLogger("imageio_ffmpeg").setLevel(logging.ERROR)  # it warns of any scaling
    before, after = ["-nostats", "-threads", "2", "-ss", str(start)], ["-vf", filters]
    frames: Generator[Any] = imageio_ffmpeg.read_frames(path.absolute(), "rgba", 4, before, after)
    return frames
