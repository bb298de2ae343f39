"""Heads, and models in memory and on disk."""
