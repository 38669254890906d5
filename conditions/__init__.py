"""The built-in protocols, rigs and on-screen text."""
