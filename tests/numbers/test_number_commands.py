"""A model of numbers through the commands and their files."""

import csv
import json
import shutil

import numpy as np
import pytest
from PIL import Image

import wsl_viz
from tests.numbers.synthetic import SIDE, dot_set, dotted
from tests.slides.synthetic import patches, write_geotiff, write_h5
from tests.training.tiny import BACKBONE, squares
from wsl_viz.cli.main import main
from wsl_viz.data.reading import Reading, read_dataset
from wsl_viz.data.targets import as_target
from wsl_viz.errors import WslVizError
from wsl_viz.evaluation import job as evaluation_job
from wsl_viz.evaluation.report import load_report
from wsl_viz.evidence.captions import number_equation
from wsl_viz.figures.styles import number_shapes
from wsl_viz.masks.segmentation import segment
from wsl_viz.metrics import matched_within
from wsl_viz.progress import SILENT, Progress
from wsl_viz.training.images import TrainingImages
from wsl_viz.training.settings import TrainSettings

TINY = {"backbone": str(BACKBONE), "sizes": (SIDE,)}


@pytest.fixture(scope="module")
def dots(tmp_path_factory):
    return dot_set(tmp_path_factory.mktemp("numbers") / "dots")


@pytest.fixture
def counter(dots):
    return wsl_viz.train(dots, "counter", target="count", **TINY)


def run(*arguments):
    return main(list(map(str, arguments)))


def rows_of(path):
    with path.open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def test_counts_alone_give_points(dots, counter, capsys, tmp_path):
    assert not run("evaluate", dots, "--model", "counter", "--points", dots.parent / "test-points.csv", "--json")
    figures, truth = json.loads(capsys.readouterr().out), np.arange(30) * 5 % 7
    assert figures["baseline_mae"] == pytest.approx(np.abs(truth[24:] - np.median(truth[:24])).mean(), rel=1e-3)
    assert figures["mae"] < 0.5 and figures["spearman"] > 90 and figures["point_f1"] > 90
    (report := wsl_viz.evaluate(dots, counter)).save(tmp_path)
    assert load_report(tmp_path).figures == report.figures and "point_f1" not in report.figures


