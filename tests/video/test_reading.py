import av
import cv2
import numpy as np
import pytest
from PIL import Image

from tests.evidence.synthetic import RED
from tests.video.synthetic import RATE, film, still, story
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
        ("a.mpg", "libx264", {}),  # most of its frames have no time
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


@pytest.mark.parametrize("rotation", [0, 90, 180, -90])
def test_a_mirrored_video_is_turned_and_then_flipped(tmp_path, rotation):
    photo = Video(film(tmp_path / "selfie.mp4", [still(RED)] * 3, rotation=rotation, mirror=True)).at(0)
    assert np.abs(np.asarray(photo.pixels, int) - np.rot90(still(RED), rotation // 90)[:, ::-1]).mean() < 3


@pytest.mark.parametrize("starts", [(0, 0, 0), (500, 0, 40_000), (0, 1, 2)])
@pytest.mark.parametrize(("name", "codec"), [("a.mts", "libx264"), ("a.mpg", "mpeg2video")])
def test_files_that_were_joined_play_one_after_another(tmp_path, starts, name, codec):
    parts = [
        film(tmp_path / name, counting()[10 * part :][:10], codec, times=[*start + np.arange(10) / RATE]).read_bytes()
        for part, start in enumerate(starts)
    ]
    video = Video(b"".join(parts))
    assert (video.frame_count, video.duration) == (30, pytest.approx(3, abs=0.05))
    assert [number(photo) for photo in video.photos(np.arange(30) / RATE + 0.05)] == list(range(30))
    assert ([number(video.at(time)) for time in (2.95, 1.05, 0.55)], video.warnings) == ([29, 10, 5], [])


def test_a_burst_in_a_still_recording_is_read_at_the_rate_asked_for(tmp_path):
    video = Video(film(tmp_path / "screen.mp4", counting(5), times=[0, 21, 21.3, 21.6, 60]))
    assert {number(photo) for photo in video.photos(video.moments(4))} >= {0, 1, 2, 3}
    assert video.moments(4)[1] < 0.31 and video.warnings == []


def test_frames_that_grow_past_the_limit_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(videos, "MAX_FRAME_PIXELS", 10_000)
    video = Video(b"".join(film(tmp_path / "a.mts", one).read_bytes() for one in (counting() * 3, story())))
    with pytest.raises(WslVizError, match="160 x 120 pixels are past the limit"):
        list(video.photos(video.moments()))


def test_sound_that_outlasts_the_picture_is_no_damage(tmp_path):
    with av.open(tmp_path / "a.mkv", "w") as box:
        picture, sound = box.add_stream("libx264", RATE, width=64, height=48), box.add_stream("aac", 8000)
        silence = av.AudioFrame.from_ndarray(np.zeros((1, 24_000), np.float32), "fltp", "mono")
        silence.sample_rate = 8000
        box.mux([one for image in counting(10) for one in picture.encode(av.VideoFrame.from_image(image))])
        box.mux([*picture.encode(), *sound.encode(silence), *sound.encode()])
    video = Video(tmp_path / "a.mkv")
    assert (video.duration, video.warnings) == (pytest.approx(1), [])


def test_wide_pixels_are_made_square(tmp_path):
    assert Video(film(tmp_path / "dv.mp4", counting(2), aspect=2)).at(0).pixels.size == (128, 48)


@pytest.mark.parametrize("share", [0.5, 0.96])
@pytest.mark.parametrize(
    ("name", "codec", "options"),
    [("a.mp4", "libx264", {"movflags": "faststart"}), ("a.mkv", "libx264", {}), ("a.avi", "mpeg4", {})],
)
def test_a_video_cut_short_gives_what_is_there_and_says_so(tmp_path, name, codec, options, share):
    noise = np.random.default_rng(0).integers(0, 255, (300, 48, 64, 3), np.uint8)
    content = film(tmp_path / name, list(map(Image.fromarray, noise)), codec, **options).read_bytes()
    video = Video(content[: int(share * len(content))], "part")
    assert video.duration == pytest.approx(30 * share, abs=3) and "part: its frames end at" in video.warnings[0]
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


def test_hd_video_is_decoded_with_its_own_colour_matrix(tmp_path):
    luma, blue, red = 100, 110, 200
    planes = np.repeat(np.array([luma] * 4 + [blue, red], np.uint8), 16)[:, None].repeat(64, axis=1)
    with av.open(tmp_path / "hd.mp4", "w") as box:
        stream = box.add_stream("libx264", RATE, {"qp": "0", "colorspace": "bt709"})
        stream.width = stream.height = 64
        frame = av.VideoFrame.from_ndarray(planes, "yuv420p")
        frame.colorspace = 1
        box.mux([*stream.encode(frame), *stream.encode()])
    y, cb, cr = (luma - 16) / 219, (blue - 128) / 224, (red - 128) / 224
    bt709 = 255 * np.array([y + 1.5748 * cr, y - 0.1873 * cb - 0.4681 * cr, y + 1.8556 * cb])
    np.testing.assert_allclose(np.asarray(Video(tmp_path / "hd.mp4").at(0).pixels)[32, 32], bt709, atol=3)
