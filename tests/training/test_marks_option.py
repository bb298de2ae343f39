import io
import shutil
import zipfile

import numpy as np
import pytest

import wsl_viz
from tests.training.tiny import FLAGS, FORMATS, HEIGHT, WIDTH, Notes, train
from wsl_viz.cli.main import main
from wsl_viz.data.mark_set import read_mark_set
from wsl_viz.data.mark_sources import own_marks, table_marks
from wsl_viz.data.marks import BACKGROUND, Mark
from wsl_viz.data.reading import read_dataset
from wsl_viz.errors import WslVizError
from wsl_viz.grid import Grid
from wsl_viz.models.archive import pack_model

QUICK = {"epochs": 1, "patches": False, "k_plus": 3}
CLEAN = "file,class,x,y,x1,y1\ntrain00.jpg,blue,40,30,80,90\ntrain00.jpg,background,79.5,60.5,,\n"


@pytest.fixture(scope="module")
def data(single):
    return read_dataset(single)


@pytest.fixture
def folders(data, tmp_path):
    """The same images as a folder for each class, with no splits."""
    for sample in (*data.splits["train"], *data.splits["val"]):
        (folder := tmp_path / "folders" / data.classes[sample.labels[0]]).mkdir(parents=True, exist_ok=True)
        shutil.copy(sample.path, folder / f"{sample.digest[:9]}.jpg")
    return tmp_path / "folders"


def written(path, text):
    path.write_text(text, encoding="utf-8")
    return path


def test_a_mark_covers_the_regions_under_it():
    grid, corner = Grid(4, 4, 80, 40), np.zeros((40, 80), dtype=bool)
    corner[:20, :20] = True
    assert Mark.of_mask(0, corner).regions(grid).tolist() == [0, 4]
    assert Mark(0, 0.5, 0.5, 1, 1).regions(grid).tolist() == [10, 11, 14, 15]
    assert Mark(0, 1, 0.1).regions(grid).tolist() == Mark(0, 0.9, 0.0, 0.95, 0.05).regions(grid).tolist() == [3]
    assert (Mark.of_mask(0, corner).pixels(80, 40) == corner).all()


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "Label;Y;X;Image;x1;y1\nBLUE;90;80;JPEGImages\\train00.jpg;40;30\nBackground;60,5;79,5;train00;NA;NA\n",
        "filename,class,x1,y1,x2,y2\ntrain00.jpg,blue,40,30,80,90\ntrain00.jpg,background,79.5,60.5\n",
        CLEAN.partition("\n")[2],
        "Project:,A,Marked by:,B,On:,Monday\n" + CLEAN,
        CLEAN.replace("x,y,x1,y1", "X (pixels),Y (pixels),x2,y2").replace(",,", ",N/A,None"),
        CLEAN.replace("train00.jpg,background", ",background").replace(",,", ",0,0"),
        "file,class,x,y,x1,y1,w,h\ntrain00.jpg,blue,40,30,80,90,40,60\ntrain00.jpg,background,79.5,60.5,,,160,120\n",
    ],
)
def test_a_table_gives_shares_of_the_image(data, tmp_path, text):
    marks = table_marks(written(tmp_path / "marks.csv", text), data)
    box, point = Mark(0, 0.25, 0.25, 0.5, 0.75), Mark(BACKGROUND, 79.5 / WIDTH, 60.5 / HEIGHT)
    assert marks == {data.splits["train"][0].digest: [box, point]}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("blue", "bleu", r"row 2, column 2 \(class\): there is no class 'bleu'; choose from blue, green, red, or back"),
        ("train00.jpg,blue", "lost.jpg,blue", r"row 2, column 1 \(file\): 'lost.jpg' is not an image in"),
        ("79.5", "170", r"row 3: \(170, 60.5\) lies outside train00.jpg, which has 160 × 120 pixels"),
        ("80,90", "80,", r"row 2, column 6 \(y1\): a number is missing"),
        ("40,30", "left,30", r"row 2, column 3 \(x\): 'left' is not a number"),
        (",y,", ",height,", "there is no column 'y'"),
        ("x,y,", "x (%),y (%),", "there is no column 'x'"),
        ("class", "kind", "there is no column 'class'"),
        ("x1,y1", "width,height", r"row 2, column 5 \(width\): train00.jpg has 160 × 120 pixels, so 80 is not its"),
        (",x1,y1", "", r"row 2, column 4 \(y\): the row has more cells than the header"),
    ],
)
def test_a_fault_in_a_table_is_named_with_its_place(data, tmp_path, old, new, message):
    with pytest.raises(WslVizError, match=message):
        table_marks(written(tmp_path / "marks.csv", CLEAN.replace(old, new)), data)


