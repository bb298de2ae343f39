"""A package, so that its servers and its browser close when its last test ends."""
