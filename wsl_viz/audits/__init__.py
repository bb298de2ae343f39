"""What a model learned from a whole set, and correcting it."""
