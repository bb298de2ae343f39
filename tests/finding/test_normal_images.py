from dataclasses import replace

import numpy as np
import pytest
import torch
from PIL import Image
from scipy.stats import norm

import wsl_viz
from tests.finding.synthetic import BLUE, dotted, folders, shown, yolo
from tests.training.tiny import DESCENT, OPTIONS, Notes
from wsl_viz import WslVizError
from wsl_viz.cli.main import main
from wsl_viz.data.reading import read_dataset
from wsl_viz.evaluation.report import load_report
from wsl_viz.tasks import Anomaly
from wsl_viz.training.anomaly.thresholds import conformal_threshold, gumbel_scale
from wsl_viz.training.calibration import calibrate


def test_the_normal_class_gets_no_map_and_no_mask(faults, detector):
    assert detector.classes == ("pit", "rust", "scratch") and detector.config.normal_class == "good"
    evidence = wsl_viz.explain(shown(faults, "good")[0].path, detector)
    assert evidence.answer == "good" and evidence.answer_probability > 0.5 and len(evidence.class_maps) == 3
    assert not evidence.segment().mask.any() and "good" not in evidence.segment().labels


def test_faults_are_found_outlined_and_counted(faults, detector, tmp_path):
    report = wsl_viz.evaluate(faults, detector)
    figures = report.figures
    assert min(figures[name] for name in ("auroc", "pixel_auroc")) > 95
    assert min(figures[name] for name in ("peak_hits", "clean_masks", "caught")) > 80
    # An object must also have the right class, and this random network often takes a pit for a scratch.
    assert figures["mask_iou"] > 30 and figures["object_f1"] > 55 and figures["count_error"] < 0.5
    assert report.object_counts[:, 0].tolist() == [len(one.boxes) for one in faults.splits["test"]]
    report.save(tmp_path)
    assert load_report(tmp_path).figures == figures


def test_a_found_peak_lies_inside_its_mask(faults, detector):
    for sample in shown(faults, "rust"):
        evidence = wsl_viz.explain(sample.path, detector)
        found = evidence.segment()
        assert found.objects
        for one in found.objects:
            assert found.labels[found.mask[int(one.point[1]), int(one.point[0])]] == one.name
        x, y = evidence.best(1)[0].point
        assert found.mask[int(y), int(x)]


def test_what_no_class_covers_is_unlike_anything_it_saw(faults, detector):
    image = Image.open(shown(faults, "good")[0].path)
    assert not wsl_viz.explain(image, detector).unfamiliar
    image.paste((20, 240, 20), (196, 98, 224, 126))
    evidence = wsl_viz.explain(image, detector)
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
    evidence, novelty = wsl_viz.explain(dotted(224, 224, [(63, 105)], BLUE), model), model.heads[0].terms[0]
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


@pytest.mark.parametrize(
    ("options", "novelty", "warning"),
    [({"batch_size": 4}, True, "no batch size"), ({"pool_first": True, **DESCENT}, False, "no novelty map")],
)
def test_novelty_is_never_turned_off_in_silence(tmp_path, options, novelty, warning):
    data = folders(tmp_path / "parts", {"good": 10, "red": 10}, size=64, side=28)
    model = wsl_viz.train(data, "descended", progress=(notes := Notes()), **OPTIONS | options)
    assert model.classes == ("red",) and bool(model.heads[0].terms) == novelty and warning in notes.warnings[0]
    assert [wsl_viz.explain(data / name / "00.bmp", model).answer for name in ("good", "red")] == ["good", "red"]


def test_a_detector_can_be_fitted_again(tmp_path, detector):
    encodings = [detector.encoders[0].encode(dotted(112, 112, [(49, 49)] * (n % 2), seed=n)) for n in range(8)]
    head = wsl_viz.fit(encodings, [[n % 2, 0, 0] for n in range(8)], start=detector.heads[0])
    assert head.terms and head.scores(encodings[1])[0] > 0 > head.scores(encodings[0])[0]


