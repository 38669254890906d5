"""Learning rules, and the compiled code that runs and fits them."""
