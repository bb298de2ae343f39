"""Where one browser tab is in the course, and the links into and out of it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

import streamlit as st
from pydantic import BaseModel, ConfigDict, Field

from wsl_viz.examples import EXAMPLES
from wsl_viz.lessons.course import SCREENS
from wsl_viz.ui.common.gallery import gallery
from wsl_viz.ui.common.navigation import follow_in_explore
from wsl_viz.ui.common.page import page


class CoursePosition(BaseModel):
    model_config = ConfigDict(frozen=True)

    screen: Annotated[int, Field(ge=0, lt=len(SCREENS))] = 0
    photo: str | None = None  # None for the screen's own example
    presenting: bool = False


class ExitLink(BaseModel):
    """A link to another page. Explore checks `query` as it does any address."""

    page: Literal["Explore", "Bags", "Audit"]
    query: dict[str, str] = {}


class CourseReport(BaseModel):
    moves: int
    place: CoursePosition
    drawn: bool  # the browser holds this screen's material
    wanted: Annotated[frozenset[int], Field(max_length=16)] | None = None  # concepts to set aside, in lesson 8
    exit: ExitLink | None = None


@dataclass
class LearnState:
    place: CoursePosition = field(default_factory=CoursePosition)
    moves: int = 0  # how often Python has moved the learner; the browser goes along when it changes
    drawn: bool = False
    wanted: frozenset[int] | None = None
    exit: ExitLink | None = None
    notices: list[str] = field(default_factory=list)

    def move(self, place: CoursePosition) -> None:
        self.place, self.moves, self.drawn = place, self.moves + 1, False

    def on_report(self, state: dict[str, Any]) -> None:
        """Take the browser's place, unless it was sent before Python's last move. A link is always followed."""
        report = CourseReport.model_validate(state)
        self.exit = report.exit
        if report.moves == self.moves:
            if report.place != self.place:
                self.notices = []
                gallery().dismiss()
            self.place, self.drawn, self.wanted = report.place, report.drawn, report.wanted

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


def learn_state() -> LearnState:
    return st.session_state.setdefault("learn-state", LearnState())


def read_address(link: Mapping[str, str]) -> tuple[CoursePosition, list[str]]:
    """The place that an address names, and a notice for each value that had to be replaced."""
    notices = []

    def chosen(name: str, choices: list[str]) -> str | None:
        if name in link and link[name] not in choices:
            notices.append(f"There is no {name} “{link[name][:60]}”, so the default is shown.")
            return None
        return link.get(name)

    lesson = chosen("lesson", [str(screen.lesson) for screen in SCREENS]) or "1"
    parts = {str(screen.part): i for i, screen in enumerate(SCREENS) if str(screen.lesson) == lesson}
    screen, photo = parts[chosen("part", list(parts)) or "1"], chosen("example", list(EXAMPLES))
    if link.get("upload") in gallery().uploads:
        photo = link["upload"]
    elif "upload" in link:
        notices.append("This lesson was on an uploaded photo, which is no longer here. Upload it again to go on.")
    return CoursePosition(screen=screen, photo=photo, presenting=link.get("present") == "1"), notices


def arrive(state: LearnState) -> None:
    """Go where the address says, or else where this tab left off. Afterwards the browser writes the address."""
    if "learn-component" in st.session_state:  # Streamlit forgets a component when its page is left
        return
    link = st.query_params.to_dict()
    place, state.notices = read_address(link) if link else (state.place, [])
    state.move(place)


def leave(state: LearnState) -> None:
    """Follow a link that the learner has chosen. Staying in the session lets an uploaded photo come along."""
    wanted, state.exit = state.exit, None
    if wanted is None:
        return
    if wanted.page == "Explore":
        follow_in_explore(wanted.query, state.place.photo)
    st.switch_page(page(wanted.page))
