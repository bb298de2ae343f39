"""Listing the models, ranking them for a data set, and choosing one."""

from collections.abc import Mapping
from typing import Any

import streamlit as st

from wsl_viz.data.dataset import Dataset
from wsl_viz.models.card import classes_known, what_it_knows
from wsl_viz.models.catalog import list_models
from wsl_viz.models.config import ModelConfig
from wsl_viz.models.weights import WEIGHTS


def model_configs() -> dict[str, ModelConfig]:
    """The models that can be read, by name. A folder that is being deleted loses its files one by one."""
    return {entry.name: entry.config for entry in list_models() if entry.config and (entry.folder / WEIGHTS).exists()}


def pick_model(label: str, configs: Mapping[str, ModelConfig], **options: Any) -> str:
    """The chosen name. `options` are those of `st.selectbox`."""
    return pick_titled(label, model_titles(configs), **options)


def model_titles(configs: Mapping[str, ModelConfig]) -> dict[str, str]:
    return {name: f"{name} · {what_it_knows(name, config)}" for name, config in configs.items()}


def pick_titled(label: str, titles: Mapping[str, str], **options: Any) -> str:
    return st.selectbox(label, titles, format_func=lambda one: titles.get(one, one), filter_mode="contains", **options)


def rank_models(dataset: Dataset) -> dict[str, ModelConfig]:
    """The models, starting with those that know the most of the data's classes: the user's newest, then ours."""
    entries = sorted(list_models(), key=lambda entry: 0 if entry.shipped else -entry.folder.stat().st_mtime)
    configs = [(entry.name, entry.config) for entry in entries if entry.config]
    return dict(sorted(configs, key=lambda one: -classes_known(one[1], dataset)))
