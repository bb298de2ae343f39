"""Where one browser tab is in the course. The browser leads, and Python follows with each screen's material."""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

import streamlit as st
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from wsl_viz.lessons.course import SCREENS
from wsl_viz.ui.gallery import gallery


class Place(BaseModel):
    model_config = ConfigDict(frozen=True)

    screen: Annotated[int, Field(ge=0, lt=len(SCREENS))] = 0
    photo: str | None = None  # None for the screen's own example
    presenting: bool = False


class Exit(BaseModel):
    """A link to another page. Explore checks `query` as it does any address."""

    page: Literal["Explore", "Bags", "Audit"]
    query: dict[str, str] = {}


class Report(BaseModel):
    moves: int
    place: Place
    drawn: bool  # the browser holds this screen's material
    wanted: Annotated[frozenset[int], Field(max_length=16)] | None = None  # concepts to set aside, in lesson 8
    exit: Exit | None = None


@dataclass
class Learner:
    place: Place = field(default_factory=Place)
    moves: int = 0  # how often Python has moved the learner; the browser goes along when it changes
    drawn: bool = False
    wanted: frozenset[int] | None = None
    exit: Exit | None = None
    notices: list[str] = field(default_factory=list)

    def move(self, place: Place) -> None:
        self.place, self.moves, self.drawn = place, self.moves + 1, False

    def hear(self, state: dict[str, Any]) -> None:
        """Take the browser's place, unless it was sent before Python's last move."""
        with suppress(ValidationError):
            report = Report.model_validate(state)
            if report.moves == self.moves:
                if report.place != self.place:
                    self.notices, gallery().faults = [], []
                self.place, self.drawn, self.wanted, self.exit = report.place, report.drawn, report.wanted, report.exit

    def follow_uploads(self) -> None:
        """Repeat the lesson on a photo that has just arrived, and let go of one that the gallery has dropped."""
        photos, place = gallery(), self.place
        if photos.arrived:
            with_photo = [i for i, screen in enumerate(SCREENS) if screen.example]
            screen = next((i for i in with_photo if i >= place.screen), with_photo[-1])
            self.move(place.model_copy(update={"screen": screen, "photo": photos.arrived}))
            photos.arrived = None
        elif place.photo is not None and place.photo not in photos:
            self.move(place.model_copy(update={"photo": None}))


def learner() -> Learner:
    if "learner" not in st.session_state:
        st.session_state["learner"] = Learner()
    return st.session_state["learner"]
