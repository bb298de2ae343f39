import av
import cv2
import numpy as np
import pytest
from PIL import Image

from tests.evidence.making import RED
from tests.video.filming import RATE, film, still, story
from wsl_viz.data import videos
from wsl_viz.data.images import image_bytes
from wsl_viz.data.videos import Video, is_video
from wsl_viz.errors import WslVizError


def counting(count=30):
    return [Image.new("RGB", (64, 48), (8 * index,) * 3) for index in range(count)]


def number(photo):
    return round(np.mean(photo.pixels) / 8)


@pytest.mark.parametrize(
    ("name", "codec", "options"),
    [
        ("a.mp4", "libx264", {}),
        ("a.MOV", "libx264", {}),
        ("a.mts", "libx264", {}),
        ("a.avi", "mpeg4", {}),
        ("recorded.webm", "libvpx", {"live": "1"}),  # as a browser saves it: no length and no index
    ],
)
def test_the_frame_at_a_time_is_the_same_sought_or_reached_in_order(tmp_path, name, codec, options):
    video = Video(film(tmp_path / name, counting(), codec, **options))
    assert (video.frame_count, video.duration, video.warnings) == (30, pytest.approx(3), [])
    times = video.moments(4)
    wanted = [int(time * RATE + 1e-6) for time in times]
    assert len(times) == 12 and len(video.moments(1000)) == 30
    assert [number(photo) for photo in video.photos(times)] == wanted
    assert [number(video.at(time)) for time in times] == wanted
    assert video.warnings == []


def test_a_frame_that_is_held_shows_until_the_next(tmp_path):
    video = Video(film(tmp_path / "screen.mkv", counting(4), times=[0, 0.1, 2, 2.1]))
    assert [number(video.at(time)) for time in (0, 1.9, 2, video.duration)] == [0, 1, 2, 3]


@pytest.mark.parametrize("rotation", [90, 180, -90])
def test_a_phone_s_video_is_upright_as_in_another_player(tmp_path, rotation):
    path = film(tmp_path / "phone.mp4", [still(RED)] * 3, rotation=rotation)
    _, theirs = cv2.VideoCapture(str(path)).read()
    photo = Video(path.read_bytes()).at(0.1)
    assert (photo.width, photo.height) == ((160, 120) if rotation == 180 else (120, 160))
    assert np.abs(np.asarray(photo.pixels, int) - theirs[..., ::-1]).mean() < 2


def test_wide_pixels_are_made_square(tmp_path):
    assert Video(film(tmp_path / "dv.mp4", counting(2), aspect=2)).at(0).pixels.size == (128, 48)


def test_a_video_cut_short_gives_what_is_there_and_says_so(tmp_path):
    noise = np.random.default_rng(0).integers(0, 255, (30, 48, 64, 3), np.uint8)
    content = film(tmp_path / "a.mp4", list(map(Image.fromarray, noise)), movflags="faststart").read_bytes()
    video = Video(content[: len(content) // 2], "half.mp4")
    assert 0.8 < video.duration < 2.2 and "half.mp4: its frames end at" in video.warnings[0]
    assert len(list(video.photos(video.moments()))) == len(video.moments())


def test_what_is_no_video_is_refused_by_name(tmp_path):
    whole = film(tmp_path / "a.mp4", story()).read_bytes()
    with av.open(tmp_path / "sound.mp4", "w") as box:
        stream, silence = box.add_stream("aac", 8000), np.zeros((1, 4096), np.float32)
        frame = av.AudioFrame.from_ndarray(silence, "fltp", "mono")
        frame.sample_rate = 8000
        box.mux([*stream.encode(frame), *stream.encode()])
    contents = {"empty": b"", "text": b"no video", "cut": whole[:900], "list": b"ffconcat version 1.0\nfile a.mp4\n"}
    for name, content in contents.items():
        (tmp_path / f"{name}.mp4").write_bytes(content)
    for name, cause in (dict.fromkeys(contents, "damaged") | {"sound": "no moving picture", "gone": "No such"}).items():
        with pytest.raises(WslVizError, match=rf"{name}\.mp4: .*{cause}"):
            Video(tmp_path / f"{name}.mp4")
    assert is_video("no suffix", whole) and not is_video("photo", image_bytes(still(), "AVIF"))


@pytest.mark.parametrize(
    ("limit", "value"), [("MAX_VIDEO_HOURS", 1 / 3600), ("MAX_FRAME_PIXELS", 3000), ("MAX_MOMENTS", 5)]
)
def test_limits(tmp_path, monkeypatch, limit, value):
    monkeypatch.setattr(videos, limit, value)
    with pytest.raises(WslVizError, match="past the limit"):
        Video(film(tmp_path / "a.mp4", counting())).moments()
