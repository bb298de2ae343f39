"""A video and a camera, as sources of the viewer's scenes. The browser asks for one at a time, so none can pile up."""

import time
import uuid

import numpy as np
from pydantic import BaseModel, Field

from wsl_viz.data.images import Photo
from wsl_viz.data.videos import Video
from wsl_viz.evidence.clip import Moments
from wsl_viz.evidence.evidence import Evidence
from wsl_viz.evidence.explain import explain_photos
from wsl_viz.evidence.resolution import AdaptiveResolution
from wsl_viz.masks.foreground import uses_peaks
from wsl_viz.models.model import Model
from wsl_viz.ui.common.capture import Jpeg, frame_photo
from wsl_viz.viewer import payload
from wsl_viz.viewer.view import View

FPS = 4
# The browser keeps every moment's maps, so a long video or a model of many classes gets fewer a second.
MOST_MOMENTS, FEWEST_MOMENTS, MOST_MAPS = 120, 8, 48_000
FRAME_SIDE = 720


class Request(BaseModel):
    ask: str  # comes back with the answer
    moment: int = Field(0, ge=0)
    frame: Jpeg = ""
    seconds: float | None = Field(None, gt=0)  # that the last frame took, there and back


class VideoSource:
    def __init__(self, video: Video, model: Model) -> None:
        self.run, self.model = uuid.uuid4().hex, model
        most = min(MOST_MOMENTS, max(FEWEST_MOMENTS, MOST_MAPS // len(model.classes)))
        self.moments = Moments(video, model.tiled("off"), video.moments(min(FPS, most / video.duration)))
        self._answers: dict[int, payload.Payload] = {}

    def facts(self) -> payload.Payload:
        video = self.moments.video
        return {"times": self.moments.times.tolist(), "duration": video.duration, "warnings": video.warnings}

    def answer(self, request: Request) -> payload.Payload:
        index = min(request.moment, len(self.moments) - 1)
        if index not in self._answers:
            self._answers[index] = _answer(self.moments.look(index), FRAME_SIDE)
        return self._answers[index]

    def photo(self, request: Request) -> Photo:
        return self.moments.video.at(float(np.take(self.moments.times, request.moment, mode="clip")))


class CameraSource:
    def __init__(self, model: Model) -> None:
        self.run, self.model = uuid.uuid4().hex, model
        self._resolution = AdaptiveResolution(model.tiled("off"))
        self._working = 0.0  # seconds, on the last frame

    def facts(self) -> payload.Payload:
        return {}

    def answer(self, request: Request) -> payload.Payload:
        resolution = self._resolution
        if request.seconds:
            resolution.note(request.seconds, self._working)
        start = time.perf_counter()
        answer = _answer(explain_photos(resolution.model, [self.photo(request)])[0], 1)  # the browser has the picture
        self._working = time.perf_counter() - start
        if resolution.side < resolution.own_side:
            answer["scene"]["scope"] = f"at {resolution.side} px"
        return answer | {"side": resolution.side, "ownSide": resolution.own_side}

    def photo(self, request: Request) -> Photo:
        return frame_photo(request.frame)


def _answer(evidence: Evidence, photo_side: int) -> payload.Payload:
    view = View.of(evidence, level="argmax")
    found = payload.found(evidence, view) if uses_peaks(evidence) else None
    return {"scene": payload.scene(evidence, photo_side), "view": view.model_dump(mode="json"), "found": found}
