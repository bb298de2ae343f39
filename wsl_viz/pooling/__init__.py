"""The pooling that every model is a setting of: its settings, and the function."""
