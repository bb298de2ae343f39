"""Getting a head from normal images: those that show nothing, so that each of their regions is a known negative."""
