"""Keys to press in a virtual room, and ways to read its log and its frames."""

from vending.task.flow import scenes


def pulses(first, count=20, but=()):
    return [(first + 2 * n, "5") for n in range(count) if n not in but]


def taps(key, first, count=7, gap=0.1):
    return [(first + n * gap, key) for n in range(count)]


def rows(log, event):
    return log.events[log.events.event == event]


def pictures(scene):
    return {item.look.name: item for item in scene.items if isinstance(item.look, scenes.Picture)}


def words(scene):
    return " ".join(item.look.text for item in scene.items if isinstance(item.look, scenes.Words))
