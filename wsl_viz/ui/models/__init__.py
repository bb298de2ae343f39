"""The Models page's widgets."""
