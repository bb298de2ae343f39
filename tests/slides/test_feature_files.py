import csv
import json
import os
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest
import shapely
import torch
from PIL import Image

import wsl_viz
from tests.data.synthetic import write
from tests.slides.synthetic import PATCH, WITNESSES, feature_set, patches, run, write_h5, write_slide
from tests.training.processes import run_two_ranks
from tests.training.test_distributed import free_port
from tests.training.tiny import FLAGS, OPTIONS, Notes
from tests.ui.test_train_page import labelled, train_page
from tests.viewer.node import in_node
from wsl_viz.data.groups import group_by_name
from wsl_viz.data.options import Reading
from wsl_viz.data.reading import read_dataset
from wsl_viz.data.slide_sets import case_column
from wsl_viz.encoders import cache, slide_features
from wsl_viz.encoders.encoder import FEATURE_FILES
from wsl_viz.encoders.feature_files import read_feature_file
from wsl_viz.errors import WslVizError
from wsl_viz.evidence.slide import explain_slide
from wsl_viz.models.head import Head
from wsl_viz.training import job, latent_svm, slides
from wsl_viz.ui.common import jobs_panel
from wsl_viz.viewer.payload import slide_scene

FEATURES, COORDS = patches(True, 99)
LESION = shapely.box(1000 + 7 * PATCH, 2000, 1000 + 9 * PATCH, 2000 + 2 * PATCH)


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    return feature_set(tmp_path_factory.mktemp("features"))


@pytest.fixture(scope="module")
def model(table):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("WSL_VIZ_HOME", str(table.parent / ".home"))
        assert run("train", table, "--features", table.parent / "h5_files", "--name", "slides", "--k-plus", "5%") == 0
        return wsl_viz.load_model("slides")


def trained(table, name="other", **options):
    return wsl_viz.train(table, name, **{"k_plus": 4, "k_minus": 4, "epochs": 2} | options)


@pytest.mark.parametrize(
    ("attributes", "side"),
    [
        ({}, PATCH),
        ({"patch_size": 256, "patch_size_level0": 512}, 512),
        ({"patch_size": 224, "level0_magnification": 40, "target_magnification": 20}, 448),
        ({"patch_size": 300, "patch_level": 0}, 300),
        ({"patch_size": 128, "patch_level": 1, "downsample": [4.0, 4.0]}, 512),
        ({"patch_size": 64, "patch_level": 1}, PATCH),
    ],
)
def test_the_patch_size_is_stated_or_measured(tmp_path, attributes, side):
    assert read_feature_file(write_h5(tmp_path / "a.h5", FEATURES, COORDS, **attributes)).layout.side == side


def test_every_format_gives_the_same_bag(tmp_path):
    np.savez_compressed(tmp_path / "a.npz", features=FEATURES.astype(">f8"), coords=COORDS)
    torch.save({"features": torch.tensor(FEATURES)[None], "coords": torch.tensor(COORDS)}, tmp_path / "a.pt")
    torch.save(torch.tensor(FEATURES), tmp_path / "bare.pt")
    bags = [read_feature_file(tmp_path / name) for name in ("a.npz", "a.pt", "bare.pt")]
    assert all(np.array_equal(bag.regions, FEATURES) for bag in bags)
    assert all(np.array_equal(bag.layout.corners, COORDS) for bag in bags[:2])


def test_the_slides_of_a_case_stay_in_one_fold(table, model, monkeypatch):
    assert model.config.scores == {next(iter(model.config.scores)): 100}
    assert "24 slides in 12 groups" in model.config.scored_on
    seen, fit = [], slides.fit_bag_model
    monkeypatch.setattr(slides, "fit_bag_model", lambda *given: seen.append(given[3]) or fit(*given))
    trained(table)
    assert len({(one.cells["case_id"], group) for one, group in zip(seen[0].samples, seen[0].ids, strict=True)}) == 12


