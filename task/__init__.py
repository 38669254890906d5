"""The experiment: its schedule, its log and its window."""
