"""Readers for images, tables and labelled data sets."""
