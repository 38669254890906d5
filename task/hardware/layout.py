"""Name keys by what is printed on them.

PsychoPy names keys by where a US keyboard has them, except for letters on Windows. On Linux the X
server knows the layout in use. The row of digits keeps its names, since every layout prints them
and button boxes send them.
"""

import sys
from collections.abc import Mapping
from contextlib import closing

_LAYOUT_BITS = 13  # where X's state of the modifiers says which of several layouts is on


def printed_names(us_names: Mapping[int, str]) -> dict[int, str]:
    """Each of Psychtoolbox's key codes, with its name on this computer's keyboard."""
    if sys.platform != "linux":
        return dict(us_names)
    from Xlib import XK  # type: ignore[import-untyped]
    from Xlib.display import Display  # type: ignore[import-untyped]

    symbols = {code: name[3:] for name, code in vars(XK).items() if name.startswith("XK_")}
    symbols |= {XK.string_to_keysym(name): name for name in us_names.values()}  # of two synonyms
    with closing(Display()) as display:
        second = display.screen().root.query_pointer().mask >> _LAYOUT_BITS & 3 == 1
        typed = {
            code: chr(display.keycode_to_keysym(code - 1, 2 * second) % 0x110000)
            for code in us_names
        }
    if "a" not in typed.values():  # Cyrillic, Greek and the like have the US letters printed too
        return dict(us_names)
    printed = {
        code: letter if letter.isalpha() else symbols.get(ord(letter), letter).lower()
        for code, letter in typed.items()
        if "!" <= letter <= "ÿ" and not us_names[code].isdigit()
    }
    return {c: name for c, name in us_names.items() if name not in printed.values()} | printed
