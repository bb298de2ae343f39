"""`explain` and `label` lose nobody's work, and mix no results, whatever happens to a run."""

import errno
import json
import os
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from pycocotools.coco import COCO

from tests.evidence.synthetic import BLUE, RED, colour_evidence, overlap, painted
from tests.evidence.test_export import SAVED, keeps
from wsl_viz import storage
from wsl_viz.cli.main import main
from wsl_viz.data.reading import read_dataset
from wsl_viz.errors import WslVizError
from wsl_viz.exports import label_set, output_folder
from wsl_viz.exports.explanation_set import ExplainOptions, explain_files
from wsl_viz.exports.output_folder import OutputFolder
from wsl_viz.exports.results import Batch
from wsl_viz.storage import MANIFEST

BOTH = pytest.mark.parametrize("command", ["explain", "label"])


@pytest.fixture
def lab(tmp_path, monkeypatch):
    """A model that finds colours, and `run`, which runs a command with it into `out`."""

    def coloured(model, photos, *_):
        lab.before_each_batch()
        classes = lab.model.classes[:3]
        return [colour_evidence(one.pixels, classes, lab.model.config.multi_label, name=one.name) for one in photos]

    def run(command, *arguments):
        quick = ["--no-figure"] * (command == "explain")
        return main([command, *map(str, arguments), "--out", str(lab.out), "--level", "argmax", *quick])

    def photos(folder, names, colour=RED):
        (tmp_path / folder).mkdir(exist_ok=True)
        for number, name in enumerate(names):
            painted(64, 48, (colour, (8 + number, 6, 40, 30))).save(tmp_path / folder / f"{name}.png")
        return tmp_path / folder

    model = colour_evidence(painted(9, 9)).model
    lab = SimpleNamespace(model=model, out=tmp_path / "out", run=run, photos=photos, before_each_batch=lambda: None)
    monkeypatch.setattr(type(model), "backbone", lambda *_: SimpleNamespace(batch_size=1))
    monkeypatch.setattr("wsl_viz.models.store.load_model", lambda *_, **__: lab.model)
    monkeypatch.setattr("wsl_viz.evidence.batch.explain_photos", coloured)
    monkeypatch.setattr(os, "fsync", lambda _: None)
    return lab


def table(out):
    return pd.read_csv(out / "results.csv", keep_default_na=False)


def verdicts(out):
    """Each row's, once the tables, the index and each image's own files are seen to agree."""
    rows = table(out)
    found = dict(zip(rows["file"], rows["verdict"], strict=True))
    if (out / "instances.json").exists():
        coco, names = json.loads((out / "instances.json").read_text()), (out / "labels.txt").read_text().splitlines()
        masks = {one["file_name"]: out / "SegmentationClass" / one["mask_file"] for one in coco["images"]}
        assert sorted(masks.values()) == sorted(out.glob("SegmentationClass/*"))
        assert len(list(out.glob("labels/*"))) == len(masks) == len({one["id"] for one in coco["annotations"]})
        assert found == {name: names[np.max(Image.open(mask))] for name, mask in masks.items()}
    else:
        documents = {path.parent.name: json.loads(path.read_text()) for path in out.glob("*/evidence.json")}
        assert found == {name: one["answer"]["name"] for name, one in documents.items()}
    assert not list(out.rglob(".*"))
    return found


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@BOTH
def test_a_users_own_tables_are_set_aside(lab, command, capsys):
    lab.out.mkdir()
    for name in ("results.csv", "objects.csv"):
        (lab.out / name).write_text("mine")
    assert lab.run(command, lab.photos("in", "a")) == 0
    assert contents(lab.out / "earlier-1") == {"results.csv": b"mine", "objects.csv": b"mine"}
    assert verdicts(lab.out) == {"a.png": "red"} and "earlier-1" in capsys.readouterr().err


def test_a_table_that_is_not_written_is_deleted_only_if_it_is_our_own(lab):
    assert lab.run("explain", lab.photos("in", "a")) == lab.run("explain", lab.photos("in", "a"), "--no-mask") == 0
    assert not list(lab.out.rglob("objects.csv")) and not list(lab.out.rglob("mask.png"))
    (lab.out / "objects.csv").write_text("mine")
    lab.run("explain", lab.photos("in", "ab"), "--no-mask")
    assert (lab.out / "objects.csv").read_text() == "mine"


