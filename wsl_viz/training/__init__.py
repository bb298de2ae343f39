"""Learning a model from image-level labels."""
