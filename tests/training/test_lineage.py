"""A model that comes from another keeps what that one was taught, or says what it drops."""

import shutil
import zipfile
from collections import Counter

import pytest
import torch

import wsl_viz
from tests.finding.synthetic import dotted, folders
from tests.image_bags.synthetic import bursts
from tests.training.tiny import OPTIONS, Notes, photo, train
from wsl_viz import Exclude, Mute, Paint, Relabel, WslVizError
from wsl_viz.active.draft import Draft
from wsl_viz.data.reading import read_dataset
from wsl_viz.models.archive import write_archive
from wsl_viz.models.catalog import delete_model, model_folder, rename_model
from wsl_viz.training import alternation
from wsl_viz.training.objective import Marks

QUICK = {"epochs": 1, "patches": False, "k_plus": 3}
FIXES = (
    Relabel(file="JPEGImages/train00.jpg", names=("red",)),
    Exclude(file="JPEGImages/train01.jpg"),
    Paint(file="JPEGImages/train05.jpg", name="red", shows=True, regions=(3,)),
)


def warnings_of(work, *arguments, **options):
    work(*arguments, progress=(notes := Notes()), **options)
    return " ".join(notes.warnings)


@pytest.fixture
def taught(tmp_path, monkeypatch):
    """12 training images, and a model that also learned from two added ones and a marked one of `test`."""
    data = folders(tmp_path / "parts", {"train/good": 6, "train/red": 6, "test/good": 2, "test/red": 2}, size=64)
    (tmp_path / "pool").mkdir()
    for number, dots in enumerate([[], [(30, 30)]]):
        dotted(64, 64, dots, seed=number).save(tmp_path / "pool" / f"{number}.png")
    (tmp_path / "picks.csv").write_text("file,label\npool/0.png,good\npool/1.png,red\n")
    (tmp_path / "marks.csv").write_text("file,class,x,y\ntest/red/00.bmp,background,1,1\n")
    with monkeypatch.context() as patch:
        patch.chdir(tmp_path)
        wsl_viz.train(data, "taught", add="picks.csv", marks="marks.csv", **OPTIONS | QUICK)
    return data


def test_an_audit_and_its_refit_have_the_added_and_the_marked_images(taught):
    audit = wsl_viz.audit(taught, "taught")
    tested = [str(one.path) for one, split in zip(audit.images.samples, audit.images.splits) if split == "test"]  # noqa: B905
    assert tested == list(wsl_viz.evaluate(taught, "taught").paths) and len(tested) == 3
    corrected = audit.corrected(Mute(concept=1)).save_model("corrected", notes := Notes())
    assert corrected.config.data == audit.original.config.data == "parts, 15 images"
    assert corrected.postprocessing[0].marks and not notes.warnings

    write_archive(model_folder("taught"), shared := taught.parent / "taught.zip")
    with zipfile.ZipFile(shared) as archive:
        assert b'"picks.csv"' in archive.read("config.json")
        assert not any(taught.parent.name.encode() in archive.read(name) for name in archive.namelist())

    shutil.rmtree(taught.parent / "pool")
    assert "lacks 2 of the images" in warnings_of(wsl_viz.correct, taught, "taught", "short", mute=[1])


def test_the_normal_class_is_a_label_in_an_audit(taught):
    audit = wsl_viz.audit(taught, "taught").corrected(Relabel(file="train/red/00.bmp", names=("good",)))
    (table := taught.parent / "labels.csv").write_text(audit.labels_table())
    dataset = read_dataset(table)
    labels = Counter(dataset.classes[label] for sample in dataset.splits["train"] for label in sample.labels)
    assert labels == {"good": 8, "red": 7}


def test_a_corrected_model_counts_only_the_marks_that_it_used(single, taught, tmp_path):
    (table := tmp_path / "table.csv").write_text("file,class,x,y\ntrain00.jpg,blue,40,30\ntrain00.jpg,background,1,1\n")
    marked = train(single, marks=table, **QUICK)
    relabelled = wsl_viz.correct(single, marked, "relabelled", corrections=FIXES[:1])
    assert relabelled.config.marks == str(relabelled.marks) == "1 point in 1 image"
    (taught / "test" / "red" / "00.bmp").unlink()
    assert "cannot use the marks of 1 image" in warnings_of(wsl_viz.correct, taught, "taught", "unmarked", mute=[1])
    assert wsl_viz.load_model("unmarked").config.marks == "none"


