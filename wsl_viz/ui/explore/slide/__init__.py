"""Slides and feature files in Explore."""
