"""The course of a run, screen by screen. Nothing here knows PsychoPy or any hardware."""
