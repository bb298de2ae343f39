"""The address holds the example, model, class and settings, so that a link reproduces the view."""

from collections.abc import Container

import streamlit as st
from pydantic import ValidationError

from wsl_viz.evidence.evidence import Evidence
from wsl_viz.examples import EXAMPLES
from wsl_viz.ui.explore.session import Explorer
from wsl_viz.viewer.view import View

SETTINGS = ("k_plus", "k_minus", "alpha", "beta", "maps", "tab", "level", "threshold", "opacity")


def open_link(state: Explorer, models: list[str]) -> Evidence:
    """Bring the evidence up to date, following the address if it is not one that we wrote."""
    link = st.query_params.to_dict()
    # A rerun can carry an address that we wrote a moment before the last one.
    if not link or link in state.links:
        return state.refresh()
    state.notices, state.evidence = [], None

    def known(name: str, choices: Container[str]) -> bool:
        if name in link and link[name] not in choices:
            state.notices.append(
                f"The link's {name}, “{link[name][:60]}”, is not one that can be used here, so the default is shown."
            )
            return False
        return name in link

    if known("example", EXAMPLES):
        state.choose_photo(link["example"])
    # Only a listed name: an address must not be able to point at a folder of the server's.
    if known("model", models):
        state.choose_model(link["model"])
    evidence = state.refresh()
    if known("scale", [str(scale) for scale in range(len(evidence.model.heads))]):
        state.scale = int(link["scale"])
        evidence = state.refresh()
    for name in (name for name in SETTINGS if name in link):
        try:
            value = None if link[name] == "off" else int(link[name]) if link[name].isdecimal() else link[name]
            state.view = View.model_validate(state.view.model_dump() | {name: value})
        except (ValidationError, ValueError):
            known(name, ())
    classes = evidence.model.classes
    label = classes.index(link["class"]) if known("class", classes) else state.view.pooled(evidence).ranking[0]
    state.view = state.view.model_copy(update={"label": label})
    return evidence


def write_link(state: Explorer, evidence: Evidence) -> None:
    view, config = state.view, evidence.model.config
    link = {"example": view.photo} if view.photo in EXAMPLES else {}
    link |= {"model": state.model, "class": config.classes[view.label]}
    if len(config.scales) > 1:
        link["scale"] = str(evidence.scale)
    if view.beta is None and evidence.pooling.beta is not None:
        link["beta"] = "off"
    for name in SETTINGS:
        if name in ("k_plus", "k_minus", "alpha", "maps") or getattr(view, name) != View.model_fields[name].default:
            link[name] = str(getattr(view, name))
    if link != st.query_params.to_dict():
        st.query_params.from_dict(link)
    state.links.append(link)
