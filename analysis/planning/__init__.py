"""Before collecting data: what the models predict, what a design recovers, and its power."""