def test_a_retrain_says_that_it_lacks_the_added_images(taught):
    options = OPTIONS | QUICK | {"overwrite": True}
    assert "lacks" not in warnings_of(wsl_viz.train, taught, "taught", add=taught.parent / "picks.csv", **options)
    assert "lacks 2 of the images" in warnings_of(wsl_viz.train, taught, "taught", **options)


def test_a_second_correction_repeats_the_first(single):
    first = train(single, loss="one-vs-all", **QUICK)
    wsl_viz.correct(single, first, "fixed", corrections=FIXES[:2])
    twice = wsl_viz.correct(single, "fixed", "twice", corrections=FIXES[2:])
    once = wsl_viz.correct(single, first, "once", corrections=FIXES)
    torch.testing.assert_close(twice.heads[0].weight, once.heads[0].weight)
    assert twice.config.data == "squares, 17 images"


def test_training_says_which_corrections_it_drops(single):
    wsl_viz.correct(single, train(single, **QUICK), "fixed", corrections=FIXES)
    said = warnings_of(wsl_viz.train, single, "next", start="fixed", **QUICK)
    assert "but not the labels" in said and wsl_viz.load_model("next").config.corrections[-1] in said
    said = warnings_of(wsl_viz.train, single, "fixed", overwrite=True, **OPTIONS | QUICK)
    assert "does not keep the corrections" in said


def test_a_model_keeps_the_fine_tuned_backbone_that_it_started_from(single):
    train(single, "tuned", fine_tune=True, **QUICK)
    assert "so the score is too high" in warnings_of(wsl_viz.correct, single, "tuned", "corrected", mute=[1])
    wsl_viz.train(single, "tuned", start="tuned", overwrite=True, **QUICK)
    model = wsl_viz.train(single, "next", start="tuned", **QUICK)
    delete_model("tuned")
    assert model.encoders[0].backbone == str(model.folder / "backbone")
    assert wsl_viz.explain(photo(single), "next").answer in model.classes


def test_one_setting_adjusts_the_pooling_of_the_start(single):
    train(single, pooling="max", epochs=1, patches=False)
    model = wsl_viz.train(single, "next", start="tiny", **QUICK)
    assert (model.heads[0].pooling, model.config.method) == (wsl_viz.Pooling(3, 0, 0), "Max")


def test_a_start_brings_its_own_shape(single):
    with pytest.raises(WslVizError, match="brings its own frozen backbone and size"):
        wsl_viz.train(single, "next", start="tiny", keep_aspect=False)


@pytest.fixture
def started(single, tmp_path):
    """Six other images, and a model that learned them after starting from one of 18."""
    data = folders(tmp_path / "few", {"train/red": 3, "train/blue": 3, "test/red": 1, "test/blue": 1}, size=64)
    train(single, **QUICK)
    wsl_viz.train(data, "next", start="tiny", k_plus=3, patches=False)
    return data


def test_a_correction_goes_on_from_the_same_start(started):
    rename_model("tiny", "renamed")
    unlearned = Exclude(file="test/red/00.bmp")
    said = warnings_of(wsl_viz.correct, started, "next", "same", corrections=[unlearned])
    before, after = wsl_viz.load_model("next"), wsl_viz.load_model("same")
    torch.testing.assert_close(after.heads[0].weight, before.heads[0].weight)
    assert (said, after.config.data, after.config.scores) == ("", before.config.data, before.config.scores)
    assert Draft(before).retrain_options()["start"] == "renamed"


def test_without_its_start_a_correction_stays_near_the_model(single):
    train(single, **QUICK)
    wsl_viz.train(single, "next", start="tiny", **QUICK)
    assert "tiny had learned from 18" in warnings_of(wsl_viz.correct, single, "next", "first", corrections=FIXES[2:])
    train(single, overwrite=True, pooling="max", **QUICK)
    said = warnings_of(wsl_viz.correct, single, "next", "second", corrections=FIXES[2:])
    assert "stays near the weights of next" in said and "next had learned from 18" in said


def test_a_second_correction_keeps_the_weights_from_other_data(started):
    fixes = Exclude(file="train/red/00.bmp"), Exclude(file="test/red/00.bmp")
    first = wsl_viz.correct(started, "tiny", "first", corrections=fixes[:1])
    said = warnings_of(wsl_viz.correct, started, "first", "second", corrections=fixes[1:])
    assert "repeats the earlier" in said and "first had learned from 4" in said and "lacks" not in said
    assert wsl_viz.load_model("second").config.data == first.config.data == "squares, 18 images; then few, 4 images"


