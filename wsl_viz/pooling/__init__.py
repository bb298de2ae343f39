"""The spatial pooling: its settings, and the function."""
