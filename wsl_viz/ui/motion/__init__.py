"""Moving pictures in the app: a video or the camera in Explore, and examples from the camera on Train."""
