"""The Bags page."""
