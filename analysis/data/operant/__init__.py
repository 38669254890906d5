"""Import MED-PC files and event tables."""
