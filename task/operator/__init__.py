"""What the operator meets: checks before a run, assignment, status and the summary."""
