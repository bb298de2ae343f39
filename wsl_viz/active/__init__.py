"""Active learning: which masks to mark, and which images to label next."""
