"""Dynamic causal modelling."""
