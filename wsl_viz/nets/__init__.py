"""Backbones, heads and stored models."""
