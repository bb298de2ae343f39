"""What a model says of itself is true, whatever happened to its data or its files."""

import os
import shutil

import numpy as np
import pytest
from PIL import Image

import wsl_viz
from tests.finding.synthetic import folders as dotted_folders
from tests.training.test_faults import Fated
from tests.training.tiny import COLOURS, DESCENT, FORMATS, Notes, photo, train
from wsl_viz.errors import WslVizError
from wsl_viz.models.card import score_line


@pytest.fixture
def folders(single, tmp_path):
    """Six images for each class, named alike in each folder."""
    for index in range(18):
        (folder := tmp_path / "set" / list(COLOURS)[index % 3]).mkdir(parents=True, exist_ok=True)
        shutil.copy(single / "JPEGImages" / f"train{index:02}.jpg", folder / f"{index // 3}.jpg")
    return tmp_path / "set"


def test_the_images_that_a_model_learned_from_are_known_by_content(single, folders):
    model = train(folders, patches=False, group_by=r"\d")
    held = {os.path.relpath(path, folders) for path in wsl_viz.evaluate(folders, model, split="held-out").paths}
    moved = folders.rename(folders.with_name("renamed"))
    shutil.copy(photo(single), moved / "blue" / "0 added.jpg")
    again, default, whole = (wsl_viz.evaluate(moved, model, split=split) for split in ("held-out", None, "all"))
    assert {os.path.relpath(path, moved) for path in again.paths} == held and len(held) == 3
    assert len(default.paths) == 4 and "15 of these 19 images, so only the other 4" in default.warnings[0]
    assert len(whole.paths) == 19 and "15 of these 19 images, so its scores are too high" in whole.warnings[0]


def test_a_model_that_does_not_know_its_images_says_so(folders):
    assert "does not record which images" in " ".join(wsl_viz.evaluate(folders, FORMATS / "model-1").warnings)


def test_a_copy_of_a_training_image_is_not_scored(single, tmp_path):
    data = shutil.copytree(single, tmp_path / "squares")
    shutil.copy(data / "JPEGImages" / "train00.jpg", photo(data))
    assert len(wsl_viz.evaluate(data, train(data, patches=False), split="held-out").paths) == 5


def test_swapped_folders_do_not_take_up_the_old_checkpoint(single, folders, tmp_path):
    train(folders, "before", workdir=tmp_path / "work", patches=False, **DESCENT)
    for old, new in [("red", "swap"), ("blue", "red"), ("swap", "blue")]:
        (folders / old).rename(folders / new)
    model = train(folders, "after", workdir=tmp_path / "work", patches=False, **DESCENT)
    assert model.config.scores == {"accuracy": 100} and wsl_viz.explain(photo(single), model).best(1)[0].name == "red"


@pytest.mark.parametrize("stage", ["Loading", "Training"])
def test_an_image_that_fails_after_the_check_does_not_stop_the_run(folders, tmp_path, stage):
    notes = Fated(stage, 1, lambda: [(folders / name / "1.jpg").write_bytes(b"cut") for name in COLOURS])
    model = train(folders, progress=notes, workdir=tmp_path / "work")
    assert model.config.scores == {"accuracy": 100}
    assert sum("Skipped" in warning for warning in notes.warnings) == (3 if stage == "Loading" else 0)
    assert len(model.seen.learned | model.seen.held_out) == (15 if stage == "Loading" else 18)


def test_one_answer_for_every_image_is_said_beside_what_guessing_gives(tmp_path):
    counts = {"train/sound": 9, "train/faulty": 3, "val/sound": 3, "val/faulty": 1}
    for place, (folder, count) in enumerate(counts.items()):
        (tmp_path / folder).mkdir(parents=True)
        for number in range(count):  # alike but for their size, and so for their bytes
            Image.new("RGB", (20 + 10 * place + number,) * 2, "grey").save(tmp_path / folder / f"{number}.png")
    model = train(tmp_path, progress=(notes := Notes()), patches=False)
    assert "gives one answer" in "".join(notes.warnings) and "one answer" in (model.folder / "README.md").read_text()
    assert "always guessing the commonest class: 75.0" in score_line(model.config)
    report = wsl_viz.evaluate(tmp_path, model)
    assert "gives one answer" in report.warnings[-1]
    assert (report.figures["baseline_accuracy"], report.figures["balanced_accuracy"]) == (75, 50)


@pytest.mark.parametrize("name", ["model-1", "model-2", "released/voc", "released/voc-max", "released/imagenet"])
def test_weights_zeroed_after_4_kb_are_refused(name, tmp_path):
    path = shutil.copytree(FORMATS / name, tmp_path / "copy") / "weights.safetensors"
    path.write_bytes(path.read_bytes()[:4096].ljust(path.stat().st_size, b"\0"))
    with pytest.raises(WslVizError, match="weights are damaged"):
        wsl_viz.load_model(path.parent)


def test_a_fused_model_says_which_scores_are_the_fusions(multi):
    report = wsl_viz.evaluate(multi, FORMATS / "model-1-no-prototypes")
    assert "The scores join all 2 scales" in report.warnings[-1]
    np.testing.assert_allclose(report.repooled(), report.scores, atol=1e-4)
    assert not np.allclose(report.repooled(k=1), report.scores, atol=0.01)


def test_edited_marks_do_not_take_up_the_old_checkpoint(folders, tmp_path):
    for x in (20, 140):
        (table := tmp_path / "marks.csv").write_text(f"file,class,x,y\nred/0.jpg,red,{x},60")
        options = DESCENT | {"epochs": 1, "marks": table, "patches": False, "validation": False}
        train(folders, f"at {x}", workdir=tmp_path / "work", **options)
    assert len(list((tmp_path / "work" / "checkpoints").glob("Training*"))) == 2


def test_evaluate_says_when_it_left_out_every_image_that_shows_a_class(tmp_path):
    data = dotted_folders(tmp_path / "rare", {"good": 8, "red": 1}, size=64)
    with pytest.raises(WslVizError, match=r"was trained on 7 of these 9 images.* None of those shows a class"):
        wsl_viz.evaluate(data, train(data, epochs=1, group_by=r".*"))
