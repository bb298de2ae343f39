"""Classes from their names alone, with no training."""
