"""The Evaluate page's widgets."""