def test_explain_gives_the_score_and_qupath_features_at_the_coordinates(model, tmp_path):
    file = write_h5(tmp_path / "new.h5", FEATURES, COORDS)
    options = "--k-plus", 4, "--k-minus", 2, "--alpha", 0.5
    assert run("explain", file, "--model", model.folder, "--out", tmp_path / "out", *options) == 0
    head, out = model.heads[0], tmp_path / "out" / "new.h5"
    scores = np.sort(FEATURES @ head.weight[1].mean(0).numpy() + float(head.bias[1].mean()))
    best = json.loads((out / "evidence.json").read_text())["classes"][0]
    assert (best["name"], best["score"]) == ("tumour", pytest.approx(scores[-4:].mean() + scores[:2].mean() / 2, 1e-4))
    features = json.loads((out / "evidence.geojson").read_text())["features"]
    for kind, name, count in [("object", "tumour", 1), ("h_plus", "tumour: h+", 4)]:
        found = [one for one in features if one["properties"]["classification"]["name"] == name]
        assert [(one["properties"]["kind"], one["properties"]["class"]) for one in found] == [(kind, "tumour")] * count
        assert shapely.union_all([shapely.geometry.shape(one["geometry"]) for one in found]).equals(LESION)
    for one in (feature["properties"] for feature in features):
        assert one["objectType"] in ("annotation", "detection")
        assert (len(one["classification"]["color"]), one["measurements"]) == (3, {"score": one["score"]})
    assert set(np.load(out / "maps.npz")["class_maps"][0].argsort()[-4:]) == set(WITNESSES)


def test_one_answer_everywhere(table, model, tmp_path):
    report = wsl_viz.evaluate(table, model)
    assert report.unit == "slides"
    seen = wsl_viz.explain(report.paths[:3], model)
    scores = np.stack([one.scores for one in seen])
    assert np.allclose([model.predict(read_feature_file(Path(path))).scores for path in report.paths[:3]], scores)
    assert np.allclose([report.scores[:3], report.repooled()[:3]], scores, atol=1e-4)
    assert "trained on 24 of these 24" in " ".join(report.warnings)
    script = "(one) => new Scene(one).rank(one.own).byLabel.map((c) => c.score)"
    assert np.allclose(in_node("core/scene.js", script, list(map(slide_scene, seen))), scores, atol=1e-4)
    assert run("label", *report.paths[:3], "--model", model.folder, "--out", tmp_path) == 0
    for name in ("results.csv", "bags.csv"):
        rows = csv.DictReader((tmp_path / name).read_text("utf-8-sig").splitlines())
        written = [float(row["tumour probability"]) for row in rows]
        assert np.allclose(written, [one.probabilities[1] for one in seen], atol=1e-5)
    for refused in (lambda: wsl_viz.audit(table, model), lambda: wsl_viz.export_onnx(model, tmp_path / "a.onnx")):
        with pytest.raises(WslVizError, match="feature files"):
            refused()


def test_geojson_is_as_the_saved_example_of_its_format(tmp_path):
    head = Head(torch.tensor([[[1.0]], [[-1.0]]]), torch.zeros(2, 1), wsl_viz.Pooling(1, 1, 0.5))
    file = write_h5(tmp_path / "a.h5", [[3.0], [2.0], [-1.0]], [[0, 0], [10, 0], [10, 10]])
    found = wsl_viz.explain(file, wsl_viz.Model.of(wsl_viz.Encoder(FEATURE_FILES), head, ["a", "b"]))
    found.save(tmp_path, figure=False)
    saved = Path(__file__).with_name("evidence-1.geojson")
    assert json.loads((tmp_path / "evidence.geojson").read_text()) == json.loads(saved.read_text())


def test_a_slide_refuses_no_classes_and_a_grid_of_plots(tmp_path):
    head = Head(torch.ones(2, 1, 1), torch.zeros(2, 1))
    file = write_h5(tmp_path / "a.h5", [[3.0], [2.0]], [[0, 0], [10, 0]])
    found = wsl_viz.explain(file, wsl_viz.Model.of(wsl_viz.Encoder(FEATURE_FILES), head, ["a", "b"]))
    with pytest.raises(WslVizError, match="must be at least 1, not 0"):
        found.save(tmp_path, top=0)
    with pytest.raises(WslVizError, match="not videos or slides"):
        wsl_viz.plot_grid([file], [found.model])


