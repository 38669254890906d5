"""From files to recordings: logs, the participants table, and every importer."""