@BOTH
def test_a_second_run_adds_rows_and_keeps_a_table_with_notes(lab, command):
    lab.run(command, lab.photos("monday", "a"))
    (lab.out / "results.csv").write_bytes(noted := (lab.out / "results.csv").read_bytes() + b"checked")
    lab.run(command, lab.photos("tuesday", "b", BLUE))
    assert verdicts(lab.out) == {"a.png": "red", "b.png": "blue"}
    assert contents(lab.out / "earlier-1") == {"results.csv": noted}


def test_the_other_commands_rows_are_kept(lab):
    lab.run("label", lab.photos("monday", "a"))
    lab.run("explain", lab.photos("tuesday", "b"))
    assert [table(out)["file"].tolist() for out in (lab.out, lab.out / "earlier-1")] == [["b.png"], ["a.png"]]


@pytest.mark.parametrize("folder", ["monday", "tuesday"])
def test_another_photo_of_the_same_name_joins_the_set(lab, folder):
    first = (lab.photos("monday", "a") / "a.png").read_bytes()
    lab.run("label", lab.out.with_name("monday"), "--with-images")
    for _ in range(2):
        assert lab.run("label", second := lab.photos(folder, "a", BLUE), "--with-images") == 0
    assert verdicts(lab.out) == {"a.png": "red", "a (2).png": "blue"}
    assert contents(lab.out / "images") == {"a.png": first, "a (2).png": (second / "a.png").read_bytes()}


def test_labels_of_a_file_that_has_changed_are_set_aside(lab):
    lab.run("label", lab.photos("in", "a"))
    lab.run("label", lab.photos("in", "a", BLUE))
    assert verdicts(lab.out) == {"a.png": "blue"}
    assert (lab.out / "earlier-1/labels/a.txt").read_text().startswith("0 ")


def test_the_explanation_of_another_photo_of_the_same_name_is_set_aside(lab):
    lab.run("explain", lab.photos("monday", "a") / "a.png")
    before = contents(lab.out / "a.png")
    lab.run("explain", lab.photos("tuesday", "a", BLUE) / "a.png")
    assert contents(lab.out / "earlier-1/a.png") == before != contents(lab.out / "a.png")


def test_corrected_labels_stay_in_the_set(lab):
    lab.run("label", lab.photos("in", "ab"))
    coco = json.loads((lab.out / "instances.json").read_text())
    coco["annotations"] = [coco["annotations"][1] | {"category_id": 2, "id": 70}]
    coco["images"] = [{key: one[key] for key in ("id", "file_name", "width", "height")} for one in coco["images"]]
    corrected = {"labels/a.txt": b"1 .5 .5 .1 .1", "SegmentationClass/b.png": b"painted", "data.yaml": b"val: mine"}
    for name, content in (corrected | {"instances.json": json.dumps(coco).encode()}).items():
        (lab.out / name).write_bytes(content)
    assert lab.run("label", lab.photos("in", "abc")) == 0
    assert corrected.items() <= contents(lab.out).items()
    after = json.loads((lab.out / "instances.json").read_text())
    assert after["annotations"][0] == coco["annotations"][0] and after["images"][:2] == coco["images"]
    assert [(one["id"], one["image_id"]) for one in after["annotations"]] == [(70, 2), (71, 3)]


def test_a_persons_labels_and_images_are_not_written_over(lab):
    for name in ("labels/a.txt", "images/a.png"):
        (lab.out / name).parent.mkdir(parents=True)
        (lab.out / name).write_text("mine")
    assert lab.run("label", lab.photos("in", "a"), "--with-images") == 0
    assert (lab.out / "earlier-1/labels/a.txt").read_text() == (lab.out / "images/a.png").read_text() == "mine"
    assert [path.name for path in (lab.out / "labels").iterdir()] == ["a.png.txt"]
    assert (lab.out / "images/a.png.png").is_file()


@BOTH
@pytest.mark.parametrize("change", ["weights", "--threshold=0.3", "--alpha=0.1"])
def test_results_of_other_weights_or_settings_never_mix(lab, command, change):
    copying = ["--with-images"] * (command == "label")
    lab.run(command, lab.photos("monday", "a"), *copying)
    before = contents(lab.out)
    if change == "weights":
        lab.model = replace(lab.model, heads=(replace(lab.model.heads[0], bias=lab.model.heads[0].bias + 1),))
    lab.run(command, lab.photos("tuesday", "b"), *copying, *[change] * (change != "weights"))
    assert verdicts(lab.out) == {"b.png": "red"} and not (lab.out / "images/a.png").exists()
    assert contents(lab.out / "earlier-1") | {MANIFEST: before[MANIFEST]} == before


