"""Dynamic causal modelling: a network → regions' series and inputs → fits → a verdict → a page."""
