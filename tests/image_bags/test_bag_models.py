import csv
import json
import shutil

import numpy as np
import pytest
import tifffile
import torch

import wsl_viz
from tests.image_bags.synthetic import FRAMES, TINY, burst, bursts
from tests.training.tiny import FLAGS
from tests.video.synthetic import film
from tests.viewer.node import in_node
from wsl_viz.bag import Bag
from wsl_viz.cli.main import main
from wsl_viz.data.reading import Reading, read_dataset
from wsl_viz.errors import WslVizError
from wsl_viz.tasks import MultiLabel
from wsl_viz.training import bag_fit
from wsl_viz.training.objective import Problem
from wsl_viz.training.previews import read_shown_bag
from wsl_viz.viewer.payload import bag_payload


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return bursts(tmp_path_factory.mktemp("bags") / "bursts")


@pytest.fixture(scope="module")
def model(data, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("WSL_VIZ_HOME", str(tmp_path_factory.mktemp("bag-home")))
        return wsl_viz.train(data, "bursts", bag_by="folder", k_plus="5%", workdir=data.parent / "work", **TINY)


def rows(path):
    with path.open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def by_definition(model, folder, pooling=None):
    """Eq. 6.3 in NumPy, over every region of every image of a folder."""
    maps = [one.class_maps.reshape(len(model.classes), -1) for one in wsl_viz.explain(sorted(folder.iterdir()), model)]
    ordered, pooling = np.sort(np.hstack(maps)), pooling or model.heads[0].pooling
    k_plus, k_minus = pooling.counts(ordered.shape[1])
    return ordered[:, -k_plus:].mean(axis=1) + pooling.alpha * ordered[:, :k_minus].mean(axis=1)


def written(command, model, out, *arguments, status=0):
    quick = ["--no-figure", "--no-mask"] if command == "explain" else []
    assert main([command, *map(str, arguments), "--model", str(model.folder), "--out", str(out), *quick]) == status
    return rows(out / "bags.csv")


def test_a_bag_has_one_answer_everywhere(data, model, tmp_path):
    config, folders = model.config, sorted(data.glob("test/*/*"))
    assert (config.bag_by, config.normal_class, config.scored_on) == ("folder", "empty", "18 bags, cross-validated")
    scores = np.array([by_definition(model, folder) for folder in folders])

    report = wsl_viz.evaluate(data, model)
    assert report.paths == list(map(str, folders)) and report.figures["accuracy"] == 100
    np.testing.assert_allclose(report.scores, scores, atol=0.01)
    np.testing.assert_allclose(report.repooled(), scores, atol=0.01)

    (audit := wsl_viz.audit(data, model, split="test")).save(tmp_path / "audit")
    np.testing.assert_allclose(audit.survey.scores[audit.images.examined], scores, atol=0.01)
    shutil.copytree(data / "test", tmp_path / "given" / "test")
    tables = [written(command, model, tmp_path / command, tmp_path / "given") for command in ("explain", "label")]
    for table in [rows(tmp_path / "audit" / "bags.csv"), *tables]:
        assert list(table[0])[:4] == ["bag", "verdict", "probability", "best file"]
        assert [row["bag"] for row in table] == [folder.relative_to(data).as_posix() for folder in folders]
        assert [row["verdict"] for row in table] == [folder.parent.name for folder in folders]
        found = [[float(row[f"{name} probability"]) for name in model.classes] for row in table]
        np.testing.assert_allclose(found, 1 / (1 + np.exp(-scores)), atol=0.01)
        for row in (row for row in table if row["verdict"] != "empty"):
            assert row["best file"] == f"{row['bag']}/{int(row['bag'][-1]) % FRAMES}.png"
    images = rows(tmp_path / "explain" / "results.csv")
    assert len(images) == len(folders) * FRAMES
    assert [row["verdict"] for row in images[:FRAMES]] == ["empty", "empty", "blue", "empty"]

    in_python = wsl_viz.explain(folders, model)
    np.testing.assert_allclose([bag.scores for bag in in_python], scores, atol=0.01)
    np.testing.assert_allclose([bag.probabilities for bag in in_python], found, atol=0.01)
    assert [(bag.answer, bag.best_file) for bag in in_python] == [
        (row["verdict"], row["best file"].rpartition("/")[2]) for row in table
    ]
    with pytest.raises(wsl_viz.WslVizError, match="Give the folder of one bag"):
        wsl_viz.explain(data, model)

    sent = [bag_payload(wsl_viz.explain(sorted(folder.iterdir()), model))["scene"] for folder in folders]
    in_browser = in_node("core/scene.js", "(one) => new Scene(one).rank(one.own).byLabel.map((c) => c.score)", sent)
    np.testing.assert_allclose(in_browser, scores, atol=0.01)


def test_training_previews_a_bag(data, model):
    previews = data.parent / "work" / "previews"
    assert read_shown_bag(previews) == sorted(data.glob("test/blue/b6/*")) and (previews / "0005.webp").is_file()


def test_videos_and_tiffs_are_bags_and_what_is_empty_or_broken_is_named(model, tmp_path, capsys):
    (given := tmp_path / "given" / "empty bag").mkdir(parents=True)
    first, *others = burst("blue", 2)
    first.save(given.parent / "stack.tif", save_all=True, append_images=others)
    film(given.parent / "clip.mp4", [frame for frame in burst("red", 1) for _ in range(5)])
    (given.parent / "broken.mp4").write_bytes(b"no video")
    table = written("explain", model, tmp_path / "out", given.parent, "--fps", "5", status=1)
    assert [(row["verdict"], row["best file"]) for row in table] == [
        ("red", "clip.mp4/00000.50s.jpg"),
        ("blue", "stack.tif/page-0003.png"),
    ]
    sources = [given.parent / "clip.mp4", (given.parent / "clip.mp4").read_bytes(), given.parent / "stack.tif"]
    assert [(bag.answer, bag.best_file) for bag in wsl_viz.explain(sources, model)] == [
        *[("red", "00000.50s.jpg")] * 2,
        ("blue", "page-0003.png"),
    ]
    said = capsys.readouterr().err
    assert "empty bag: the bag holds no images" in said and "broken.mp4: not an MP4" in said
    assert "--fps has no effect: a model of bags" in said


def test_images_beside_folders_of_bags_are_bags_of_one(data, model, tmp_path, capsys):
    given = shutil.copytree(data / "test/red/b6", tmp_path / "given" / "b6").parent
    burst("blue", 0)[0].save(given / "a.png"), burst("empty", 0)[0].save(given / "z.png")
    table = written("explain", model, tmp_path / "out", given)
    assert [(row["bag"], row["verdict"]) for row in table] == [("a.png", "blue"), ("b6", "red"), ("z.png", "empty")]
    assert "a separate bag of each" in capsys.readouterr().err


def test_a_page_is_named_by_its_file_and_a_slide_has_no_pages(model, tmp_path, capsys):
    (given := tmp_path / "given").mkdir()
    tifffile.imwrite(given / "stack.tif", np.ones((2, 5, 20, 30), "u2"), imagej=True, metadata={"axes": "ZCYX"})
    with tifffile.TiffWriter(given / "scan.tif") as tiff:
        pixels = np.full((256, 256, 3), (230, 30, 30), np.uint8)
        tiff.write(pixels, tile=(64, 64), metadata=None)
        tiff.write(pixels[::4, ::4], tile=(64, 64), subfiletype=1, metadata=None)
        tiff.write(pixels[:20, :50], description="label", metadata=None)
    table = written("explain", model, tmp_path / "out", given)
    assert [row["best file"] for row in table] == ["stack.tif/page-0001.tif", "scan.tif"]
    assert "warning: stack.tif/page-0001.tif, stack.tif/page-0002.tif: Only bands" in capsys.readouterr().err


def test_bags_that_are_given_by_name_keep_it_and_take_another_pooling(data, model, tmp_path):
    red, blue = data / "test/red/b6", data / "test/blue/b6"
    assert [row["bag"] for row in written("explain", model, tmp_path / "one", red)] == ["b6"]
    table = written("explain", model, tmp_path / "two", red, blue, "--pooling", "mantra")
    assert [row["bag"] for row in table] == ["red/b6", "blue/b6"]
    score = by_definition(model, red, wsl_viz.PRESETS["mantra"])[model.label("red")]
    assert float(table[0]["red probability"]) == pytest.approx(1 / (1 + np.exp(-score)), abs=1e-3)


def test_a_model_of_bags_is_corrected_by_bag(data, model, tmp_path):
    audit = wsl_viz.audit(data, model)
    paint = wsl_viz.Paint(file="train/red/b0", name="red", regions=(9,), shows=True)
    corrected = audit.corrected(
        wsl_viz.Mute(concept=audit.concepts.ids[-1]), paint, wsl_viz.Exclude(file="train/red/b1")
    )
    assert corrected.model.config.scored_on.startswith("17 bags")
    assert corrected.save_model("corrected").config.bag_by == "folder"
    (tmp_path / "labels.csv").write_text(corrected.labels_table(), encoding="utf-8")
    again = read_dataset(tmp_path / "labels.csv", reading=Reading(bag_by="bag"))
    assert [len(bag.members) for bag in again.splits["train"]] == [FRAMES] * 17


def test_no_split_parts_a_patients_bag(data, tmp_path, capsys):
    files = sorted(shutil.copytree(data / "train", tmp_path / "set").glob("[br]*/*/*"))
    lines = [f"{file},{file.parts[-3]}{file.parts[-2]},{file.parts[-3]}" for file in files]
    (table := tmp_path / "set" / "labels.csv").write_text("\n".join(["file,slide,label", *lines]))
    assert not main(["train", str(table), "--name", "slices", "--bag-by", "slide", "--k-plus", "5%", "--json", *FLAGS])
    assert json.loads(capsys.readouterr().out)["scored_on"] == "10 bags, cross-validated"
    report = wsl_viz.evaluate(table, "slices")
    assert [len(bag) for bag in report.bags] == [FRAMES] * 2 and report.figures["accuracy"] == 100


@pytest.mark.parametrize("options", [{"fine_tune": True}, {"pool_first": True}, {"sizes": (64, 96)}, {"marks": "own"}])
def test_what_bags_cannot_do_is_refused_by_name(data, options):
    with pytest.raises(WslVizError, match=r"a model of bags .*\(--"):
        wsl_viz.train(data, "refused", bag_by="folder", **TINY | options)


@pytest.mark.parametrize(("witnesses", "shift", "shares"), [(2, 7.0, ("0.2%", "1%")), (100, 0.35, ("20%", "50%"))])
def test_k_follows_how_much_of_a_bag_shows_its_class(witnesses, shift, shares):
    features, labels = torch.randn(40, 200, 4, generator=torch.Generator().manual_seed(0)), np.arange(40) % 2
    features[labels > 0, :witnesses, 0] += shift
    problem = Problem(list(map(Bag.of, features)), labels[:, None].astype(np.int8), MultiLabel())
    folds = bag_fit.Folds.of(problem.targets, bag_fit.Groups((), np.arange(40)))
    settings, _ = bag_fit.choose_bag_pooling(problem, folds, bag_fit.TrainSettings(), bag_fit.SILENT)
    assert settings.k_plus in shares


@pytest.mark.parametrize("command", ["explain", "label"])
@pytest.mark.parametrize("inside", ["", "b6"])
def test_another_bag_of_the_same_name_gets_its_own_row(data, model, tmp_path, command, inside):
    for kind in ("red", "blue", "red", "blue"):
        shutil.rmtree(tmp_path / "cards", ignore_errors=True)  # the second time, the bags have been moved
        card = tmp_path / "cards" / f"{kind} {len(list(tmp_path.glob('out/*')))}"
        shutil.copytree(data / "test" / kind / "b6", card / "b6")
        table = written(command, model, tmp_path / "out", card / inside)
    verdicts = {row["file"]: row["verdict"] for row in rows(tmp_path / "out/results.csv")}
    assert [(row["bag"], row["verdict"], verdicts[row["best file"]]) for row in table] == [
        ("b6", "red", "red"),
        ("b6 (2)", "blue", "blue"),
    ]
    assert len(verdicts) == 2 * FRAMES


def test_evaluate_describes_the_data_as_bags(data, model, capsys):
    assert main(["evaluate", str(data), "--model", str(model.folder)]) == 0
    assert "in bags by folder" in capsys.readouterr().out


def test_a_part_of_a_bag_does_not_replace_its_row_unless_the_rest_is_gone(data, model, tmp_path):
    bag = shutil.copytree(data / "test/red/b6", tmp_path / "b6")
    whole = written("explain", model, tmp_path / "out", bag)
    assert written("explain", model, tmp_path / "out", bag / "0.png") == whole
    (bag / "2.png").unlink()
    assert [row["verdict"] for row in written("explain", model, tmp_path / "out", bag)] == ["empty"]


def test_a_bag_may_mix_a_named_normal_class_with_another(data, tmp_path):
    images = sorted(data.glob("train/*/*/*.png"))
    labels = [one.parts[-3] if one.stem == "2" and one.parts[-3] != "empty" else "benign" for one in images]
    lines = [f"{one},{one.parts[-3]} {one.parts[-2]},{label}" for one, label in zip(images, labels, strict=True)]
    (table := tmp_path / "slices.csv").write_text("\n".join(["file,patient,label", *lines]))
    options = "--bag-by", "patient", "--normal-class", "Benign", "--k-plus", "5%", *FLAGS
    assert main(["train", str(table), "--name", "command", *options]) == 0
    assert main(["evaluate", str(table), "--model", "command"]) == 0
    for name, source in {"path": table, "read": read_dataset(table)}.items():
        model = wsl_viz.train(source, name, bag_by="patient", normal_class="benign", k_plus="5%", **TINY)
        assert model.classes == ("blue", "red")
        assert len(wsl_viz.evaluate(source, model).paths) == 3  # those that were held out
