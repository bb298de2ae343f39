"""What a model sees in a video. A clip is a bag of moments, as an image is a bag of regions."""

import tempfile
import threading
import weakref
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import torch
from PIL import Image

from wsl_viz.data.images import Photo
from wsl_viz.data.videos import DEFAULT_FPS, Video
from wsl_viz.evidence.bag_evidence import without_features
from wsl_viz.evidence.evidence import Evidence
from wsl_viz.evidence.explain import explain_photos
from wsl_viz.models.model import Model
from wsl_viz.pooling.adjustment import Adjustment
from wsl_viz.pooling.functional import tails
from wsl_viz.pooling.settings import Pooling
from wsl_viz.progress import SILENT, Progress


class Moments:
    """A model's maps of a video's sampled frames. They are kept in a temporary file, which bounds memory."""

    def __init__(self, video: Video, model: Model, times: np.ndarray, scale: int | None = None) -> None:
        model.refuse_numbers("a video")
        self.video, self.model, self.times, self.scale = video, model, times, scale
        self.limit = 0.0  # the end of one colour scale for every class and every moment
        self._offsets = np.zeros((len(times), len(model.classes)), np.float32)
        self._done = np.zeros(len(times), bool)
        self._file, self._lock = tempfile.TemporaryFile(), threading.Lock()  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def __len__(self) -> int:
        return len(self.times)

    def explain_at(self, time: float) -> Evidence:
        return self._explain(self.video.at(time, self.model.encoders[0].full_size))

    def look(self, index: int) -> Evidence:
        """Run the model on one moment."""
        return self._keep(index, self.explain_at(self.times[index]))

    def fill(self, progress: Progress = SILENT) -> None:
        """Run it on all the others, in one pass through the video."""
        self.model.backbone(progress)
        missing = np.flatnonzero(~self._done)
        photos = self.video.photos(self.times[missing], self.model.encoders[0].full_size)
        for count, (photo, index) in enumerate(zip(photos, missing.tolist(), strict=True), 1):
            self._keep(index, self._explain(photo))
            progress.step("Frames", count, len(missing))

    def __getitem__(self, index: int) -> Evidence:
        """A moment that was looked at, with its maps but neither its pixels nor its features."""
        maps = np.empty_like(self._bare.class_maps)
        with self._lock:
            self._file.seek(index * maps.nbytes)
            self._file.readinto(maps.data)
        changes = {"maps": torch.from_numpy(maps), "offsets": torch.from_numpy(self._offsets[index])}
        return replace(self._bare, prediction=replace(self._bare.prediction, **changes))  # type: ignore[arg-type]

    def _explain(self, photo: Photo) -> Evidence:
        return explain_photos(self.model, [photo], self.scale)[0]

    def _keep(self, index: int, evidence: Evidence) -> Evidence:
        maps = np.ascontiguousarray(evidence.class_maps)
        with self._lock:
            self._file.seek(index * maps.nbytes)
            self._file.write(maps.data)
            self._done[index], self.limit = True, max(self.limit, float(np.abs(maps).max()))
            self._offsets[index] = evidence.prediction.offsets.numpy()
            photo = evidence.photo.with_pixels(Image.new("RGB", (1, 1)))
            self._bare: Evidence = replace(evidence, photo=photo, prediction=without_features(evidence.prediction))
        return evidence


@dataclass(frozen=True)
class ClassMoments:
    """One class in one video.

    Attributes
    ----------
    name : str
        The class.
    score : float
        top + alpha * low, for the whole clip.
    top : float
        The mean score of its highest moments.
    low : float
        That of its lowest.
    h_plus : list of float
        Its highest moments in seconds, the highest first.
    h_minus : list of float
        Its lowest moments, the lowest first.
    """

    name: str
    score: float
    top: float
    low: float
    h_plus: list[float] = field(repr=False)
    h_minus: list[float] = field(repr=False)


@dataclass(frozen=True, eq=False, repr=False)
class Clip:
    """The evidence in a video. It is immutable, and `clip[name]` gives a class's ClassMoments."""

    moments: Moments  # all looked at
    pooling: Pooling  # of each frame's regions

    def __repr__(self) -> str:
        leaders = ", ".join(f"{best.name} {best.score:.2f}" for best in self.best(3))
        return f"Clip({self.video.name!r}, model={self.model.name!r}, {len(self.times)} moments: {leaders})"

    @property
    def model(self) -> Model:
        """The model that was asked."""
        return self.moments.model

    @property
    def video(self) -> Video:
        """The file, and what is known of it."""
        return self.moments.video

    @property
    def times(self) -> np.ndarray:
        """[T], in seconds: the frames that the model read."""
        return self.moments.times

    def moment(self, index: int) -> Evidence:
        """Look up a frame that the model has read.

        Parameters
        ----------
        index : int
            Its position in `times`.

        Returns
        -------
        Evidence
            Its maps and scores, without pixels or features.
        """
        return self.moments[index].pooled_by(self.pooling)

    def timeline(self, name: str | int) -> np.ndarray:
        """Get a class's score at each sampled frame.

        Parameters
        ----------
        name : str or int
            A class, by name or by index.

        Returns
        -------
        ndarray [T]
            Its score at each of `times`.
        """
        return self.scores[:, self.model.label(name)]

    @cached_property
    def scores(self) -> np.ndarray:
        """[T, C], in the order of the model's classes."""
        return np.stack([self.moment(index).prediction.scores.numpy() for index in range(len(self.times))])

    @cached_property
    def probabilities(self) -> np.ndarray:
        """[T, C], each moment's own."""
        return self.model.task.probabilities(torch.from_numpy(self.scores)).numpy()

    @cached_property
    def pooling_in_time(self) -> Pooling:
        """h+ and h- take the same share of the moments as of a frame's regions, and at least one unless it is off."""
        first, count = self.moment(0), len(self.times)
        k_plus, k_minus = (k and max(1, int(k * count / first.grid.regions + 0.5)) for k in first.counts)
        return replace(self.pooling, k_plus=k_plus, k_minus=k_minus)

    @cached_property
    def _tails(self) -> tuple[np.ndarray, np.ndarray]:
        top, low = tails(torch.from_numpy(self.scores).T, self.pooling_in_time)
        return top.double().numpy(), low.double().numpy()

    @cached_property
    def ranking(self) -> list[int]:
        """Class indices by the whole clip's score, best first."""
        return np.argsort(-self.pooling.score(*self._tails), kind="stable").tolist()

    def best(self, count: int = 5) -> list[ClassMoments]:
        """Look up the leading classes of the whole clip.

        Parameters
        ----------
        count : int, default=5
            How many.

        Returns
        -------
        list of ClassMoments
            Best first.
        """
        return [self[label] for label in self.ranking[:count]]

    def __getitem__(self, name: str | int) -> ClassMoments:
        label = self.model.label(name)
        top, low = (float(tail[label]) for tail in self._tails)
        times = self.times[np.argsort(-self.timeline(label), kind="stable")].round(3).tolist()
        k_plus, k_minus = self.pooling_in_time.counts(len(times))
        score = self.pooling.score(top, low)
        return ClassMoments(self.model.classes[label], score, top, low, times[:k_plus], times[::-1][:k_minus])


def explain_video(
    video: Video,
    model: Model,
    adjustment: Adjustment,
    fps: float | None = None,
    scale: int | None = None,
    progress: Progress = SILENT,
) -> Clip:
    moments = Moments(video, model, video.moments(DEFAULT_FPS if fps is None else fps), scale)
    moments.fill(progress)
    return Clip(moments, adjustment.applied_to(moments[0].pooling))