def test_a_set_reads_back_without_its_earlier_labels(lab):
    lab.run("label", lab.photos("monday", "ab"), "--with-images")
    lab.run("label", lab.photos("tuesday", "a", BLUE), "--with-images", "--threshold=0.3")
    [[sample]] = read_dataset(lab.out).splits.values()
    assert (sample.path, sample.labels) == (lab.out / "images/a.png", (2,))


def test_explaining_the_same_photos_again_keeps_only_what_was_edited(lab):
    lab.run("explain", folder := lab.photos("in", "ab"))
    lab.run("explain", folder, "--alpha=0.1")
    assert not list(lab.out.glob("earlier*"))
    (lab.out / "a.png/mask.png").write_text("painted")
    lab.run("explain", folder, "--alpha=0.2")
    assert contents(lab.out / "earlier-1") == {"a.png/mask.png": b"painted"}


def test_a_set_can_be_made_again_from_its_own_images_or_among_them(lab):
    lab.run("label", lab.photos("in", "ab"), "--with-images")
    assert lab.run("label", lab.out / "images", "--with-images", "--threshold=0.3") == 0
    assert list(verdicts(lab.out)) == sorted(contents(lab.out / "images")) == ["a.png", "b.png"]
    lab.out = lab.photos("here", "c")
    for threshold in (0.3, 0.4, 0.4):
        lab.run("label", lab.out, "--with-images", "--threshold", threshold)
    assert verdicts(lab.out) == {"c.png": "red"}


@BOTH
def test_a_mistyped_path_changes_nothing(lab, command):
    lab.run(command, lab.photos("in", "a"))
    before = contents(lab.out)
    assert lab.run(command, "no-such", "folder", "--alpha=0.1") == 1
    assert contents(lab.out) == before


def test_a_file_that_changes_after_it_is_read_is_not_copied(lab, capsys):
    folder = lab.photos("in", "a")
    lab.before_each_batch = lambda: lab.photos("in", "a", BLUE)
    assert lab.run("label", folder, "--with-images") == 1
    assert "a.png: the file changed" in capsys.readouterr().err and not list(lab.out.rglob("a.*"))


@BOTH
def test_an_unreadable_file_has_a_row_until_it_is_mended(lab, command):
    folder = lab.photos("in", "a")
    (folder / "b.png").write_bytes(b"cut")
    assert lab.run(command, folder) == 1
    rows = table(lab.out)
    assert (rows["file"].tolist(), rows["verdict"].tolist()) == (["a.png", "b.png"], ["red", ""])
    assert rows["error"][0] == "" and rows["error"][1].startswith("not a JPEG") and "unfamiliar" not in rows
    assert lab.run(command, lab.photos("in", "ab")) == 0
    assert table(lab.out)["error"].tolist() == ["", ""]


def test_a_single_label_model_says_what_is_unfamiliar(lab):
    lab.model = colour_evidence(painted(9, 9), multi_label=False).model
    painted(64, 48).save(lab.photos("in", "a") / "blank.png")
    lab.run("explain", lab.out.with_name("in"))
    assert table(lab.out)["unfamiliar"].tolist() == ["no", "yes"]


@BOTH
def test_two_runs_at_once_keep_every_row(lab, command):
    waiting = threading.Event()
    lab.before_each_batch = lambda: waiting.wait(30)  # so that the first holds the folder until the second wants it
    progress = SimpleNamespace(warn=lambda _: waiting.set(), step=lambda *_: None)
    batch = Batch(lab.model, pytest.fail, progress, level="argmax")

    def run(folder):
        if command == "label":
            return label_set.label_files(batch, [folder], lab.out)
        return explain_files(batch, [folder], lab.out, ExplainOptions(figure=False))

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(run, [lab.photos("monday", "abc"), lab.photos("tuesday", "def")]))
    assert waiting.is_set() and sorted(verdicts(lab.out)) == [f"{name}.png" for name in "abcdef"]


@BOTH
def test_an_interrupted_run_keeps_what_it_had_done(lab, command):
    left = iter(range(14))

    def interrupt():
        if next(left, None) is None:
            raise KeyboardInterrupt

    lab.before_each_batch = interrupt
    assert lab.run(command, lab.photos("in", "abcdefghijklmnop")) == 130
    assert len(verdicts(lab.out)) == 14


@BOTH
def test_a_full_disk_leaves_files_and_tables_that_agree(lab, command, monkeypatch, capsys):
    folder, write = lab.photos("in", "abcdef"), Path.write_bytes
    for room in range(12, 24, 3):  # in files, so that it fills at each step of an image
        left, lab.out = iter(range(room)), lab.out.with_name(f"out-{room}")

        def on_a_small_disk(path, content, left=left):
            if next(left, None) is None:
                raise OSError(errno.ENOSPC, "No space left on device")
            write(path, content)

        monkeypatch.setattr(Path, "write_bytes", on_a_small_disk)
        assert lab.run(command, folder) == 1
        assert capsys.readouterr().err == f"wsl-viz: {lab.out}: No space left on device.\n"
        assert 0 < len(verdicts(lab.out)) < 6


