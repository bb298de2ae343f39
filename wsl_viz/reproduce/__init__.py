"""Rerunning the tables of Durand's thesis: `wsl-viz reproduce`. docs/thesis.md has the results."""
