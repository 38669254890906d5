"""The real room: its window, keyboard and serial ports."""