@BOTH
def test_a_kill_at_any_step_of_a_commit_mixes_nothing_and_the_next_run_completes_it(lab, command, monkeypatch):
    lab.run(command, lab.photos("monday", "a"))
    old, states, move = contents(lab.out), [], output_folder._move

    def copy_then_move(source, target):
        states.append(shutil.copytree(lab.out, lab.out.with_name(f"killed-{len(states)}")))
        move(source, target)

    with monkeypatch.context() as patch:
        patch.setattr(output_folder, "_move", copy_then_move)
        lab.run(command, lab.photos("tuesday", "a", BLUE), "--threshold=0.3")
    new = contents(lab.out)
    differing = [name for name in old if old[name] != new[name] and name != MANIFEST]
    assert len(states) > len(differing) > 3
    for state in states:
        found = contents(state)
        assert len({found[name] == old[name] for name in differing if name in found}) < 2
        OutputFolder(state, [], sync=False)
        (state / ".wsl-viz.lock").unlink()
        assert contents(state) == new


def test_a_manifest_names_nothing_outside_its_folder(lab):
    lab.run("label", folder := lab.photos("in", "a"))
    manifest = json.loads((lab.out / MANIFEST).read_text())
    manifest["state"]["label"]["images"]["a.png"]["files"].append("../in/b.txt")
    (lab.out / MANIFEST).write_text(json.dumps(manifest))
    (folder / "b.txt").write_text("mine")
    lab.run("label", folder, "--threshold=0.3")
    assert (folder / "b.txt").read_text() == "mine"


def test_the_saved_manifest_is_taken_up(lab):
    lab.out.mkdir()
    shutil.copy(SAVED / "manifest-1.json", lab.out / MANIFEST)
    saved = json.loads((lab.out / MANIFEST).read_text())
    assert OutputFolder(lab.out, [], sync=False).state == saved["state"]
    assert lab.run("label", lab.photos("in", "a")) == 0
    assert keeps(json.loads((lab.out / MANIFEST).read_text()), saved)


def test_a_killed_process_leaves_no_temporary_file_for_long(tmp_path):
    script = (
        "import os, sys, pathlib; from wsl_viz.storage import replacing\n"
        "with replacing(pathlib.Path(sys.argv[1])) as draft: draft.touch(); os._exit(0)"
    )
    subprocess.run([sys.executable, "-c", script, tmp_path / "a.onnx"], check=True, cwd=storage.PACKAGE.parent)
    (theirs := tmp_path / f".{'0' * 32}.lock").touch()
    os.utime(theirs, (0, 0))
    assert len(list(tmp_path.iterdir())) == 2
    storage.write_file(tmp_path / "a.onnx", b"")
    assert sorted(tmp_path.iterdir()) == [theirs, tmp_path / "a.onnx"]


def test_labels_are_read_back_by_pycocotools(lab):
    folder = lab.photos("in", "a")
    painted(64, 48, (BLUE, (30, 20, 60, 44))).save(folder / "a.jpg")
    assert lab.run("label", folder) == 0
    coco = COCO(lab.out / "instances.json")
    assert keeps(coco.dataset, COCO(SAVED / "instances-1.json").dataset)
    assert [image["mask_file"] for image in coco.imgs.values()] == ["a.png", "a.png.png"]
    for annotation in coco.anns.values():
        with Image.open(lab.out / "SegmentationClass" / coco.imgs[annotation["image_id"]]["mask_file"]) as mask:
            assert mask.getpalette()[3:6] == [128, 0, 0]
            assert np.array_equal(coco.annToMask(annotation), np.asarray(mask) == annotation["category_id"])
    assert overlap(coco.annToMask(coco.anns[2]) > 0, (np.asarray(Image.open(folder / "a.png")) == RED).all(-1)) > 0.8


