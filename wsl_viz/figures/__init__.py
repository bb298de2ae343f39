"""Printed pictures of evidence."""