def test_a_correction_fits_with_the_beta_that_training_had(multi):
    before = train(multi, beta=2.0, batch_size=16, patches=False)
    after = wsl_viz.correct(multi, before, "same", corrections=[Exclude(file="JPEGImages/val00.jpg")])
    assert after.heads[0].pooling.beta == pytest.approx(before.heads[0].pooling.beta)


def test_a_corrected_models_card_is_true(single, tmp_path):
    svm = wsl_viz.correct(single, train(single, solver="mantra", patches=False), "svm", mute=[1])
    assert svm.config.method == "Max + min"
    before = train(data := bursts(tmp_path / "bursts"), "bags", bag_by="folder", epochs=1, patches=False)
    after = wsl_viz.correct(data, before, "corrected", mute=[1]).config
    further = wsl_viz.train(data, "further", start="bags", bag_by="folder", **QUICK)
    assert "had learned from 18 of these bags" in further.config.cautions[-1]
    assert after.groups == before.config.groups and "each bag" in after.groups
    assert after.choices[:-1] == before.config.choices[:-1] != () and after.choices[-1].startswith("The threshold")


def test_a_painted_image_is_not_scored_as_unseen(single, monkeypatch):
    model, strokes, objective = train(single, **QUICK), [], alternation.Objective

    def counting(problem, *others):
        strokes.append(sum(isinstance(term, Marks) for term in problem.terms))
        return objective(problem, *others)

    monkeypatch.setattr(alternation, "Objective", counting)
    held = Paint(file="JPEGImages/val02.jpg", name="red", shows=True, regions=(3,))
    painted = wsl_viz.correct(single, model, "painted", corrections=[FIXES[2], held])
    assert sorted(strokes) == [1, 2, 2, 2, 2], "the fold that holds out train05.jpg must not learn its stroke"
    assert str(photo(single, 2)) not in wsl_viz.evaluate(single, painted).paths


@pytest.mark.parametrize("wrong", [Mute(concept=1), [[Mute(concept=1)]], ["1"]])
def test_what_is_no_correction_is_refused(single, wrong):
    with pytest.raises(WslVizError, match="is not a correction"):
        wsl_viz.correct(single, train(single, **QUICK), "new", corrections=wrong)


def test_a_fused_model_is_refitted_only_if_its_other_classes_keep_their_scores(multi, tmp_path):
    data, fix = folders(tmp_path / "few", {"blue": 4, "red": 4}, size=64), [Exclude(file="red/00.bmp")]
    with pytest.raises(WslVizError, match=r"needs images of every class, and few lacks these: green\."):
        wsl_viz.correct(data, train(multi, sizes=(64, 96), **QUICK), "refused", corrections=fix)
    rows = (f"{file.parent.name}/{file.name},{file.parent.name}" for file in sorted(data.glob("*/*.bmp")))
    dotted(64, 64).save(data / "other.bmp")
    (table := data / "labels.csv").write_text("\n".join(["file,label,split", *(f"{row},train" for row in rows)]))
    table.write_text(table.read_text() + "\nother.bmp,green;red,test")
    before = train(table, "unlearned", sizes=(64, 96), **QUICK)
    after = wsl_viz.correct(table, before, "two", corrections=fix)
    old, new = (wsl_viz.explain(photo(multi, 1), model).scores for model in (before, after))
    assert new[1] == pytest.approx(old[1], abs=1e-4) and new[0] != old[0], "no training image showed green"


@pytest.mark.parametrize("options", [{"k_plus": 3}, {"beta": 2.0, "batch_size": 16}])
def test_a_class_that_is_not_refitted_keeps_its_scores(multi, tmp_path, options):
    data = folders(tmp_path / "few", {"blue": 4, "red": 4}, size=64)
    before = train(multi, epochs=1, patches=False, **options)
    after = wsl_viz.correct(data, before, "two", corrections=[Exclude(file="red/00.bmp")])
    old, new = (wsl_viz.explain(photo(multi, 1), model).scores for model in (before, after))
    assert new[1] == pytest.approx(old[1], abs=1e-4) and new[0] != old[0], "the data lacks green"
