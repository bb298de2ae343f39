"""The video or the camera that one browser tab has open in Explore."""

from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal

import streamlit as st
from pydantic import BaseModel, ValidationError

from wsl_viz.data.videos import Video, is_video
from wsl_viz.errors import WslVizError
from wsl_viz.limits import MAX_VISITOR_VIDEO_MB
from wsl_viz.models.catalog import DEFAULT_MODEL
from wsl_viz.models.model import Model
from wsl_viz.ui.access import classroom, without_paths
from wsl_viz.ui.explore.session import explorer
from wsl_viz.ui.motion.sources import Camera, Film, Request
from wsl_viz.ui.page import page
from wsl_viz.ui.turns import queue
from wsl_viz.viewer import payload
from wsl_viz.viewer.view import View

Kind = Literal["film", "live"]


class Report(BaseModel):
    """What the browser says."""

    run: str
    request: Request | None = None
    keep: Request | None = None  # a frame to open as a photo
    view: View | None = None
    at: int = 0  # a video's moment
    picked: bool = False  # the class is the visitor's choice, and not just the best


@dataclass
class Motion:
    open: Kind | None = None
    invited: bool = False  # by another page, which is about to switch here
    drawn: tuple[object, ...] = ()  # what the page around the frames was last drawn for
    video: Video | None = None
    film: Film | None = None
    camera: Camera | None = None
    report: Report | None = None
    _work: tuple[str, Future[payload.Payload]] | None = None

    def enter(self, kind: Kind) -> None:
        """An example's model may not suit these pictures, so this chooses as an upload does."""
        state = explorer()
        self.open, state.model = kind, state.chosen_model or DEFAULT_MODEL
        self.report = self.report and self.report.model_copy(update={"keep": None})

    def leave(self) -> None:
        state = explorer()
        self.open, self.camera, self._work, state.held = None, None, None, ()
        state.choose_photo(state.view.photo)

    def source(self, model: Model) -> Film | Camera:
        if self.open == "film" and self.video:
            if not (self.film and self.film.model is model):
                self.film = Film(self.video, model)
            return self.film
        if not (self.camera and self.camera.model is model):
            self.camera = Camera(model)
        return self.camera

    def hear(self, state: dict[str, Any]) -> None:
        with suppress(ValidationError):
            self.report = Report.model_validate(state)

    def heard(self, source: Film | Camera) -> Report:
        """Nothing, if the last report was about another video or model."""
        return self.report if self.report and self.report.run == source.run else Report(run=source.run)

    def answer(self, source: Film | Camera) -> payload.Payload | None:
        """Worked out once, though the page may run again meanwhile."""
        if not (request := self.heard(source).request):
            return None
        if not (self._work and self._work[0] == request.ask):
            self._work = request.ask, queue.submit(source.answer, request)
        try:
            return self._work[1].result() | {"ask": request.ask}
        except (WslVizError, OSError) as error:
            return {"ask": request.ask, "fault": without_paths(str(error))}


def motion() -> Motion:
    if "motion" not in st.session_state:
        st.session_state["motion"] = Motion()
    return st.session_state["motion"]


def take_videos(files: list[Any], faults: list[str]) -> list[Any]:
    """Open the first video among some uploads, and return those that are not videos."""
    videos = [file for file in files if is_video(file.name, file.getbuffer()[:16].tobytes())]
    faults += [f"{file.name}: a tab holds one video at a time, so this one was left out." for file in videos[1:]]
    for file in videos[:1]:
        try:
            if classroom() and file.size > MAX_VISITOR_VIDEO_MB << 20:
                raise WslVizError(f"{file.name}: it is past the limit of {MAX_VISITOR_VIDEO_MB} MB for a video here.")
            motion().video, motion().film = Video(file.getvalue(), file.name), None
            motion().enter("film")
        except WslVizError as error:
            faults.append(str(error))
    return [file for file in files if file not in videos]


def watch_live(model: str) -> None:
    """Switch to Explore, with this model on the camera."""
    explorer().choose_model(model)
    motion().enter("live")
    motion().invited = True
    st.switch_page(page("Explore"))
