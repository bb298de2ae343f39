"""A list of models that says what each one knows."""

from collections.abc import Mapping
from typing import Any

import streamlit as st

from wsl_viz.models.card import what_it_knows
from wsl_viz.models.config import ModelConfig


def pick_model(label: str, configs: Mapping[str, ModelConfig], **options: Any) -> str:
    """The chosen name. `options` are those of `st.selectbox`."""
    titles = {name: f"{name} · {what_it_knows(name, config)}" for name, config in configs.items()}
    return st.selectbox(label, titles, format_func=lambda one: titles.get(one, one), filter_mode="contains", **options)