def test_classes_past_the_palette_are_void_and_stay_in_the_index(lab, monkeypatch, capsys):
    classes, real = tuple(f"class {number}" for number in range(300)), label_set.image_labels
    lab.model = replace(lab.model, config=lab.model.config.model_copy(update={"classes": classes}))
    monkeypatch.setattr(label_set, "_VOID", 4)
    names = iter(classes[10:])
    monkeypatch.setattr(label_set, "image_labels", lambda found: real(found)._replace(found={1: next(names)}))
    lab.run("label", lab.photos("in", "abcde"))
    assert (lab.out / "labels.txt").read_text().splitlines() == ["background", *classes[10:13]]
    assert [np.max(Image.open(lab.out / f"SegmentationClass/{name}.png")) for name in "abcde"] == [1, 2, 3, 4, 4]
    assert capsys.readouterr().err.count("from class 13 on") == 1 and len(COCO(lab.out / "instances.json").anns) == 5


def test_an_image_that_the_model_refuses_does_not_stop_its_batch(lab, monkeypatch):
    def refusing(_, photos, *__):
        for photo in photos:
            if photo.name.endswith("b.png"):
                raise WslVizError(f"{photo.name}: too large for the disk.")
        return [colour_evidence(photo.pixels) for photo in photos]

    monkeypatch.setattr(type(lab.model), "backbone", lambda *_: SimpleNamespace(batch_size=4))
    monkeypatch.setattr("wsl_viz.evidence.batch.explain_photos", refusing)
    assert lab.run("explain", lab.photos("in", "abc")) == 1
    assert table(lab.out).set_index("file")["error"].to_dict() == {
        "a.png": "",
        "c.png": "",
        "b.png": "too large for the disk.",
    }


def test_explain_refuses_the_folder_of_its_images_in_one_line(tmp_path, capsys):
    (tmp_path / "a.png").touch()
    for path in (tmp_path, tmp_path / "a.png"):
        assert main(["explain", str(path), "--out", str(tmp_path)]) == 1
        [line] = capsys.readouterr().err.splitlines()
        assert "Choose another folder" in line


@BOTH
def test_a_mask_of_the_whole_image_is_not_given_in_silence(lab, command, capsys):
    folder = lab.photos("in", ["part"])
    painted(64, 48, (RED, (0, 0, 64, 48))).save(folder / "whole.png")
    assert lab.run(command, folder) == 0
    assert "warning: whole.png: The mask covers nearly the whole image" in capsys.readouterr().err


@BOTH
def test_a_file_that_can_no_longer_be_read_has_one_row(lab, command):
    lab.run(command, folder := lab.photos("in", "ab"))
    (folder / "a.png").write_bytes(b"cut")
    assert lab.run(command, folder) == 1
    rows = table(lab.out)
    assert (rows["file"].tolist(), list(map(bool, rows["error"]))) == (["a.png", "b.png"], [True, False])


@BOTH
def test_an_image_has_one_row_whichever_folder_above_it_is_given(lab, command):
    lab.photos("in", "a")
    lab.run(command, lab.photos("in/monday", "b"))
    lab.run(command, lab.out.with_name("in"))
    assert len(table(lab.out)) == len(pd.read_csv(lab.out / "objects.csv")) == 2


@BOTH
def test_namesakes_in_two_folders_are_named_by_their_folders(lab, command):
    lab.run(command, lab.photos("monday", "a"), lab.photos("tuesday", "a", BLUE))
    rows = table(lab.out)
    assert rows[["file", "verdict"]].to_numpy().tolist() == [["monday/a.png", "red"], ["tuesday/a.png", "blue"]]


def test_the_row_of_another_photo_of_the_same_name_is_set_aside(lab):
    lab.run("explain", lab.photos("monday", "ab"))
    lab.run("explain", lab.photos("tuesday", "ab", BLUE))
    [earlier] = lab.out.glob("earlier-1/results*.csv")
    assert pd.read_csv(earlier)["verdict"].tolist() == ["red", "red"]


def test_a_set_inside_the_data_replaces_neither_its_labels_nor_its_images(lab):
    data = lab.photos("data", "")
    lab.photos("data/mine", "a"), lab.photos("data/yours", "b")
    lab.out = data / "labelled"
    lab.run("label", data, "--with-images")
    dataset = read_dataset(data)
    assert (dataset.classes, len(dataset.samples)) == (("mine", "yours"), 2)
    assert "model-labelled" in dataset.warnings[0]
    lab.out = data.with_name("explained")
    lab.run("explain", data)
    assert table(lab.out)["file"].tolist() == ["mine/a.png", "yours/b.png"]
    shutil.rmtree(data / "yours")
    assert read_dataset(data).read_as.startswith("COCO")


def test_a_checkpoint_beside_images_is_skipped_with_a_warning(lab, capsys):
    (lab.photos("in", "ab") / "best.pt").touch()
    assert lab.run("explain", lab.out.with_name("in")) == 0
    assert "they may not be feature files: best.pt." in capsys.readouterr().err
