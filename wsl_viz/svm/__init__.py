"""Latent SVMs on bags of instances."""
