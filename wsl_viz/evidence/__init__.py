"""From class maps to scores, regions, modalities, masks and files."""
