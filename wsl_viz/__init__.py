"""See why an image model says yes, and why it says no."""
