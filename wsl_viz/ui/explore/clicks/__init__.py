"""A class from a few clicks, on the Explore page."""
