"""Which image a row of marks, or of added labels, is about."""

from dataclasses import replace

import pytest
from PIL import Image

from tests.data.synthetic import image_bytes, write
from wsl_viz.data.added_labels import added_samples
from wsl_viz.data.mark_sources import table_marks
from wsl_viz.data.reading import Reading, read_dataset
from wsl_viz.errors import WslVizError


def distinct(root, *names):
    files = {name: image_bytes(Image.new("L", (40, 30), grey), "PNG") for grey, name in enumerate(names)}
    return write(root, files=files)


def marked(root, dataset, *rows):
    """How many marks each image gets."""
    (table := root / "marks.csv").write_text("file,class,x,y\n" + "".join(f"{row},5,5\n" for row in rows))
    names = {one.digest: one.path.relative_to(root).as_posix() for one in dataset.samples}
    return {names[digest]: len(marks) for digest, marks in table_marks(table, dataset, "train").items()}


@pytest.mark.parametrize(
    ("other", "name"), [("test/background", "background"), ("test/good", "good"), ("train/good", "background")]
)
def test_a_mark_of_the_background_goes_with_the_other_marks_of_its_name(tmp_path, other, name):
    distinct(tmp_path, "d/test/crack/1.png", "d/train/crack/2.png", "d/train/dent/2.png", f"d/{other}/1.png")
    rows = f"1.png,{name}", "1.png,crack"
    assert marked(tmp_path, read_dataset(tmp_path / "d"), *rows) == {"d/test/crack/1.png": 2}


@pytest.mark.parametrize("others", [(), ("1.png,crack", "1.png,dent")])
def test_a_mark_of_the_background_that_fits_several_images_is_refused(tmp_path, others):
    distinct(tmp_path, "d/background/1.png", "d/crack/1.png", "d/dent/1.png")
    with pytest.raises(WslVizError, match=r"'1.png' may be .*; give its path"):
        marked(tmp_path, read_dataset(tmp_path / "d"), "1.png,background", *others)


def test_an_added_image_is_named_as_the_datas_own_are(tmp_path):
    distinct(tmp_path, "d/crack/1.png", "d/dent/2.png", "pool/day/1.png", "pool/day/3.png")
    (picks := tmp_path / "picks.csv").write_text("file,label,folder\nday/1.png,crack,pool\nday/3.png,dent,pool\n")
    dataset = read_dataset(tmp_path / "d")
    dataset = replace(dataset, splits={"all": (*dataset.samples, *added_samples(picks, dataset))})
    found = marked(tmp_path, dataset, "3.png,dent", "day\\1.png,crack", "crack/1.png,crack")
    assert found == {"pool/day/3.png": 1, "pool/day/1.png": 1, "d/crack/1.png": 1}
    with pytest.raises(WslVizError, match=r"'1.png' may be crack/1.png or .*pool/day/1.png"):
        marked(tmp_path, dataset, "1.png,crack")


def test_an_added_image_in_two_rows_loses_no_label(tmp_path):
    distinct(tmp_path, "d/crack/1.png", "d/dent/2.png", "3.png")
    (picks := tmp_path / "picks.csv").write_text("file,label\n3.png,crack\n3.png,dent\n")
    [sample] = added_samples(picks, read_dataset(tmp_path / "d", reading=Reading(multi_label=True)))
    assert sample.labels == (0, 1)
    with pytest.raises(WslVizError, match=r"row 3, column 2 \(label\): an earlier row gives 3.png another class"):
        added_samples(picks, read_dataset(tmp_path / "d"))


@pytest.mark.parametrize("label", ["", "crack"])
def test_a_table_of_suggestions_in_the_datas_folder_does_not_replace_its_labels(tmp_path, label):
    distinct(tmp_path, "crack/1.png", "dent/2.png", "unlabelled/3.png")
    header = "file,label,guess,probability,uncertainty,rank,folder"
    (tmp_path / "picks.csv").write_text(f"{header}\n3.png,{label},dent,0.5,0.5,1,unlabelled\n")
    dataset = read_dataset(tmp_path)
    assert (dataset.read_as, len(dataset.samples)) == ("class folders", 2)
