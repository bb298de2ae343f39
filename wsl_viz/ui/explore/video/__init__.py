"""A video or the live camera, on the Explore page."""
