"""A class from a few clicks: one more way to get a head."""
