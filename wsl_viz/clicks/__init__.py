"""A class from a few clicks."""
