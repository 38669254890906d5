"""Habit, alone or with a learner that lives in time: when people press, which key, and ratings."""
