"""The files that evidence is written to."""
