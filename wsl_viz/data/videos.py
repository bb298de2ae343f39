"""Any common video file, as upright photos. No more than two frames are held at a time."""

import errno
import io
import math
import re
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from itertools import dropwhile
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
_JOINABLE = ("mpeg", "mpegts", "ogg")  # files of these kinds can be joined end to end, and their clocks then jump
_LONGEST_GAP = 10  # seconds: FFmpeg takes a longer one in such a file for a jump
_FASTEST_FPS = 60  # at which a video of uneven rate is read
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
        self._is_joined = False
        with self._opened() as (container, stream):
            stated = _stated_seconds(container, stream)
            self._check_limits(stream.width, stream.height, stated)
            first = next(self._decoded(stream, self._packets(container, stream)), None)
            if first is None:
                raise WslVizError(f"{self.name}: no frame can be decoded; the video is damaged or cut short.")
            self._start, (self._transposed, self._steps) = first.time or 0.0, _display_transform(first)
            stored = max(1, round(first.width * (stream.sample_aspect_ratio or 1))), first.height
            self.width, self.height = stored[::-1] if self._transposed else stored
        self._measure(stated)
        self._check_limits(self.width, self.height, self.duration)

    def moments(self, fps: float = DEFAULT_FPS) -> np.ndarray:
        """The times to sample, `fps` a second. The rate is capped at the video's own highest frame rate."""
        if not 0 < fps < math.inf:
            raise WslVizError(f"The frames to read each second must be a number above 0, not {fps}.")
        step = max(1 / fps, self._shortest_step)
        count = max(1, math.ceil((self.duration - _SAME_TIME) / step))
        if count > MAX_MOMENTS:
            raise WslVizError(
                f"{self.name}: {count:,} frames are past the limit of {MAX_MOMENTS:,}; read fewer per second (--fps)."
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
        """Frames from the one that shows at `start`, or an earlier one, each with the time of the next."""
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
            packets = self._packets(container, stream)
            start *= self._is_stamped
            if start and self._is_joined:  # its own timestamps repeat, so seeking by them fails
                key = self._key_times[self._key_times <= self._start + start].max(initial=-math.inf)
                packets = dropwhile(lambda one: _seconds(one) < key, packets)
            elif start:
                with suppress(FFmpegError):  # it is then read from its beginning
                    container.seek(int((self._start + start) * 10**6))
            time = -self._shortest_step
            for frame in self._decoded(stream, packets):
                stamp = frame.time if self._is_stamped else None
                time = time + self._shortest_step if stamp is None else stamp - self._start
                yield time, frame

    def _upright(self, frame: "VideoFrame", size: tuple[int, int]) -> Image.Image:
        width, height = size[::-1] if self._transposed else size
        pixels = frame.to_ndarray(width=width, height=height, format="rgb24", interpolation="AREA")
        down, across = self._steps
        return Image.fromarray((pixels.swapaxes(0, 1) if self._transposed else pixels)[::down, ::across])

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
        """The stream's packets with continuous timestamps. Where files were joined, each follows on from the last."""
        from av import FFmpegError

        can_jump, previous = container.format.name in _JOINABLE, None
        offset = end = step = 0
        try:
            for packet in container.demux(stream):
                if packet.dts is not None and packet.pts is not None:
                    if can_jump and not 0 <= (packet.pts - packet.dts) * packet.time_base <= _LONGEST_GAP:
                        packet.pts = packet.dts + step  # FFmpeg took it from across the jump
                    gap = 0 if previous is None else packet.dts - previous
                    seconds = gap * packet.time_base
                    if not 0 <= seconds <= _LONGEST_GAP if can_jump else seconds < -1:
                        offset, self._is_joined = end + step - packet.pts, True
                    else:
                        step = gap
                    previous = packet.dts
                    packet.dts, packet.pts = packet.dts + offset, packet.pts + offset
                    end = max(end, packet.pts)
                yield packet
        except FFmpegError:
            self._warn("it is damaged, and was read up to the damage")

    def _decoded(self, stream: "VideoStream", packets: Iterable["Packet"]) -> Iterator["VideoFrame"]:
        from av import FFmpegError

        for packet in packets:
            try:
                for frame in stream.decode(packet):
                    self._check_limits(frame.width, frame.height)  # a stream may change its size at any key frame
                    yield frame
            except FFmpegError:
                self._warn("some frames are damaged, and the last good one stands in for them")

    def _measure(self, stated: float) -> None:
        """Count the frames and the seconds that are really there. A browser's recording states neither."""
        with self._opened() as (container, stream):
            packets = (one for one in self._packets(container, stream) if one.size and not one.is_discard)
            found = [(_seconds(one), one.is_keyframe, float((one.duration or 0) * one.time_base)) for one in packets]
            usual = 1 / float(stream.guessed_rate or 25)
        times, is_key, lengths = np.array(found or [(math.nan, True, 0.0)]).T
        self._key_times, self.frame_count = times[is_key > 0], len(times)
        gaps = np.diff(np.unique(times))
        self._is_stamped = bool(len(gaps)) and not np.isnan(times).any()
        last = self._shortest_step = usual
        self.duration = len(times) * usual
        if self._is_stamped:
            last = self._shortest_step = float(gaps.mean())
            if gaps.min() < 0.75 * last:  # more uneven than rounded times are
                self._shortest_step = min(last, max(float(gaps.min()), 1 / _FASTEST_FPS))
                last = float(lengths[times.argmax()] or np.median(gaps))
            self.duration = max(float(times.max()) - self._start, 0) + last
        if stated - self.duration > max(0.25, 2 * last) and not self._sound_lasts(stated):
            self._warn(f"its frames end at {clock(self.duration)} of {clock(stated)}, so it may be cut short")

    def _sound_lasts(self, seconds: float) -> bool:
        """Whether a file's stated length is that of its sound, which may go on after the last frame."""
        from av import FFmpegError

        with self._opened() as (container, _), suppress(FFmpegError):
            return any(_seconds(one) > seconds - 0.25 for one in container.demux() if one.stream.type == "audio")
        return False

    def _check_limits(self, width: int, height: int, seconds: float = 0) -> None:
        if width * height > MAX_FRAME_PIXELS:
            raise WslVizError(
                f"{self.name}: frames of {width} x {height} pixels are past the limit of "
                f"{MAX_FRAME_PIXELS / 10**6:g} megapixels."
            )
        if seconds > MAX_VIDEO_HOURS * 3600:
            raise WslVizError(f"{self.name}: {seconds / 3600:.1f} hours are past the limit of {MAX_VIDEO_HOURS}.")

    def _warn(self, fault: str) -> None:
        if (sentence := f"{self.name}: {fault}.") not in self.warnings:
            self.warnings.append(sentence)


def _seconds(packet: "Packet") -> float:
    ticks = packet.dts if packet.pts is None else packet.pts
    return math.nan if ticks is None else float(ticks * packet.time_base)


def _stated_seconds(container: "InputContainer", stream: "VideoStream") -> float:
    """The length in the file's header, or 0. FFmpeg only estimates it for some kinds, and for a short AVI."""
    if container.format.name in _JOINABLE:
        return 0
    ticks = stream.frames if container.format.name == "avi" else stream.duration
    return float(ticks * stream.time_base if ticks and stream.time_base else (container.duration or 0) / 10**6)


def _display_transform(frame: "VideoFrame") -> tuple[bool, tuple[int, int]]:
    """From its display matrix: whether to transpose a frame, and then the steps (1 or -1) down and across it."""
    matrix = frame.side_data.get("DISPLAYMATRIX")
    a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist() if matrix else (1, 0, 0, 0, 1)
    transposed = abs(b) > abs(a)
    down, across = (b, c) if transposed else (d, a)
    return transposed, (-1 if down < 0 else 1, -1 if across < 0 else 1)
