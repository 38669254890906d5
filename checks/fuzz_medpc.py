"""Fuzz the MED-PC reader: ``python checks/fuzz_medpc.py [--cases 20000] [--seed 1]``.

Sound files are damaged at random and imported. Each must give logs that read back with the printed
counts, or an ``InputError`` and no logs. One that was only cut short must also give no event that
the whole file lacks. Failing files are saved, to become tests.
"""

import argparse
import logging
import random
import sys
import time
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

from vending.analysis import read_logs
from vending.analysis.rats import import_rats, read_rats
from vending.task.errors import InputError

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from medpc_files import medpc_file, printout

PACKINGS = {
    "time.code": lambda stamps: {"C": [f"{t}.{c:03}" for t, c in stamps]},
    "time*10000+code": lambda stamps: {"C": [f"{t}{c:04}.000" for t, c in stamps]},
    "code*10000+time": lambda stamps: {"C": [f"{c}{t:04}.000" for t, c in stamps]},
    "separate": lambda stamps: {
        letter: [f"{t}.000" for t, c in stamps if c == code]
        for letter, code in zip("ABD", (1, 10, 100), strict=True)
    },
    "paired": lambda stamps: {
        "C": [f"{t}.000" for t, _ in stamps],
        "E": [f"{c}.000" for _, c in stamps],
    },
}
PIECES = [
    *(bytes([byte]) for byte in b"\0\r\n\t\x1a\x81\xa0\xb2\xff\\:;,.-/ 09CE"),
    *(text.encode() for text in ("Start Date: ", "C:\r\n", "-987.987", "1e999", "nan", "٣", "²")),
    *(b"9" * length for length in (12, 17, 30, 5000)),
    b"\r\nSubject: ../x\r\n",
    b"\r\ntime,event\r\n",
]


def code_map(packing):
    if packing == "separate":
        return "packing: separate\ntick: 0.1\npress: A\nvisit: B\nreward: D"
    extra = "\ncode_array: E" if packing == "paired" else ""
    return f"packing: {packing}\narray: C\ntick: 0.1\npress: 1\nvisit: 10\nreward: 100{extra}"


def sound_file(rng, packing):
    printouts = []
    for day in range(1, rng.randint(2, 4)):
        times = sorted(rng.sample(range(1, 6000), rng.randint(1, 25)))
        arrays = PACKINGS[packing]([(t, rng.choice((1, 10, 100, 7))) for t in times])
        printouts.append(printout(arrays, date=f"10/{day:02}/17", end="10:11:00"))
    return medpc_file(*printouts).encode()


def damage(rng, data):
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(len(data) + 1)
        end, other = at + rng.choice((0, 1, 1, 5, 80)), rng.randrange(len(data) + 1)
        piece = rng.choice((b"", rng.choice(PIECES), rng.choice(PIECES), data[other : other + 80]))
        data = data[:at] + piece + data[end:]
    return data


def read(data, packing):
    """The imported events, or ``None`` for a refusal."""
    with TemporaryDirectory() as name:
        raw, codes, out = (Path(name) / part for part in ("raw", "map.yaml", "out"))
        raw.write_bytes(data)
        codes.write_text(code_map(packing))
        try:
            counts = import_rats(raw, out, codes)
        except InputError:
            assert not out.exists(), "a refusal left files behind"
            return None
        events = Counter(
            (rat.name, day.session, *event)
            for rat in read_rats(read_logs(out))
            for day in rat.days
            for event in zip(day.times.tolist(), day.kinds.tolist(), strict=True)
        )
        assert events.total() == counts[["presses", "visits", "rewards"]].to_numpy().sum()
        return events


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=20_000)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    logging.disable()
    results = Counter()
    for case in range(arguments.cases):
        rng = random.Random(f"{arguments.seed} {case}")
        packing, cut = rng.choice(list(PACKINGS)), rng.random() < 0.2
        sound = sound_file(rng, packing)
        data = sound[: rng.randrange(len(sound))] if cut else damage(rng, sound)
        try:
            began, events = time.process_time(), read(data, packing)
            assert time.process_time() - began < 2, "too slow"
            assert not (cut and events and events - read(sound, packing)), "an invented event"
            results["refused" if events is None else "read"] += 1
        except Exception as error:
            path = Path(mkdtemp(prefix="fuzz-medpc-")) / f"case-{case}"
            path.write_bytes(data)
            print(f"{path} ({packing}): {error!r:.200}")
            results["failed"] += 1
    print(dict(results))
    sys.exit(results["failed"] > 0)


if __name__ == "__main__":
    main()
