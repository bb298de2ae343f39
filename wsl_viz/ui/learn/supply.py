"""Feeding the lessons: the screen that is wanted and, once it is drawn, the next one."""

from contextlib import suppress
from dataclasses import asdict

import streamlit as st

from wsl_viz.errors import WslVizError
from wsl_viz.examples import EXAMPLES
from wsl_viz.lessons.course import LESSONS, SCREENS
from wsl_viz.lessons.material import material
from wsl_viz.models.store import load_model
from wsl_viz.ui.component import mount
from wsl_viz.ui.gallery import gallery
from wsl_viz.ui.learn.session import Learner
from wsl_viz.ui.page import showing_errors
from wsl_viz.ui.running import run_model
from wsl_viz.viewer import payload

SHEETS = (
    "learn/course.css",
    "learn/card.css",
    "learn/stage.css",
    "lessons/pooling.css",
    "lessons/flip.css",
    "lessons/tables.css",
)


def supply(state: Learner) -> payload.Payload | None:
    """The material that the browser needs next, or None if there is none or a model could not run."""
    place = state.place
    if not state.drawn:
        with showing_errors(), st.container(key="waiting"):
            return _material(place.screen, place.photo)
    elif place.screen + 1 < len(SCREENS):
        # Out of sight, and any fault can wait until the learner gets there.
        with suppress(WslVizError, OSError), st.container(key="learn-ahead"):
            return _material(place.screen + 1, place.photo if place.photo in gallery().uploads else None)
    return None


def show_lessons(state: Learner, supplied: payload.Payload | None) -> None:
    data = {
        "lessons": LESSONS,
        "screens": [asdict(screen) for screen in SCREENS],
        "gallery": gallery().listing(),
        "credits": {name: example.credit for name, example in EXAMPLES.items()},
        "presets": payload.CHOICES["presets"],
        "place": state.place.model_dump(),
        "moves": state.moves,
        "material": supplied,
        "failed": supplied is None and not state.drawn,
    }
    mount("learn", SHEETS, data, state.hear)


def _material(index: int, chosen: str | None) -> payload.Payload:
    screen = SCREENS[index]
    photo = screen.example and (chosen or screen.example)
    seen = [run_model(load_model(name), gallery()[photo]) for name in screen.models] if photo else []
    return material(screen, seen, EXAMPLES.get(photo or "")) | {"screen": index, "photo": photo}
