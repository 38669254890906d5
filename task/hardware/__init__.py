"""One room: its rig, the PsychoPy window, the keyboard's own process and serial ports."""
