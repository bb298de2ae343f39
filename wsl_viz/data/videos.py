"""Any common video file, as upright photos. No more than two frames are held at a time."""

import errno
import io
import math
import re
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path, PurePath
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from wsl_viz.data.images import WORKING_SIDE, Photo
from wsl_viz.errors import WslVizError
from wsl_viz.limits import MAX_FRAME_PIXELS, MAX_MOMENTS, MAX_VIDEO_HOURS

if TYPE_CHECKING:
    from av import Packet, VideoFrame, VideoStream
    from av.container import InputContainer

SUFFIXES = frozenset(
    f".{suffix}"
    for suffix in "mp4 m4v mov 3gp mkv webm avi mpg mpeg mts m2ts ogv flv wmv".split()  # noqa: SIM905
)
DEFAULT_FPS = 2.0
_SIGNATURE = re.compile(rb"....ftyp(iso[m2-6]|mp4[12]|avc1|qt  |M4V |3gp)|\x1aE\xdf\xa3|RIFF....AVI ", re.DOTALL)
# FFmpeg also reads playlists, which would have it open other files.
_CONTAINERS = "mov,matroska,avi,mpeg,mpegts,ogg,flv,asf"
_SAME_TIME = 0.002  # seconds: some containers round times to a millisecond


def is_video(name: str | Path, content: bytes = b"") -> bool:
    """Whether a file claims to be a video by its suffix, or is one by its first bytes."""
    return PurePath(name).suffix.lower() in SUFFIXES or bool(_SIGNATURE.match(content))


def clock(seconds: float) -> str:
    """Such as 1:05.5."""
    minutes, tenths = divmod(round(seconds * 10), 600)
    return f"{minutes}:{tenths / 10:04.1f}"