@pytest.mark.parametrize(("split", "kinds"), [("train", ["box", "mask"]), ("val", ["mask", "mask"])])
def test_own_boxes_and_masks_mark_the_thing_and_all_the_rest(data, split, kinds):
    sample = data.splits[split][1]
    [box], (rest, thing) = sample.boxes, sorted(own_marks(sample), key=lambda mark: mark.label)
    truth = np.zeros((HEIGHT, WIDTH), dtype=bool)
    truth[int(box.y0) : int(box.y1), int(box.x0) : int(box.x1)] = True
    assert ([thing.kind, rest.kind], thing.label, rest.label) == (kinds, box.label, BACKGROUND)
    assert (thing.pixels(WIDTH, HEIGHT) == truth).all() and (rest.pixels(WIDTH, HEIGHT) == ~truth).all()


def test_marks_are_stored_and_a_retrain_keeps_them(single, tmp_path, capsys):
    table = written(tmp_path / "marks.csv", CLEAN + "val01.jpg,green,20,20,,\n")
    assert main(["train", str(single), "--name", "tiny", "--marks", str(table), "--epochs", "1", *FLAGS]) == 0
    said, first = capsys.readouterr(), wsl_viz.load_model("tiny")
    assert "2 points and 1 box in 2 images" in said.out and "other splits are now learned from: val01.jpg" in said.err
    assert "- Marks: `2 points and 1 box in 2 images`" in (first.folder / "README.md").read_text(encoding="utf-8")
    assert (len(first.seen.learned), len(first.seen.held_out)) == (19, 5)
    assert "marks.json" in zipfile.ZipFile(io.BytesIO(pack_model(first.folder))).namelist()

    assert wsl_viz.train(single, "next", start="tiny", **QUICK).marks == first.marks
    written(table, "file,class,x,y\ntrain00.jpg,blue,40,30\n")
    assert train(single, overwrite=True, marks=table, **QUICK).config.marks == "2 points in 2 images"
    plain = train(single, overwrite=True, marks="none", **QUICK)
    assert (plain.config.marks, (plain.folder / "marks.json").exists()) == ("none", False)


def test_a_table_of_marks_beside_class_folders_gives_no_labels_and_its_images_are_learned_from(folders):
    before, held = read_dataset(folders), train(folders, **QUICK).seen.has_held_out
    aside = next(filter(held, before.splits["all"]))
    table = written(folders / "points.csv", f"file,class,x,y\n{aside.path.relative_to(folders)},background,1,1\n")
    assert read_dataset(folders) == before
    assert train(folders, "marked", marks=table, **QUICK).seen.has_learned(aside)
    with pytest.raises(WslVizError, match="no training image has a box or a mask"):
        train(folders, "own", marks="own")


def test_own_marks_come_from_the_training_split_alone(single):
    assert train(single, marks="own", **QUICK).config.marks == "18 boxes and 18 masks in 18 images"


def test_marks_of_format_1_are_read_and_others_refused(single, tmp_path):
    stored = FORMATS / "marks-1.json"
    [image] = read_mark_set(stored).images.values()
    point, box, mask = (mark.labelled(0) for mark in image.marks)
    assert (point.centre, box.centre, mask.pixels(2, 2).tolist()) == ((0.1, 0.2), (0.5, 0.5), [[1, 0], [0, 0]])
    for old, new, message in [('"format":1', '"format":2', "need a newer"), ('"x":0.1', '"x":7', "are damaged")]:
        with pytest.raises(WslVizError, match=message):
            read_mark_set(written(tmp_path / "marks.json", stored.read_text().replace(old, new)))
    with pytest.raises(WslVizError, match="it has no marks for the images of squares"):
        train(single, marks=stored, progress=(notes := Notes()))
    assert notes.warnings[0].endswith("no longer has their image or class: one.png.")
