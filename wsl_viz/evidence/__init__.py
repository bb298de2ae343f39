"""From class maps to scores, regions and modalities."""
