"""The video or the camera that one browser tab has open in Explore."""

from dataclasses import dataclass, field
from typing import Any, Literal

from pydantic import BaseModel

from wsl_viz.data.videos import Video, is_video
from wsl_viz.errors import WslVizError
from wsl_viz.limits import MAX_VISITOR_VIDEO_MB
from wsl_viz.models.catalog import DEFAULT_MODEL
from wsl_viz.models.model import Model
from wsl_viz.ui.common.access import classroom, page_text
from wsl_viz.ui.common.executor import LatestCall
from wsl_viz.ui.common.gallery import tab_state
from wsl_viz.ui.explore.session import explore_state
from wsl_viz.ui.explore.video.sources import CameraSource, Request, VideoSource
from wsl_viz.viewer import payload
from wsl_viz.viewer.view import View

Kind = Literal["video", "live"]


class BrowserState(BaseModel):
    run: str
    request: Request | None = None
    keep: Request | None = None  # a frame to open as a photo
    view: View | None = None
    at: int = 0  # a video's moment
    picked: bool = False  # the class is the visitor's choice, and not just the best


@dataclass
class VideoState:
    open: Kind | None = None
    drawn: tuple[object, ...] = ()  # what the page around the frames was last drawn for
    video: Video | None = None
    video_source: VideoSource | None = None
    camera: CameraSource | None = None
    report: BrowserState | None = None
    _call: LatestCall[payload.Payload] = field(default_factory=lambda: LatestCall("photos"))

    def enter(self, kind: Kind) -> None:
        """An example's model may not suit these pictures, so this chooses as an upload does."""
        state = explore_state()
        self.open, state.model = kind, state.chosen_model or DEFAULT_MODEL
        self.report = self.report and self.report.model_copy(update={"keep": None})

    def leave(self) -> None:
        self.open = self.camera = None
        self._call.stop()
        explore_state().choose_photo(explore_state().view.photo)

    def source(self, model: Model) -> VideoSource | CameraSource:
        if self.open == "video" and self.video:
            if not (self.video_source and self.video_source.model is model):
                self.video_source = VideoSource(self.video, model)
            return self.video_source
        if not (self.camera and self.camera.model is model):
            self.camera = CameraSource(model)
        return self.camera

    def on_report(self, state: dict[str, Any]) -> None:
        self.report = BrowserState.model_validate(state)

    def report_for(self, source: VideoSource | CameraSource) -> BrowserState:
        """Nothing, if the last report was about another video or model."""
        return self.report if self.report and self.report.run == source.run else BrowserState(run=source.run)

    def answer(self, source: VideoSource | CameraSource) -> payload.Payload | None:
        """Worked out once, though the page may run again meanwhile."""
        if not (request := self.report_for(source).request):
            return None
        try:
            return self._call.submit(request.ask, lambda _: source.answer(request)).result() | {"ask": request.ask}
        except (WslVizError, OSError) as error:
            return {"ask": request.ask, "errorText": page_text(str(error))}


def video_state() -> VideoState:
    return tab_state(VideoState)


def take_videos(files: list[Any], errors: list[str]) -> list[Any]:
    """Open the first video among some uploads, and return those that are not videos."""
    videos = [file for file in files if is_video(file.name, file.getbuffer()[:16].tobytes())]
    errors += [f"{file.name}: a tab holds one video at a time, so this one was left out." for file in videos[1:]]
    for file in videos[:1]:
        try:
            if classroom() and file.size > MAX_VISITOR_VIDEO_MB << 20:
                raise WslVizError(f"{file.name}: it is past the limit of {MAX_VISITOR_VIDEO_MB} MB for a video here.")
            video_state().video, video_state().video_source = Video(file.getvalue(), file.name), None
            video_state().enter("video")
        except WslVizError as error:
            errors.append(str(error))
    return [file for file in files if file not in videos]