class Video:
    """A path or a file's bytes. Times are seconds from the first frame, and sizes are those of an upright frame.

    `warnings` gains a sentence when damage is met, and the frames that can be read are used.
    """

    def __init__(self, source: str | Path | bytes, name: str | None = None) -> None:
        self.name = name or ("video" if isinstance(source, bytes) else str(source))
        self._source = source if isinstance(source, bytes) else Path(source).absolute()
        self.warnings: list[str] = []
        with self._opened() as (container, stream):
            ticks = stream.duration and stream.time_base and stream.duration * stream.time_base
            stated = float(ticks or (container.duration or 0) / 10**6)
            self._check_limits(stream, stated)
            first = next(self._decoded(container, stream), None)
            if first is None:
                raise WslVizError(f"{self.name}: no frame can be decoded; the video is damaged or cut short.")
            self._start, self._turn = first.time or 0.0, round(first.rotation / 90) % 4
            stored = max(1, round(first.width * (stream.sample_aspect_ratio or 1))), first.height
            self.width, self.height = stored[::-1] if self._turn % 2 else stored
        with self._opened() as (container, stream):
            self.frame_count, self.duration = self._measure(container, stream)
            self._check_limits(stream, self.duration)
        if stated - self.duration > max(0.5, stated / 20):
            self._warn(f"its frames end at {clock(self.duration)} of {clock(stated)}, so it may be cut short")

    def moments(self, fps: float = DEFAULT_FPS) -> np.ndarray:
        """Times `fps` to a second, or as often as there are frames if that is less."""
        if not 0 < fps < math.inf:
            raise WslVizError(f"The frames to read each second must be a number above 0, not {fps}.")
        step = max(1 / fps, self.duration / self.frame_count)
        count = max(1, math.ceil((self.duration - _SAME_TIME) / step))
        if count > MAX_MOMENTS:
            raise WslVizError(
                f"{self.name}: {count:,} frames to read are past the limit of {MAX_MOMENTS:,}; lower the fps."
            )
        return np.arange(count) * step

    def photos(self, times: Iterable[float], full_size: bool = False) -> Iterator[Photo]:
        """The frame that is showing at each of `times`, which ascend."""
        times = list(times)
        shrink = 1 if full_size else min(1, WORKING_SIDE / min(self.width, self.height))
        size = round(self.width * shrink), round(self.height * shrink)
        with closing(self._showing(times[0] if times else 0)) as frames:
            until = -math.inf
            for time in times:
                while until <= time + _SAME_TIME:
                    frame, until = next(frames)
                yield Photo(f"{self.name} at {clock(time)}", self._upright(frame, size), self.width, self.height)

    def at(self, time: float, full_size: bool = False) -> Photo:
        if not 0 <= time <= self.duration:
            raise WslVizError(f"{self.name} lasts {self.duration:g} s, so it has no frame at {time:g} s.")
        [photo] = self.photos([time], full_size)
        return photo

    def frames(self, size: tuple[int, int]) -> Iterator[tuple[float, Image.Image]]:
        """Every frame at `size`, with its time."""
        return ((time, self._upright(frame, size)) for time, frame in self._timed(0))

    def _showing(self, start: float) -> Generator[tuple["VideoFrame", float], None, None]:
        """Frames from the one that shows at `start`, or an earlier one, each with the time that it gives way."""
        frames = self._timed(start)
        first = next(frames, None)
        if first is None or (start and first[0] > start + _SAME_TIME):  # a file with no index is sought by guesses
            frames = self._timed(0)
            first = next(frames, None)
        if first is None:
            raise WslVizError(f"{self.name}: the file has changed since it was opened.")
        last = first[1]
        for time, frame in frames:
            yield last, time
            last = frame
        yield last, math.inf

    def _timed(self, start: float) -> Iterator[tuple[float, "VideoFrame"]]:
        from av import FFmpegError

        with self._opened() as (container, stream):
            if start:
                with suppress(FFmpegError):  # it is then read from its beginning
                    container.seek(int((self._start + start) * 10**6))
            time = 0.0
            for frame in self._decoded(container, stream):
                time = time + self.duration / self.frame_count if frame.time is None else frame.time - self._start
                yield time, frame

    def _upright(self, frame: "VideoFrame", size: tuple[int, int]) -> Image.Image:
        width, height = size[::-1] if self._turn % 2 else size
        pixels = frame.to_ndarray(width=width, height=height, format="rgb24", interpolation="AREA")
        return Image.fromarray(np.rot90(pixels, self._turn))

    @contextmanager
    def _opened(self) -> Iterator[tuple["InputContainer", "VideoStream"]]:
        import av  # slow to load, and most inputs are images

        try:
            with (
                io.BytesIO(self._source) if isinstance(self._source, bytes) else self._source.open("rb") as file,
                av.open(
                    file, "r", container_options={"format_whitelist": _CONTAINERS}, metadata_errors="ignore"
                ) as box,
            ):
                cover = av.stream.Disposition.attached_pic
                streams = [one for one in box.streams.video if not one.disposition & cover]
                if not streams:
                    raise WslVizError(f"{self.name}: the file holds no moving picture.")
                if streams[0].codec_context is None:
                    raise WslVizError(f"{self.name}: its codec is not read; convert it to H.264.")
                yield box, streams[0]
        except (av.FFmpegError, OSError) as error:
            # FFmpeg seeks to before the start of a file that is too short, which is EINVAL.
            unread = isinstance(error, av.FFmpegError) or error.errno in (None, errno.EINVAL)
            cause = "not an MP4, MOV, WebM, MKV or AVI video, or damaged" if unread else error.strerror
            raise WslVizError(f"{self.name}: {cause}.") from error

    def _packets(self, container: "InputContainer", stream: "VideoStream") -> Iterator["Packet"]:
        from av import FFmpegError

        try:
            yield from container.demux(stream)
        except FFmpegError:
            self._warn("it is damaged, and was read up to the damage")

    def _decoded(self, container: "InputContainer", stream: "VideoStream") -> Iterator["VideoFrame"]:
        from av import FFmpegError

        for packet in self._packets(container, stream):
            try:
                yield from stream.decode(packet)
            except FFmpegError:
                self._warn("some frames are damaged, and the last good one stands in for them")

    def _measure(self, container: "InputContainer", stream: "VideoStream") -> tuple[int, float]:
        """The frames and the seconds that are really there. A browser's recording states neither."""
        count, last = 0, self._start
        for packet in self._packets(container, stream):
            ticks = packet.dts if packet.pts is None else packet.pts
            if packet.size and not packet.is_discard:
                count, last = count + 1, max(last, float((ticks or 0) * packet.time_base))
        if count < 2 or last == self._start:
            return max(count, 1), max(count, 1) / float(stream.guessed_rate or 25)
        return count, (last - self._start) * count / (count - 1)

    def _check_limits(self, stream: "VideoStream", seconds: float) -> None:
        if stream.width * stream.height > MAX_FRAME_PIXELS:
            raise WslVizError(
                f"{self.name}: frames of {stream.width} x {stream.height} pixels are past the limit of "
                f"{MAX_FRAME_PIXELS / 10**6:g} megapixels."
            )
        if seconds > MAX_VIDEO_HOURS * 3600:
            raise WslVizError(f"{self.name}: {seconds / 3600:.1f} hours are past the limit of {MAX_VIDEO_HOURS}.")

    def _warn(self, fault: str) -> None:
        if (sentence := f"{self.name}: {fault}.") not in self.warnings:
            self.warnings.append(sentence)
