import csv
import json
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn
from torchvision.transforms.functional import to_tensor

import wsl_viz
from tests.evidence.synthetic import BLUE, RED
from tests.video.synthetic import colour_model, film, still, story
from wsl_viz.cli.main import main
from wsl_viz.data.videos import Video
from wsl_viz.figures.video import overlaid_frames

SAVED = Path(__file__).parents[1] / "formats" / "clip-1.json"


@pytest.fixture(scope="module")
def model():
    return colour_model()


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return film(tmp_path_factory.mktemp("videos") / "story.mp4", story())


def test_a_timeline_holds_each_frame_s_own_score(model, video):
    clip = wsl_viz.explain(video, model, alpha=0.25)
    assert clip.times.tolist() == [0, 0.5, 1, 1.5, 2, 2.5]
    assert (clip.scores > 0).T.tolist() == [[1, 1, 0, 0, 0, 0], [0, 0, 0, 0, 1, 1]]
    frames = [image for _, image in Video(video).frames((160, 120))][::5]
    alone = wsl_viz.explain(frames, model, alpha=0.25)
    assert clip.scores == pytest.approx(np.array([one.scores for one in alone]), abs=1e-4)
    assert clip.probabilities[4] == pytest.approx(clip.at(2).probabilities, abs=1e-4)


def test_a_clip_is_a_bag_of_its_moments(model, video):
    clip = wsl_viz.explain(video.read_bytes(), model).with_settings(k_plus="33%", k_minus=1, alpha=0.7)
    scores, blue = sorted(clip.timeline("blue")), clip["blue"]
    assert blue.score == pytest.approx(np.mean(scores[-2:]) + 0.7 * scores[0], abs=1e-5)
    assert sorted(blue.h_plus) == [2, 2.5] and len(blue.h_minus) == 1 and blue.h_minus[0] < 2
    off = clip.with_settings(k_minus=0)
    assert off["blue"].h_minus == [] and off.figure("blue").axes


def test_anyone_s_module_reads_a_video(video):
    torch.manual_seed(0)
    module = nn.Sequential(nn.Conv2d(3, 4, 8, 8), nn.ReLU(), nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(4, 2))
    clip = wsl_viz.explain(video, module, classes=["one", "other"], preprocess=to_tensor)
    own = [module(to_tensor(clip.video.at(time).pixels)[None])[0].detach() for time in clip.times]
    assert np.ptp(own, axis=0).max() > 0.01
    np.testing.assert_allclose(clip.scores, own, atol=1e-3)


def test_a_place_that_does_not_change_keeps_its_colour(model, video):
    clip = wsl_viz.explain(video, model)
    frames = np.array([pixels for _, pixels in overlaid_frames(clip, 0)], int)
    square, corner = frames[:, 110, 110], frames[:, 250, 340]
    assert square[0, 0] - square[0, 2] > 60 and square[15, 2] > square[15, 0]
    assert np.ptp(corner, axis=0).max() < 12


def test_memory_does_not_grow_with_length(tmp_path):
    many = colour_model(224)
    head = many.heads[0]
    head = type(head)(head.weight.repeat(100, 1, 1), head.bias.repeat(100, 1), head.pooling)
    many = wsl_viz.Model.of(many.encoders, head, [f"class {label}" for label in range(200)])
    peaks = []
    for seconds in (1, 1, 6):  # the first loads what is needed
        path = film(tmp_path / "a.mp4", [still(RED), still(BLUE)] * 5 * seconds)
        tracemalloc.start()
        clip = wsl_viz.explain(path, many, fps=10)
        clip.save(tmp_path / "out", figure=False)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] - peaks[1] < 5 * clip.moment(0).class_maps.nbytes


def test_the_command_takes_videos_among_photos_past_a_broken_one(model, tmp_path, capsys):
    wsl_viz.save_model(model, "colours")
    (folder := tmp_path / "in").mkdir()
    film(folder / "phone.mov", story(), rotation=-90)
    film(folder / "one frame.mkv", [still(RED)])
    still(RED).save(folder / "photo.png")
    (folder / "broken.mp4").write_bytes(b"no video")
    command = ["explain", str(folder), "--model", "colours", "--show", "blue", "--fps", "1", "--no-mask"]
    assert main([*command, "--out", str(folder / "out")]) == 1
    [line] = capsys.readouterr().err.splitlines()
    assert "broken.mp4" in line and (folder / "out/photo.png/evidence.json").exists()

    out = folder / "out/phone.mov"
    rows = list(csv.DictReader((out / "timeline.csv").read_text("utf-8-sig").splitlines()))
    assert [(float(row["seconds"]), row["verdict"]) for row in rows] == [(0, "red"), (1, "nothing"), (2, "blue")]
    document, saved = json.loads((out / "clip.json").read_text()), json.loads(SAVED.read_text())
    assert document.keys() == saved.keys() and document["classes"][0].keys() == saved["classes"][0].keys()
    assert document["video"] == saved["video"] == {"width": 120, "height": 160, "seconds": 3}
    [blue] = [one for one in document["classes"] if one["name"] == document["shown"] == "blue"]
    assert blue["h_plus"] == [2] and blue["top"] == pytest.approx(float(rows[2]["blue score"]), abs=1e-4)
    overlay = Video(out / "overlay.mp4")
    assert (overlay.frame_count, overlay.duration) == (30, pytest.approx(3)) and overlay.height > overlay.width

    main([*command, "--out", str(tmp_path / "again"), "--no-overlay", "--no-figure"])
    assert not (tmp_path / "again/out/phone.mov").exists()
    assert sorted(one.name for one in (tmp_path / "again/phone.mov").iterdir()) == ["clip.json", "timeline.csv"]


def test_bad_options_are_refused(model, video):
    with pytest.raises(wsl_viz.WslVizError, match="above 0"):
        wsl_viz.explain(video, model, fps=0)
    with pytest.raises(wsl_viz.WslVizError, match="no frame at 9"):
        wsl_viz.explain(video, model).at(9)
