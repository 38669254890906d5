"""Fit, compare and check models, through the interface in ``models.model`` alone."""
