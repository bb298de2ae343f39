"""What the course is sent: the screen that is wanted and, once it is drawn, the next one."""

from contextlib import suppress
from dataclasses import asdict
from functools import partial

import streamlit as st

from wsl_viz.audits.audit import Audit
from wsl_viz.audits.example import example_audit
from wsl_viz.errors import WslVizError
from wsl_viz.examples import EXAMPLES
from wsl_viz.lessons import burst, shortcut
from wsl_viz.lessons.course import LESSONS, SCREENS
from wsl_viz.lessons.material import material
from wsl_viz.models.store import load_model
from wsl_viz.ui.common.access import page_text
from wsl_viz.ui.common.executor import submit
from wsl_viz.ui.common.gallery import gallery
from wsl_viz.ui.common.inference import run_model
from wsl_viz.ui.common.page import showing_errors
from wsl_viz.ui.common.widgets import ProgressBar, mount
from wsl_viz.ui.learn.session import LearnState
from wsl_viz.viewer import payload
from wsl_viz.viewer.assets import LESSON_SHEETS


def next_material(state: LearnState) -> payload.Payload | None:
    """The material that the browser needs next, or None if there is none or a model could not run."""
    place = state.place
    if not state.drawn:
        with showing_errors(), st.container(key="waiting"):
            return _material(place.screen, place.photo)
    elif place.screen + 1 < len(SCREENS):
        # Out of sight, and any error can wait until the learner gets there.
        with suppress(WslVizError, OSError), st.container(key="learn-ahead"):
            return _material(place.screen + 1, place.photo if place.photo in gallery().uploads else None)
    return None


def wanted_trial(state: LearnState) -> payload.Payload | None:
    """The refit that lesson 8 waits for. Each is made once, for all learners."""
    if state.wanted is None:
        return None
    with st.container(key="learn-refit"):
        try:
            return submit(shortcut.mended, _beetles(), state.wanted).wait("Refitting…")
        except (WslVizError, OSError) as error:
            return {"muted": sorted(state.wanted), "errorText": page_text(str(error))}


def show_lessons(state: LearnState, supplied: payload.Payload | None, trial: payload.Payload | None) -> None:
    data = {
        "lessons": LESSONS,
        "screens": [asdict(screen) for screen in SCREENS],
        "gallery": gallery().listing(),
        "credits": {name: example.credit for name, example in EXAMPLES.items()},
        "presets": payload.CHOICES["presets"],
        "place": state.place.model_dump(),
        "moves": state.moves,
        "material": supplied,
        "trial": trial,
        "failed": supplied is None and not state.drawn,
    }
    mount("learn", LESSON_SHEETS, data, state.on_report)


def _material(index: int, chosen: str | None) -> payload.Payload:
    screen = SCREENS[index]
    if screen.kind in shortcut.KINDS:
        return shortcut.shortcut_material(screen.kind, _beetles()) | {"screen": index, "photo": None}
    if screen.kind == burst.KIND:
        return burst.burst_material(partial(run_model, load_model(burst.MODEL))) | {"screen": index, "photo": None}
    photo = screen.example and (chosen or screen.example)
    seen = [run_model(load_model(name), gallery()[photo]) for name in screen.models] if photo else []
    return material(screen, seen, EXAMPLES.get(photo or "")) | {"screen": index, "photo": photo}


def _beetles() -> Audit:
    with ProgressBar() as bar:
        return example_audit(bar)