@pytest.mark.filterwarnings("ignore:.*drawn without")
def test_the_map_lies_over_the_slide_if_it_is_at_hand(model, tmp_path):
    file = write_h5(tmp_path / "h5_files" / "new.h5", FEATURES, (COORDS - (1000, 2000)) // 4)
    assert wsl_viz.explain(file, model).slide is None
    write_slide(tmp_path / "wsis" / "new.svs")
    found = wsl_viz.explain(file, model)
    assert (found.slide.path.name, found.photo.width, found.answer) == ("new.svs", 1024, "tumour")
    found.save(tmp_path / "saved")
    assert (tmp_path / "saved" / "figure.png").exists()
    assert "lie outside it" in wsl_viz.explain(write_h5(file, FEATURES, COORDS), model).photo.warnings[0]


def spoil(folder):
    """Each faulty file's name, with what must be said of it."""
    write_h5(folder / "slide_0.h5", FEATURES[:, :8], COORDS)
    write_h5(folder / "slide_1.h5", FEATURES[:0], COORDS[:0])
    (folder / "slide_2.h5").write_bytes(write_h5(folder / "slide_2.h5", FEATURES, COORDS).read_bytes()[:3000])
    write_h5(folder / "slide_3.h5", FEATURES * np.nan, COORDS)
    write_h5(folder / "slide_4.h5", FEATURES, COORDS[1:])
    with h5py.File(folder / "slide_6.h5", "w") as file:
        file["coords"] = COORDS
    causes = "its features have a width of 8", "the bag is empty", "the file is damaged", "some of its", "its coords"
    return [f"slide_{n}.h5: {cause}" for n, cause in enumerate(causes)] + ["slide_6.h5: it has no array called"]


def test_training_names_each_file_that_it_leaves_out(tmp_path):
    table, notes = feature_set(tmp_path), Notes()
    expected = [*spoil(tmp_path / "h5_files"), "whose feature file is missing: slide_9 (row 11)"]
    (tmp_path / "h5_files" / "slide_9.h5").unlink()
    assert "17 slides" in trained(table, progress=notes).config.data
    assert [text for text in expected if text not in " ".join(notes.warnings)] == []


def test_explain_names_each_file_that_it_cannot_read(model, tmp_path, capsys):
    class Payload:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    expected = [*spoil(tmp_path / "in"), "code.pt: the file is damaged", "photo.png: slides was trained on feature"]
    torch.save(Payload(), tmp_path / "code.pt")
    torch.save(torch.tensor(FEATURES), tmp_path / "bare.pt")
    Image.new("RGB", (64, 64)).save(tmp_path / "photo.png")
    paths = tmp_path / "in", tmp_path / "photo.png", tmp_path / "code.pt", tmp_path / "bare.pt"
    assert run("explain", *paths, "--model", model.folder, "--out", tmp_path / "out") == 1
    said = capsys.readouterr().err
    assert [text for text in [*expected, "bare.pt: The file has no coordinates"] if text not in said] == []
    assert not (tmp_path / "ran").exists()
    assert json.loads((tmp_path / "out/bare.pt/evidence.json").read_text())["answer"]["name"] == "tumour"


@pytest.mark.parametrize("solver", ["symil", "mantra"])
def test_latent_svms_find_the_witnesses_from_a_working_set(table, tmp_path, monkeypatch, solver):
    file = write_h5(tmp_path / "new.h5", FEATURES, COORDS)
    monkeypatch.setattr(latent_svm, "WORKING_BYTES", 0)
    monkeypatch.setattr(latent_svm, "MINED", 8)
    found = wsl_viz.explain(file, wsl_viz.train(table, "mined", solver=solver))
    assert (found.answer, found.counts) == ("tumour", (1, 1))
    assert set(found.class_maps[1].argsort()[-4:]) == set(WITNESSES)


def test_a_set_that_does_not_fit_in_memory_gives_the_same_model(table, monkeypatch):
    held = trained(table).heads[0].weight
    monkeypatch.setattr(slide_features, "HELD_BYTES", 0)
    monkeypatch.setattr("wsl_viz.training.alternation.BLOCK", 16)
    monkeypatch.setattr("wsl_viz.bag.BLOCK", 16)
    for name, gigabytes, copies in [("uncached", "0", 0), ("cached", "1", 24)]:
        monkeypatch.setenv("WSL_VIZ_CACHE_GB", gigabytes)
        assert torch.cosine_similarity(trained(table, name).heads[0].weight.flatten(), held.flatten(), 0) > 0.99
        assert len(list(cache.cache_folder().glob("*"))) == copies


@pytest.mark.parametrize("normal", ["normal", "normal_tissue"])
def test_a_normal_class_gets_no_map(tmp_path, normal):
    fitted = trained(feature_set(tmp_path, names=(normal, "tumour")))
    answers = [wsl_viz.explain(tmp_path / "h5_files" / f"slide_{n}.h5", fitted).answer for n in (0, 2)]
    assert (fitted.classes, answers) == (("tumour",), [normal, "tumour"])
    assert len(wsl_viz.evaluate(tmp_path, fitted).paths) == 24  # the normal slides too


def test_a_table_may_name_slides_as_people_write_them(tmp_path):
    for name in ("007", "TCGA-A1.01Z.x"):
        write_h5(tmp_path / "out" / "h5_files" / f"{name}.h5", FEATURES, COORDS)
        torch.save(torch.tensor(FEATURES), tmp_path / "out" / f"{name}.pt")
    (tmp_path / "t").mkdir()
    (table := tmp_path / "t" / "t.csv").write_text("Case ID;Slide ID;Diagnosis\n7;7;a\np2;D:\\x\\tcga-a1.01z.x.svs;b\n")
    dataset = read_dataset(table, reading=Reading(features=tmp_path / "out"))
    assert [one.path.name for one in dataset.splits["all"]] == ["007.h5", "TCGA-A1.01Z.x.h5"]
    assert (dataset.classes, dataset.warnings) == (("a", "b"), ())
    with pytest.raises(WslVizError, match=r"no meaning for feature files \(--backbone\)"):
        wsl_viz.train(table, "refused", features=tmp_path / "out", backbone="resnet50")


@pytest.mark.parametrize("kinds", [("h5", "pt"), ("pt",)])
@pytest.mark.parametrize("coordinates", ["{}.h5", "{}_patches.h5"])  # as CLAM and TRIDENT name them
def test_each_slide_of_a_results_folder_is_read_once(model, tmp_path, kinds, coordinates):
    for name in "ab":
        write_h5(tmp_path / "results" / "patches" / coordinates.format(name), [], COORDS)
        file = write_h5(tmp_path / "results" / "h5_files" / f"{name}.h5", FEATURES, COORDS)
        (tmp_path / "results" / "pt_files").mkdir(exist_ok=True)
        torch.save(torch.tensor(FEATURES), tmp_path / "results" / "pt_files" / f"{name}.pt")
        if "h5" not in kinds:
            file.unlink()
    (table := tmp_path / "labels.csv").write_text("slide_id,label\na,benign\nb,tumour\n")
    dataset = read_dataset(table, reading=Reading(features=tmp_path / "results"))
    wanted = [f"{kinds[0]}_files/{name}.{kinds[0]}" for name in "ab"]
    assert ([one.path for one in dataset.samples], dataset.warnings) == ([tmp_path / "results" / x for x in wanted], ())
    assert run("explain", tmp_path / "results", "--model", model.folder, "--out", tmp_path / "out", "--no-figure") == 0
    with (tmp_path / "out" / "bags.csv").open(encoding="utf-8-sig") as rows:
        assert [row["bag"] for row in csv.DictReader(rows)] == wanted


def test_a_case_in_two_splits_is_named(table, tmp_path):
    rows = ["A,slide_0,x,train", "a,slide_1,x,test", "B,slide_2,y,train", "B,slide_3,y,train", "C,slide_4,y,test"]
    (split := tmp_path / "split.csv").write_text("\n".join(["case_id,slide_id,label,split", *rows]))
    warnings = read_dataset(split, reading=Reading(features=table.parent)).warnings
    assert "These cases have slides in several splits, so a score on one of them may be too high: A." in warnings


def test_a_named_folder_of_slides_is_searched_and_a_missing_slide_is_noted(model, tmp_path):
    file = write_h5(tmp_path / "new.h5", FEATURES, (COORDS - (1000, 2000)) // 4)
    assert "which is not in" in explain_slide(file, model, slides=tmp_path / "scans").photo.warnings[0]
    slide = write_slide(tmp_path / "scans" / "case 1" / "new.SVS")
    assert explain_slide(file, model, slides=tmp_path / "scans").slide.path.samefile(slide)


def test_class_folders_of_slides_train_a_model_that_keeps_its_resolution(tmp_path):
    for index in range(8):
        name, lesion = [("benign", {"lesion": None}), ("tumour", {})][index % 2]
        write_slide(tmp_path / "set" / name / f"{index}.svs", seed=index, **lesion)
    assert run("train", tmp_path / "set", "--name", "scans", "--mpp", 0.5, "--k-plus", 4, *FLAGS) == 0
    found = wsl_viz.explain(write_slide(tmp_path / "new.svs", seed=9), "scans")
    assert (found.answer, found.grid.side, found.grid.regions) == ("tumour", 128, 24)
    assert found.objects()[0].box == (512, 256, 768, 512)


@pytest.mark.skipif(sys.platform != "linux", reason="forks, and names Linux's loopback interface")
def test_two_processes_share_the_patches_of_each_slide(tmp_path, monkeypatch):
    for index in range(4):
        write_slide(tmp_path / "set" / "ab"[index % 2] / f"{index}.svs", [None, (230, 30, 30)][index % 2], seed=index)
    monkeypatch.setattr(slide_features, "PART", 12)
    port, compute = free_port(), slide_features.Extraction._compute

    def member(rank):
        def logged(self, part):
            (tmp_path / f"{self.slide.path.stem} {part} {rank}.log").touch()
            return compute(self, part)

        torch.set_num_threads(1)
        slide_features.Extraction._compute = logged
        os.environ.update(RANK=str(rank), WORLD_SIZE="2", MASTER_ADDR="127.0.0.1", MASTER_PORT=port)
        os.environ.update(GLOO_SOCKET_IFNAME="lo", WSL_VIZ_DEVICE="cpu")
        trained(tmp_path / "set", **OPTIONS)

    run_two_ranks(member)
    ranks = [log.stem[-1] for log in tmp_path.glob("*.log")]
    assert sorted(ranks) == ["0"] * 4 + ["1"] * 4


def test_the_train_page_takes_a_folder_of_feature_files(table, monkeypatch, tmp_path):
    started = []
    monkeypatch.setattr(jobs_panel, "start_job", lambda kind, title, params: started.append(params))
    app = train_page(monkeypatch)
    app.session_state["data-origin"], app.session_state["data-path"] = "path", str(table.parent)
    labelled(app.run().button, "Train").click().run()
    assert (list(app.exception), list(app.error)) == ([], [])
    started[0]["options"] |= {"k_plus": 4, "epochs": 2}
    assert "24 slides" in job.run(started[0], tmp_path, Notes())["scored_on"]


@pytest.mark.parametrize("shape", [(-1, 1, FEATURES.shape[1]), (-1, FEATURES.shape[1], 1, 1)])
def test_names_in_any_case_and_axes_of_length_one(tmp_path, shape):
    np.savez(tmp_path / "a.npz", Features=FEATURES.reshape(shape), COORDS=COORDS[:, None], patch_size="unknown")
    bag = read_feature_file(tmp_path / "a.npz")
    assert np.array_equal(bag.features, FEATURES) and np.array_equal(bag.layout.corners, COORDS)


def test_complex_features_are_refused(tmp_path):
    np.savez(tmp_path / "a.npz", features=1j * FEATURES)
    with pytest.raises(WslVizError, match="its features are complex numbers"):
        read_feature_file(tmp_path / "a.npz")


@pytest.mark.parametrize(
    "text",
    [
        "CaseID,slide_id,label\nP1,001,a\np1,002,a\nP2,003,b\nP2,004,b",
        "Patient-ID,slide_id,label\n71,1.0,a\n71.0,2.0,a\n72,3.0,b\n72,4.0,b",
        "subject_id,slide_id,label\nP1,1,a\n,2,a\nP2,3,b\n,4,b",
        "Patient No.,slide_id,label\nP1,1,a\nP1,2,a\nP2,3,b\nP2,4,b",
        "case_submitter_id,slide_id,label\nP1,1.czi,a\nP1,2.dcm,a\nP2,3.png,b\nP2,4.vsi,b",
    ],
)
def test_slides_of_one_case_are_grouped_however_it_is_written(tmp_path, text):
    for number in range(1, 5):
        np.savez(tmp_path / f"{number:03}.npz", features=FEATURES + number)
    (tmp_path / "labels.csv").write_text(text)
    dataset = read_dataset(tmp_path)
    assert group_by_name(dataset.samples, case_column(dataset)).ids.tolist() == [0, 0, 2, 2]


def test_class_folders_may_hold_feature_files(tmp_path):
    for index in range(4):
        write_h5(tmp_path / ("benign", "tumour")[index % 2] / f"slide_{index}.h5", *patches(index % 2, index))
    dataset = read_dataset(tmp_path)
    assert {one.path.stem[-1]: dataset.classes[one.labels[0]] for one in dataset.samples} == dict(
        zip("0123", ("benign", "tumour") * 2, strict=True)
    )


def test_namesakes_in_other_folders_are_other_slides(tmp_path):
    write_h5(tmp_path / "tumour" / "1.h5", FEATURES, COORDS)
    (tmp_path / "benign").mkdir()
    np.savez(tmp_path / "benign" / "1.npz", features=FEATURES)
    assert [one.path.name for one in read_dataset(tmp_path).samples] == ["1.npz", "1.h5"]


def test_slides_are_not_grouped_into_bags_in_silence(table):
    [warning] = read_dataset(table, reading=Reading(bag_by="case_id")).warnings
    assert "Each feature file is a bag by itself" in warning


def test_commands_count_slides_and_not_images(table, model, tmp_path, capsys):
    assert run("evaluate", table, "--model", model.folder) == 0
    assert run("label", table.parent / "h5_files/slide_0.h5", "--model", model.folder, "--out", tmp_path) == 0
    said = capsys.readouterr().out
    assert "(all, 24 feature files)" in said and "Model-labelled 1 slide, with" in said


@pytest.mark.parametrize("option", ["features", "slides"])
def test_a_folder_cannot_be_given_for_data_that_has_been_read(table, option):
    with pytest.raises(WslVizError, match=rf"has been read already.*Reading\({option}="):
        trained(read_dataset(table), **{option: table.parent})


def test_cautions_call_slides_by_their_name(tmp_path):
    rows = ["slide_id,label"]
    for index, label in enumerate(["a"] * 4 + ["b"] * 4 + ["image"]):
        write_h5(tmp_path / "h5_files" / f"{index}.h5", FEATURES, COORDS + index)
        rows.append(f"{index},{label}")
    (table := tmp_path / "labels.csv").write_text("\n".join(rows))
    model = trained(table, progress=(notes := Notes()))
    assert "too few unrelated slides to hold any out, so they cannot be scored: image." in model.config.cautions[0]
    assert notes.warnings[-len(model.config.cautions) :] == list(model.config.cautions)
    assert "for all 9 feature files" in wsl_viz.evaluate(table, model).warnings[-1]


def test_a_model_of_features_skips_the_pictures_of_a_job_folder(model, tmp_path, capsys):
    write(top := tmp_path / "job", "thumbnails/a.jpg", "contours/a.jpg", "features/b.jpg")
    write_h5(top / "features" / "a.h5", FEATURES, COORDS)
    np.savez(top / "features" / "b.npz", features=FEATURES, coords=COORDS)
    assert run("explain", top, "--model", model.folder, "--out", tmp_path / "out", "--no-figure") == 0
    with (tmp_path / "out" / "results.csv").open(encoding="utf-8-sig") as rows:
        assert [row["file"] for row in csv.DictReader(rows)] == ["features/a.h5", "features/b.npz"]
    assert run("explain", top / "thumbnails", "--model", model.folder, "--out", tmp_path / "out") == 1
    assert "thumbnails: the folder holds no feature files." in capsys.readouterr().err