@pytest.mark.parametrize("side", [SIDE, 4 * SIDE], ids=["whole", "tiled"])
def test_a_photo_from_elsewhere_is_unfamiliar_and_a_larger_scene_is_not(counter, side, tmp_path):
    scene = np.vstack([np.hstack([dotted(3 * row % 7, 50 + row)[0]] * (side // SIDE)) for row in range(side // SIDE)])
    (tmp_path / "in").mkdir()
    Image.fromarray(scene).save(tmp_path / "in" / "dots.png")
    Image.new("RGB", (side, side), "blue").save(tmp_path / "in" / "sky.png")
    assert not run("explain", tmp_path / "in", "--model", "counter", "--out", tmp_path / "out", "--no-figure")
    rows = rows_of(tmp_path / "out" / "results.csv")
    assert {row["file"]: row["unfamiliar"] for row in rows} == {"dots.png": "no", "sky.png": "yes"}
    assert json.loads((tmp_path / "out" / "sky.png" / "evidence.json").read_text())["unfamiliar"] is True
    strange = wsl_viz.explain(tmp_path / "in" / "sky.png", counter)
    assert strange.tiled == (side > SIDE)
    assert "Unlike anything" in next(number_shapes(strange, 0, segment(strange))).text


@pytest.mark.parametrize(("target", "flagged"), [("count", True), ("amount", False)])
def test_a_counter_does_not_vouch_for_an_image_far_smaller_than_those_it_learned(dots, target, flagged):
    wsl_viz.train(dots, "model", target=target, **TINY)
    image = dotted(3, 100)[0]
    assert not wsl_viz.explain(image.crop((0, 0, SIDE, 70)), "model").unfamiliar
    assert wsl_viz.explain(image.crop((0, 0, 56, 56)), "model").unfamiliar == flagged


def test_the_tables_and_the_geojson_hold_as_many_points_as_the_count(dots, counter, tmp_path):
    image, centres = dotted(5, 101)
    shutil.copytree(dots / "test", tmp_path / "in")
    write_geotiff(tmp_path / "in" / "map.tif", np.asarray(image))
    write_geotiff(tmp_path / "in" / "bare.tif", np.asarray(dotted(0, 100)[0]))
    out = tmp_path / "out"
    assert not run("explain", tmp_path / "in", "--model", "counter", "--out", out)
    results, objects = rows_of(out / "results.csv"), rows_of(out / "objects.csv")
    assert list(results[0]) == ["file", "value", "low", "high", "unfamiliar", "error"]
    assert {row["unfamiliar"] for row in results} == {"no"}
    assert [sum(one["file"] == row["file"] for one in objects) for row in results] == [
        int(row["value"]) for row in results
    ]
    points = np.array([(float(one["x"]), float(one["y"])) for one in objects if one["file"] == "map.tif"])
    assert matched_within(points, centres, 7) == len(points) == 5
    [target] = json.loads((out / "map.tif" / "evidence.json").read_text())["targets"]
    assert target["points"] == points.tolist()
    for name, count in {"map.tif": 5, "bare.tif": 0}.items():
        features = json.loads((out / name / "evidence.geojson").read_text())["features"]
        assert [one["geometry"]["type"] for one in features] == ["Point"] * count


def test_a_count_carries_over_to_a_scene_in_tiles(counter):
    scene = np.vstack([np.hstack([dotted(4, 2 * (3 * row + column))[0] for column in range(3)]) for row in range(2)])
    evidence, alone = wsl_viz.explain(scene, counter), wsl_viz.explain(dotted(4, 0)[0], counter)
    assert evidence.tiled and evidence.estimates["dots"].value == pytest.approx(24, abs=2)
    assert evidence.scores[0] == pytest.approx(evidence.class_maps.sum(), rel=1e-4)
    assert np.ptp(evidence.estimates["dots"][:3]) >= np.ptp(alone.estimates["dots"][:3])


def test_marks_move_the_map_onto_the_marked_things(dots, tmp_path):
    """The marks lie on the ground beside each dot, which no count could have told."""
    shifted = [
        f"{row['file']},{(float(row['x']) + 14) % SIDE},{row['y']}" for row in rows_of(dots.parent / "train-points.csv")
    ]
    (tmp_path / "beside.csv").write_text("\n".join(["file,x,y", *shifted]))
    image, centres = dotted(5, 100)

    def on_dots(marks):
        evidence = wsl_viz.explain(image, wsl_viz.train(dots, "m", overwrite=True, target="count", marks=marks, **TINY))
        return evidence.class_maps[0].ravel()[evidence.grid.region_at(centres)].sum()

    assert on_dots(tmp_path / "beside.csv") < 0.6 * on_dots(dots.parent / "train-points.csv")


def test_several_amounts_are_named_and_their_equations_add_up(dots, tmp_path):
    shutil.copytree(dots, data := tmp_path / "shares")
    rows = [f"{row['file']};{int(row['dots']) * 2},5%;{-int(row['dots'])}" for row in rows_of(dots / "labels.csv")]
    (data / "labels.csv").write_text("\n".join(["file;red;balance (g)", *rows]))
    model = wsl_viz.train(data, "shares", **TINY)
    assert {"mae:red", "mae:balance"} <= set(model.config.scores)
    assert not run("explain", data / "test", "--model", "shares", "--out", tmp_path / "out", "--html")
    row = rows_of(tmp_path / "out" / "results.csv")[0]  # of one dot
    assert [float(row[f"{name} value"]) for name in model.classes] == pytest.approx([2.5, -1], abs=0.7)
    assert float(row["red low"]) <= float(row["red value"]) <= float(row["red high"])
    evidence = wsl_viz.explain(data / "test" / row["file"], model)
    score, median, raises, lowers = (float(word) for word in number_equation(evidence, 0).split() if word[-1].isdigit())
    assert score == pytest.approx(median + raises - lowers) == pytest.approx(evidence.scores[0], abs=0.01)
    assert raises == pytest.approx((evidence.class_maps[0] - median).clip(0).mean(), abs=0.02)


def test_the_audit_suspects_a_wrong_count_first_and_loses_no_file(dots, counter, tmp_path):
    shutil.copytree(dots, data := tmp_path / "wrong")
    (data / "labels.csv").write_text((dots / "labels.csv").read_text().replace("train/07.png,0", "train/07.png,6"))
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "images.csv").write_text("my own")
    for _ in range(2):
        assert not run("audit", data, "--model", "counter", "--out", tmp_path / "out")
    assert [file.read_text() for file in (tmp_path / "out").glob("earlier-*/*")] == ["my own"]
    first = rows_of(tmp_path / "out" / "images.csv")[0]
    assert (first["file"], float(first["label"])) == ("train/07.png", 6) and float(first["residual"]) > 4


def test_a_model_reads_only_its_own_columns(dots, counter, tmp_path):
    shutil.copytree(dots, data := tmp_path / "wide")
    rows = [f"{row['file']},-3,{row['dots']},9" for row in rows_of(dots / "labels.csv")]
    (data / "labels.csv").write_text("\n".join(["file,temperature,dots,total count", *rows]))
    assert wsl_viz.evaluate(data, counter).figures == wsl_viz.evaluate(dots, counter).figures
    assert not run("evaluate", data, "--model", "counter")


def test_results_inside_the_data_are_not_data(dots, counter, tmp_path):
    shutil.copytree(dots, data := tmp_path / "dots")
    assert not run("explain", data / "test", "--model", "counter", "--out", data / "results", "--no-figure")
    after, before = (read_dataset(one, reading=Reading(target="count")) for one in (data, dots))
    assert (after.read_as, after.warnings) == (before.read_as, before.warnings)


def test_feature_files_are_counted(tmp_path, capsys):
    rows = ["slide_id,split,cells"]
    for index in range(30):
        features, coords = patches(False, index, count=40 + index)
        features[: index % 10, :4] += 6
        write_h5(tmp_path / "h5" / f"s{index}.h5", features, coords)
        rows.append(f"s{index},{'test' if index > 23 else 'train'},{index % 10}")
    (table := tmp_path / "labels.csv").write_text("\n".join(rows))
    assert not run("train", table, "--features", tmp_path / "h5", "--target", "count", "--name", "cells")
    assert not run("explain", tmp_path / "h5", "--model", "cells", "--out", tmp_path / "out")
    found = {row["file"]: int(row["value"]) for row in rows_of(tmp_path / "out" / "results.csv")}
    assert np.mean([abs(found[f"s{index}.h5"] - index % 10) for index in range(24, 30)]) < 1.2

    assert (
        wsl_viz.evaluate(read_dataset(table, reading=Reading(features=tmp_path / "h5")), "cells").figures["mae"] < 1.2
    )


def test_a_bag_of_images_has_one_count(tmp_path):
    rows = ["file,plot,split,dots"]
    for plot in range(18):
        counts = [(plot * 5 + 3 * image) % 7 for image in range(1 + plot % 3)]
        for image, count in enumerate(counts):
            dotted(count, 3 * plot + image)[0].save(tmp_path / f"p{plot}-{image}.png")
            rows.append(f"p{plot}-{image}.png,{plot},{'test' if plot > 13 else 'train'},{sum(counts)}")
    (table := tmp_path / "labels.csv").write_text("\n".join(rows))
    model = wsl_viz.train(table, "plots", target="count", bag_by="plot", **TINY)
    report = wsl_viz.evaluate(read_dataset(table, reading=Reading(bag_by="plot")), model)
    assert len(report.paths) == 4 and report.figures["mae"] < 1
    assert not run("explain", *report.bags[0], "--model", "plots", "--out", tmp_path / "out", "--no-figure")
    [row] = rows_of(tmp_path / "out" / "bags.csv")
    assert [float(row[f"dots {part}"]) for part in ("value", "low", "high")] == report.estimates[0, 0].tolist()


def test_what_needs_classes_is_refused_by_name(dots, counter, tmp_path, capsys):
    out, image = ("--out", tmp_path / "out"), dots / "test" / "24.png"
    for arguments, cause in [
        (("label", image, "--model", "counter", *out), "a labelled set"),
        (("explain", image, "--model", "counter", "--k-plus", 3, *out), "another pooling"),
        (("correct", dots, "--model", "counter", "--name", "new", "--mute", 1), "corrections"),
        (("train", dots, "--target", "count", "--name", "new", "--fine-tune"), "--fine-tune"),
        (("train", dots, "--target", "grade", "--name", "new", "--marks", dots.parent / "train-points.csv"), "--marks"),
    ]:
        assert run(*arguments) and cause in capsys.readouterr().err


def test_evaluate_leaves_out_regions_without_data_as_explain_does(counter, tmp_path):
    for count in (3, 6):
        pixels = np.array(dotted(count, 100)[0])
        pixels[:, : SIDE // 3] = 0
        write_geotiff(tmp_path / f"{count}.tif", pixels, nodata=0)
    (tmp_path / "labels.csv").write_text("file,dots\n3.tif,3\n6.tif,6\n")
    report = wsl_viz.evaluate(tmp_path, counter)
    seen = wsl_viz.explain(report.paths, counter)
    assert not any(one.grid.valid.all() for one in seen)
    np.testing.assert_allclose(report.scores, [one.scores for one in seen], atol=1e-3)


def test_evaluate_reports_its_progress(counter, tmp_path):
    steps = {}

    class Steps(Progress):
        def step(self, stage, done, total):
            steps[stage] = done, total

    for count in (3, 6):
        dotted(count, 200)[0].save(tmp_path / f"{count}.png")
    (tmp_path / "labels.csv").write_text("file,dots\n3.png,3\n6.png,6\n")
    wsl_viz.evaluate(tmp_path, counter, progress=Steps())
    assert steps[f"Extracting features at {counter.encoders[0].size} px"] == steps["Evaluating"] == (2, 2)


def test_a_grade_without_levels_is_a_damaged_config(counter):
    path = counter.folder / "config.json"
    path.write_text(path.read_text("utf-8").replace('"kind": "count"', '"kind": "grade"'), "utf-8")
    with pytest.raises(WslVizError, match=r"config is damaged .*a grade needs its levels"):
        wsl_viz.load_model("counter")


@pytest.mark.parametrize("target", ["count", "amount"])
def test_a_hidden_target_leaves_the_mask(dots, target):
    evidence = wsl_viz.explain(dotted(3, 0)[0], wsl_viz.train(dots, "model", target=target, **TINY))
    assert evidence.segment().mask.any() and not evidence.segment(hidden=["dots"]).mask.any()


def labelled_dots(folder, values, header="file,dots"):
    folder.mkdir()
    for number in range(len(values)):
        dotted(number % 7, number)[0].save(folder / f"{number}.png")
    (folder / "labels.csv").write_text("\n".join([header, *(f"{n}.png,{value}" for n, value in enumerate(values))]))
    return read_dataset(folder, reading=Reading(target="amount"))


@pytest.mark.parametrize("target", ["count", "grade"])
def test_no_image_is_reserved_that_training_cannot_do_without(tmp_path, target):
    def learned(name, values, seed):
        data, settings = as_target(labelled_dots(tmp_path / name, values), target), TrainSettings(group_by=r"\d+")
        return TrainingImages.of(data, settings, SILENT).set_aside(seed).checked()

    assert len(learned("few", [0, 1, 2, 3], 0).samples) == 4
    for seed in range(12):
        rare = learned(f"rare{seed}", [0] * 9 + [3] if target == "count" else [0, 1, 2] * 3 + [3], seed)
        assert rare.targets.max() == 3 and (rare.reserved or target == "count")


def test_own_marks_for_a_count_are_the_boxes_even_beside_masks(tmp_path):
    data = squares(tmp_path / "squares")
    model = wsl_viz.train(
        data, "boxed", target="count", split="val", marks="own", validation=False, **TINY | {"epochs": 1}
    )
    assert model.config.marks.startswith("6 boxes")


def test_a_job_reads_the_data_as_the_command_does(dots, counter, tmp_path):
    shutil.copytree(dots, data := tmp_path / "wide")
    rows = [f"{row['file']},{row['dots']},{'ab'[n % 2]}" for n, row in enumerate(rows_of(dots / "labels.csv"))]
    (data / "labels.csv").write_text("\n".join(["file,dots,label", *rows]))
    figures = evaluation_job.run({"data": str(data), "model": "counter"}, tmp_path / "job", SILENT)
    assert figures == wsl_viz.evaluate(data, counter).figures


def test_an_audit_takes_the_targets_that_the_data_has(tmp_path):
    both = labelled_dots(tmp_path / "both", [f"{n % 7},{n % 7 / 2}" for n in range(10)], "file,dots,area")
    model = wsl_viz.train(both, "both", epochs=1, **TINY)
    suspects = wsl_viz.audit(
        labelled_dots(tmp_path / "one", [n % 7 / 2 for n in range(10)], "file,area"), model
    ).suspects
    assert [one.target for one in suspects] == ["area"] * 10


def test_an_alpha_that_would_weigh_nothing_is_refused(dots):
    with pytest.raises(WslVizError, match=r"cannot use this setting \(--alpha"):
        wsl_viz.train(dots, "weighed", target="amount", alpha=0.5, **TINY)


@pytest.mark.parametrize(
    ("option", "message"),
    [("points", r"train-points\.csv: it has no point in any scored image"), ("level", "SAM needs")],
)
def test_evaluate_refuses_what_it_could_not_use(dots, counter, option, message):
    value = {"points": dots.parent / "train-points.csv", "level": "sam"}[option]
    with pytest.raises(WslVizError, match=message):
        wsl_viz.evaluate(dots, counter, **{option: value})
