"""A video and a camera, as sources of the viewer's scenes. The browser asks for one at a time, so none can pile up."""

import base64
import binascii
import time
import uuid
from typing import Annotated

import numpy as np
from pydantic import BaseModel, Field

from wsl_viz.data.images import Photo, read_photo
from wsl_viz.data.videos import Video
from wsl_viz.errors import WslVizError
from wsl_viz.evidence.clip import Moments
from wsl_viz.evidence.evidence import Evidence
from wsl_viz.evidence.explain import explain_photos
from wsl_viz.evidence.pace import Pace
from wsl_viz.limits import MAX_CAMERA_PIXELS
from wsl_viz.masks.segmentation import uses_peaks
from wsl_viz.models.model import Model
from wsl_viz.viewer import payload
from wsl_viz.viewer.view import View

FPS = 4
# The browser keeps every moment's maps, so a long video or a model of many classes gets fewer a second.
MOST_MOMENTS, FEWEST_MOMENTS, MOST_MAPS = 120, 8, 48_000
FRAME_SIDE = 720

Jpeg = Annotated[str, Field(max_length=2 << 20)]  # a data URL


class Request(BaseModel):
    ask: str  # comes back with the answer
    moment: int = Field(0, ge=0)
    frame: Jpeg = ""
    seconds: float | None = Field(None, gt=0)  # that the last frame took, there and back


class Film:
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


class Camera:
    def __init__(self, model: Model) -> None:
        self.run, self.model, self._pace = uuid.uuid4().hex, model, Pace(model.tiled("off"))
        self._working = 0.0  # seconds, on the last frame

    def facts(self) -> payload.Payload:
        return {}

    def answer(self, request: Request) -> payload.Payload:
        pace = self._pace
        if request.seconds:
            pace.note(request.seconds, self._working)
        start = time.perf_counter()
        answer = _answer(explain_photos(pace.model, [self.photo(request)])[0], 1)  # the browser has the picture
        self._working = time.perf_counter() - start
        if pace.side < pace.own_side:
            answer["scene"]["scope"] = ", ".join(filter(None, [answer["scene"]["scope"], f"at {pace.side} px"]))
        return answer | {"side": pace.side, "ownSide": pace.own_side}

    def photo(self, request: Request) -> Photo:
        return read_photo(frame_bytes(request.frame), "Camera", max_pixels=MAX_CAMERA_PIXELS)


def frame_bytes(url: str) -> bytes:
    try:
        return base64.b64decode(url.partition(",")[2].encode())
    except binascii.Error as error:
        raise WslVizError("The camera's frame arrived damaged.") from error


def _answer(evidence: Evidence, photo_side: int) -> payload.Payload:
    view = View.of(evidence, level="argmax")
    found = payload.found(evidence, view) if uses_peaks(evidence) else None
    return {"scene": payload.scene(evidence, photo_side), "view": view.model_dump(mode="json"), "found": found}
