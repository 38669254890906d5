"""A mock serial device. A check uses it too."""

import os
import select
import threading
from contextlib import contextmanager


class Cable:
    """The device's end of a serial line: a pseudo-terminal behind a name that outlives it."""

    def __init__(self, link):
        self.port, self._link = str(link), link
        self.plug()

    def plug(self):
        self._ends = os.openpty()
        self._link.symlink_to(os.ttyname(self._ends[1]))

    def unplug(self):
        self._link.unlink()
        for end in self._ends:
            os.close(end)

    def write(self, data):
        os.write(self._ends[0], data)

    @contextmanager
    def answering(self, mode=b"0", product=b"0", baud=115200, obeys=True, chatter=b""):
        """Be an XID box, which understands nothing at another baud rate."""
        import termios

        def serve():
            nonlocal mode
            heard = b""
            while not over.is_set():
                if select.select(self._ends[:1], [], [], 0.01)[0]:
                    heard = (heard + os.read(self._ends[0], 1))[-3:]
                    if termios.tcgetattr(self._ends[1])[4] == getattr(termios, f"B{baud}"):
                        mode = b"0" if heard == b"c10" and obeys else mode
                        if reply := {b"_c1": b"_xid" + mode, b"_d2": product}.get(heard):
                            self.write(chatter + reply)

        over, box = threading.Event(), threading.Thread(target=serve)
        box.start()
        try:
            yield
        finally:
            over.set()
            box.join()

    def read(self, count):
        data = b""
        while len(data) < count and select.select(self._ends[:1], [], [], 30)[0]:
            data += os.read(self._ends[0], count - len(data))
        return data
