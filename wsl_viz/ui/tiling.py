"""The switch that has a job read large images in tiles."""

import streamlit as st

from wsl_viz.models.config import ModelConfig
from wsl_viz.ui.keeping import kept


def tile_switch(config: ModelConfig, key: str) -> str | None:
    """A job's `tile`: None as long as the switch stands where the model itself has it."""
    own = config.scales[config.default_scale].tile is not None
    tiled = st.toggle(
        "Read large images in tiles",
        own,
        help="At the scale that the model was trained at, so that small things are not shrunk away. It takes longer.",
        **kept(f"{key}-tiles-{own}"),
    )
    return None if tiled == own else "auto" if tiled else "off"
