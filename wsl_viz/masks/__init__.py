"""From evidence to masks and objects."""
