"""The experiment. The modules here are its core, which knows no window and which the analysis may
import: the protocol, the schedule, the log and users' tables. ``cli`` and the folders are not.
"""
