"""Differences between people and between sessions, and how reliably a person is measured."""
