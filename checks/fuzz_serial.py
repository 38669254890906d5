"""Fuzz the button box's parsers: ``python checks/fuzz_serial.py [--rounds N] [--seed N]``.

Any bytes must parse without an error. No value of the box's timer may cost a press, however the
packets are split, and nor may noise without a ``k``. The XID format has no checksum, so noise that
imitates a packet's start right before a press can cost or invent one. That is measured.
"""

import argparse
import random
import struct
import sys
from collections import Counter

from vending.task.hardware.button_box import PACKET_BYTES, parse_ascii, parse_xid

PRESSES = 10
AWKWARD = b"k\x00\x10\x30\x50\xb0\xff"


def in_pieces(parse, data, chance):
    keys, rest = [], b""
    while data:
        size = chance.randint(1, 9)
        found, rest = parse(rest + data[:size])
        keys, data = keys + found, data[size:]
        require(len(rest) < PACKET_BYTES, "bytes pile up", rest)
    return keys


def presses(chance, latest=3_500_000):
    """A press and release of some keys, and the names that they should give."""
    keys, timer, packets = chance.choices(range(1, 9), k=PRESSES), chance.randrange(latest), []
    for key in keys:
        for pressed in (1, 0):
            timer += chance.randint(5, 400)
            packets.append(struct.pack("<cBI", b"k", key % 8 << 5 | pressed << 4, timer))
    return packets, [f"box_{key}" for key in keys]


def require(holds, fault, data):
    if not holds:
        sys.exit(f"FAILED: {fault}: {data!r}")


def one_round(chance, changed):
    for junk in (chance.randbytes(60), bytes(chance.choices(AWKWARD, k=60))):
        for parse in (parse_xid, parse_ascii):
            in_pieces(parse, junk, chance)

    packets, names = presses(chance, latest=2**32 - 10_000)
    clean = b"".join(packets)
    require(in_pieces(parse_xid, clean, chance) == names, "a timer cost a press", clean)

    packets, names = presses(chance)
    noisy = b"".join(chance.randbytes(3).replace(b"k", b"") + packet for packet in packets)
    require(in_pieces(parse_xid, noisy, chance) == names, "noise cost a press", noisy)

    cut = chance.choice(presses(chance)[0])[: chance.randint(1, PACKET_BYTES - 1)]
    for kind, damage in (("random bytes", chance.randbytes(6)), ("a packet cut short", cut)):
        keys, rest = parse_xid(damage)
        changed[kind] += keys + parse_xid(rest + packets[0])[0] != names[:1]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=200_000)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    chance, changed = random.Random(arguments.seed), Counter()
    for _ in range(arguments.rounds):
        one_round(chance, changed)
    print(f"{arguments.rounds} rounds passed.")
    for kind, count in changed.items():
        print(f"After {kind}, a press was lost or invented {count} times.")