@pytest.mark.parametrize(
    ("counts", "options", "cause"),
    [
        ({"good": 3, "red": 3}, {"normal_class": "fine"}, "no class 'fine'; it has good, red"),
        ({"good": 1, "red": 3}, {"normal_class": "good"}, "at least 2 training images"),
        ({"blue": 3, "red": 3}, {"false_alarms": 5}, "as the normal class"),
        ({"good": 3, "red": 3}, {"normal_class": "good", "false_alarms": 100}, "false_alarms"),
        ({"good": 3}, {"fine_tune": True}, "no weights are learned"),
    ],
)
def test_what_cannot_work_is_refused(tiny, tmp_path, counts, options, cause):
    with pytest.raises(WslVizError, match=cause):
        wsl_viz.train(folders(tmp_path / "parts", counts, size=64), "refused", **tiny | options)


@pytest.mark.parametrize("counts", [{"good": 2, "red": 1}, {"good": 2}, {"good": 3, "red": 2, "blue": 1}])
def test_a_handful_of_images_gives_a_model_and_a_caution(tiny, tmp_path, counts):
    model = wsl_viz.train(folders(tmp_path / "few", counts, size=64), "few", false_alarms=5, **tiny)
    assert np.isfinite(wsl_viz.explain(dotted(64, 64), model).scores).all() and "needs 19" in " ".join(
        model.config.cautions
    )


@pytest.mark.parametrize("rate", [2, 5, 20])
def test_new_normal_images_pass_the_threshold_no_more_often_than_asked(rate):
    scores = np.random.default_rng(0).normal(size=(2000, 120))
    passed = 100 * np.mean([row[60:] > conformal_threshold(row[:60], rate) for row in scores])
    assert rate - 100 / 61 < passed <= rate


@pytest.mark.parametrize("name", ["good", "OK", "normal", "healthy", "empty", "none"])
def test_a_folder_named_as_normal_is_the_normal_class_unless_the_user_opts_out(tiny, tmp_path, name):
    data = folders(tmp_path / "parts", {"good": 4, "red": 4}, size=64)
    (data / "good").rename(data / name)
    command = ["train", str(data), "--name", "parts", "--overwrite", "--backbone", tiny["backbone"], "--size", "70"]
    assert main(command) == 0 and wsl_viz.load_model("parts").config.normal_class == name
    if name == "good":
        assert main([*command, "--no-normal-class"]) == 0 and wsl_viz.load_model("parts").classes == ("good", "red")


def test_mislabelled_normal_images_are_listed_and_do_not_raise_the_threshold(tiny, tmp_path):
    data = folders(tmp_path / "parts", {"train/good": 27, "train/red": 23, "test/good": 6, "test/red": 8}, size=112)
    for number in (3, 11, 19):
        (data / f"train/red/{number:02}.bmp").rename(data / f"train/good/{number:02}b.bmp")
    model = wsl_viz.train(data, "noisy", sizes=[112], **tiny)
    assert model.config.suspects and all(file.endswith("b.bmp") for file in model.config.suspects)
    for path in data.glob("test/*/*"):
        evidence = wsl_viz.explain(path, model)
        assert evidence.answer == path.parent.name and evidence.answer_probability > 0.5
        assert len(evidence.segment().objects) == (path.parent.name == "red")


@pytest.mark.parametrize(("separation", "abnormal", "wrong"), [(1.5, 400, 0), (1.5, 3000, 0.1), (6, 400, 0.1)])
def test_the_default_threshold_is_near_the_one_with_the_least_balanced_error(separation, abnormal, wrong):
    random, truth = np.random.default_rng(0), np.arange(2000 + abnormal) >= 2000
    scores = random.normal(size=len(truth)) + separation * (truth | (random.random(len(truth)) < wrong))
    fitted = calibrate(torch.tensor(scores)[:, None], truth[:, None].astype(np.int8), Anomaly(), 0.3)
    threshold = -float(fitted.offsets) / fitted.gain
    assert (norm.sf(threshold) + norm.cdf(threshold - separation)) / 2 < norm.sf(separation / 2) + 0.01


def test_the_tail_scale_is_that_of_a_gumbel_distribution():
    assert gumbel_scale(np.random.default_rng(0).gumbel(-3, 0.7, 5000)) == pytest.approx(0.7, rel=0.12)


def test_a_new_model_of_small_things_stores_its_tiles_and_its_tail(detector):
    assert detector.config.finding.tail_scale > 0 and wsl_viz.explain(dotted(1100, 1100), detector).tiled
