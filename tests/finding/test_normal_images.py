from dataclasses import replace

import numpy as np
import pytest
import torch
from PIL import Image

import wsl_viz
from tests.finding.making import BLUE, dotted, folders, shown, yolo
from tests.training.tiny import OPTIONS, Notes
from wsl_viz import WslVizError
from wsl_viz.cli.main import main
from wsl_viz.data.reading import read_dataset
from wsl_viz.evaluation.report import load_report
from wsl_viz.training.finding.normal_regions import FOLDS, folds_of
from wsl_viz.training.finding.thresholds import alarm_threshold


def test_the_normal_class_gets_no_map_and_no_mask(faults, finder):
    assert finder.classes == ("pit", "rust", "scratch") and finder.config.normal_class == "good"
    evidence = wsl_viz.explain(shown(faults, "good")[0].path, finder)
    assert evidence.answer == "good" and evidence.answer_probability > 0.5 and len(evidence.class_maps) == 3
    assert not evidence.segment().mask.any() and "good" not in evidence.segment().labels


def test_faults_are_found_outlined_and_counted(faults, finder, tmp_path):
    report = wsl_viz.evaluate(faults, finder)
    figures = report.figures
    assert min(figures[name] for name in ("auroc", "pixel_auroc")) > 95
    assert min(figures[name] for name in ("peak_hits", "clean_masks", "caught")) > 80
    assert figures["mask_iou"] > 30 and figures["object_f1"] > 65 and figures["count_error"] < 0.5
    assert report.object_counts[:, 0].tolist() == [len(one.boxes) for one in faults.splits["test"]]
    report.save(tmp_path)
    assert load_report(tmp_path).figures == figures


def test_a_found_peak_lies_inside_its_mask(faults, finder):
    for sample in shown(faults, "rust"):
        evidence = wsl_viz.explain(sample.path, finder)
        found = evidence.segment()
        assert found.objects
        for one in found.objects:
            assert found.labels[found.mask[int(one.point[1]), int(one.point[0])]] == one.name
        x, y = evidence.best(1)[0].point
        assert found.mask[int(y), int(x)]


def test_what_no_class_covers_is_unlike_anything_it_saw(faults, finder):
    image = Image.open(shown(faults, "good")[0].path)
    assert not wsl_viz.explain(image, finder).unfamiliar
    image.paste((20, 240, 20), (196, 98, 224, 126))
    evidence = wsl_viz.explain(image, finder)
    x, y = evidence.grid.centres(np.asarray(evidence.novelty.argmax()))
    assert evidence.unfamiliar and 196 < x < 224 and 98 < y < 126


def test_boxes_and_masks_never_train(tiny, tmp_path):
    boxed = read_dataset(yolo(tmp_path / "dots"))
    bare = replace(boxed, splits={"train": tuple(replace(one, boxes=None, mask=None) for one in boxed.splits["train"])})
    first, second = (wsl_viz.train(data, name, **tiny) for name, data in {"boxed": boxed, "bare": bare}.items())
    assert first.config.finding and first.config.normal_class == "" and first.config == second.config
    assert wsl_viz.explain(dotted(224, 224, seed=99), first).answer == "nothing"


def test_good_images_alone_give_distances_from_their_regions(tiny, tmp_path):
    data, notes = (
        folders(tmp_path / "parts", {"train/good": 20, "test/good": 3, "test/red": 2, "test/blue": 2}),
        Notes(),
    )
    model = wsl_viz.train(data, "one", progress=notes, **tiny)
    assert model.classes == ("anomaly",) and model.config.finding.one_class and "unlike them" in notes.warnings[0]
    evidence, novelty = wsl_viz.explain(dotted(224, 224, [(63, 105)], BLUE), model), model.heads[0].novelty
    unit = evidence.encoding.regions / evidence.encoding.regions.norm(dim=1, keepdim=True)
    distances = torch.cdist(unit.double(), novelty.normal.double()).amin(dim=1) ** 2 / 2
    assert np.corrcoef(distances, evidence.class_maps.ravel())[0, 1] > 0.999
    assert evidence.answer == "anomaly" and evidence["anomaly"].point == [63, 105]
    assert wsl_viz.evaluate(data, model).figures["auroc"] == 100


def test_the_command_stores_the_rate_and_says_what_it_chose(tiny, tmp_path, capsys):
    data = folders(tmp_path / "parts", {"good": 10, "red": 10})
    flags = ["--backbone", tiny["backbone"], "--normal-class", "good", "--false-alarms", "1%"]
    assert main(["train", str(data), "--name", "parts", *flags]) == 0
    said, config = capsys.readouterr(), wsl_viz.load_model("parts").config
    assert config.finding.false_alarms == 1 and config.threshold < 0
    assert "100% of their size" in said.out and "k is 3" in said.out and "0 of 8 normal images" in said.out
    assert "needs 99 held-out normal images, and there are 8" in said.err


def test_a_gradient_descent_takes_a_normal_class_too(tmp_path):
    data = folders(tmp_path / "parts", {"good": 10, "red": 10}, size=64, side=28)
    model = wsl_viz.train(data, "descended", normal_class="good", **OPTIONS)
    assert model.classes == ("red",) and model.heads[0].novelty is None
    assert wsl_viz.explain(data / "red" / "00.bmp", model).segment().counts == {"red": 1}


def test_a_finder_can_be_fitted_again(tmp_path, finder):
    encodings = [finder.encoders[0].encode(dotted(112, 112, [(49, 49)] * (n % 2), seed=n)) for n in range(8)]
    head = wsl_viz.fit(encodings, [[n % 2, 0, 0] for n in range(8)], start=finder.heads[0])
    assert head.novelty is not None and head.scores(encodings[1])[0] > 0 > head.scores(encodings[0])[0]


@pytest.mark.parametrize(
    ("counts", "options", "cause"),
    [
        ({"good": 3, "red": 3}, {"normal_class": "fine"}, "no class 'fine'; it has good, red"),
        ({"good": 1, "red": 3}, {"normal_class": "good"}, "at least 2 training images"),
        ({"blue": 3, "red": 3}, {"false_alarms": 5}, "--normal-class"),
        ({"good": 3, "red": 3}, {"normal_class": "good", "false_alarms": 100}, "false_alarms"),
        ({"good": 3}, {"fine_tune": True}, "no weights are learned"),
    ],
)
def test_what_cannot_work_is_refused(tiny, tmp_path, counts, options, cause):
    with pytest.raises(WslVizError, match=cause):
        wsl_viz.train(folders(tmp_path / "parts", counts, size=64), "refused", **tiny | options)


@pytest.mark.parametrize("counts", [{"good": 2, "red": 1}, {"good": 2}, {"good": 3, "red": 2, "blue": 1}])
def test_a_handful_of_images_gives_a_model_and_a_caution(tiny, tmp_path, counts):
    model = wsl_viz.train(folders(tmp_path / "few", counts, size=64), "few", normal_class="good", **tiny)
    assert np.isfinite(wsl_viz.explain(dotted(64, 64), model).scores).all() and "needs 19" in model.config.cautions[0]


@pytest.mark.parametrize("rate", [2, 5, 20])
def test_new_normal_images_pass_the_threshold_no_more_often_than_asked(rate):
    scores = np.random.default_rng(0).normal(size=(2000, 120))
    passed = 100 * np.mean([row[60:] > alarm_threshold(row[:60], rate) for row in scores])
    assert rate - 100 / 61 < passed <= rate


def test_neighbours_in_a_listing_are_held_out_together():
    targets = np.repeat([[0, 0], [1, 0], [0, 1]], 6 * FOLDS, axis=0)
    folds = folds_of(targets).reshape(3, FOLDS, 6)
    assert (folds == folds[..., :1]).all() and all(len(set(kind[:, 0])) == FOLDS for kind in folds)
