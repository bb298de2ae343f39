import numpy as np
import pytest
import tifffile

from tests.data.synthetic import said, write
from tests.image_bags.synthetic import burst
from tests.video.synthetic import film, story
from wsl_viz.data.contact_sheet import Picture
from wsl_viz.data.frames import frame_files, has_frames
from wsl_viz.data.image_bags import as_trained, hinted
from wsl_viz.data.images import read_photo
from wsl_viz.data.reading import Reading, read_dataset
from wsl_viz.errors import WslVizError
from wsl_viz.grid import Grid
from wsl_viz.layouts import Stack


def read(source, bag_by="folder", **reading):
    return read_dataset(source, reading=Reading(bag_by=bag_by, **reading))


def bags(dataset):
    return {
        bag.path.relative_to(dataset.root).as_posix(): (*(dataset.classes[n] for n in bag.labels), len(bag.members))
        for split in dataset.splits.values()
        for bag in split
    }


def test_each_innermost_folder_is_a_bag_and_an_empty_one_is_named(tmp_path):
    write(tmp_path, "0/0/a.jpg", "0/0/b.jpg", "0/p/1/a.jpg", "1/0/images/a.jpg", "1/loose.jpg")
    write(tmp_path, files={"1/broken/a.jpg": b"no"})
    (tmp_path / "0" / "nothing").mkdir()
    dataset = read(tmp_path)
    assert bags(dataset) == {"0/0": ("0", 2), "0/p/1": ("0", 1), "1/0/images": ("1", 1), "1/loose.jpg": ("1", 1)}
    assert "no image that can be read: 0/nothing, 1/broken." in said(dataset)
    assert "a separate bag" in said(dataset) and "outer folders" not in said(dataset)


def test_the_hint_comes_only_where_labels_go_by_the_bag(tmp_path):
    nested = write(tmp_path / "nested", *(f"{kind}/{bag}/{n}.jpg" for kind in "ab" for bag in "xy" for n in (1, 2)))
    assert hinted(read_dataset(nested)) == "folder"
    assert not hinted(read(nested))
    assert not hinted(read_dataset(write(tmp_path / "flat", *(f"{kind}/{n}.jpg" for kind in "abcd" for n in (1, 2)))))


def table(root, labels):
    rows = [f"{n}.jpg,P{n // 2},{label}" for n, label in enumerate(labels.split())]
    return write(root, *(row.split(",")[0] for row in rows), files={"t.csv": "\n".join(["file,patient,label", *rows])})


def test_rows_that_share_a_value_are_a_bag(tmp_path):
    plain = read_dataset(table(tmp_path / "same", "a a a a b b b b"))
    assert hinted(plain) == "patient"
    dataset = read(plain.root, "Patient")
    assert bags(dataset) == {"P0": ("a", 2), "P1": ("a", 2), "P2": ("b", 2), "P3": ("b", 2)}
    assert bags(as_trained(plain, dataset.bag_by)) == bags(dataset)
    with pytest.raises(WslVizError, match="cannot make bags by 'case', as its columns are file, patient, label"):
        read(plain.root, "case")


def test_rows_that_disagree(tmp_path):
    assert bags(read(table(tmp_path / "normal", "normal a normal normal"), "patient"))["P0"] == ("a", 2)
    mixed = table(tmp_path / "mixed", "a b a a b b b b")
    assert not hinted(read_dataset(mixed))
    with pytest.raises(WslVizError, match=r"the bag P0 have different labels \(a, b\)"):
        read(mixed, "patient")
    assert bags(read(mixed, "patient", multi_label=True))["P0"] == ("a", "b", 2)


def test_videos_are_bags_unasked_unless_they_lie_among_photos(tmp_path):
    (tmp_path := tmp_path / "clips").mkdir()
    for kind in "ab":
        (tmp_path / kind).mkdir()
        film(tmp_path / kind / "clip.mp4", story())
    write(tmp_path, files={"b/broken.mp4": b"no video"})
    dataset = read_dataset(tmp_path)
    assert bags(dataset) == {"a/clip.mp4": ("a", 6), "b/clip.mp4": ("b", 6)}
    assert "broken.mp4: not an MP4" in said(dataset)
    frames = dataset.splits["all"][0].members
    assert [np.argmax(read_photo(one.path).pixels.getpixel((40, 40))) for one in frames] == [0, 0, 1, 1, 2, 2]
    plain = read_dataset(write(tmp_path, "a/1.jpg", "a/2.jpg", "b/1.jpg", "b/2.jpg"))
    assert (plain.bag_by, hinted(plain), len(plain.splits["all"])) == ("", "folder", 4)
    assert bags(as_trained(plain, "folder"))["a/clip.mp4"] == ("a", 6)


@pytest.mark.parametrize("axes", ["ZYX", "ZCYX", "series"])
def test_a_tiffs_pages_are_a_bag_and_keep_their_depth(tmp_path, axes):
    (tmp_path := tmp_path / "stacks").mkdir()
    deep = np.random.default_rng(0).integers(0, 5000, (3, 2, 20, 30), dtype=np.uint16)
    deep = deep if axes == "ZCYX" else deep[:, 0]
    (tmp_path / "a").mkdir(), (tmp_path / "b").mkdir()
    for part in deep if axes == "series" else [deep]:
        options = {"append": True} if axes == "series" else {"imagej": True, "metadata": {"axes": axes}}
        tifffile.imwrite(tmp_path / "a" / "deep.tif", part, **options)
    first, *others = pages = burst("red", 1)
    first.save(tmp_path / "b" / "plain.tif", save_all=True, append_images=others)
    stack, plain = read(tmp_path).splits["all"]
    stored = [read_photo(one.path).raster.values.transpose(2, 0, 1).squeeze() for one in stack.members]
    np.testing.assert_array_equal(stored, deep)
    np.testing.assert_array_equal([read_photo(one.path).pixels for one in plain.members], pages)


@pytest.mark.parametrize(
    ("axes", "dtype", "options"),
    [
        ("ZYX", "u1", {}),
        ("ZYX", "u1", {"colormap": np.outer([256, 128, 0], range(256)).astype("u2")}),
        ("ZYXS", "u1", {}),
        ("ZYX", ">u2", {}),
        ("ZCYX", "<u2", {}),
    ],
)
def test_an_imagej_stack_with_one_directory_is_read_whole(tmp_path, axes, dtype, options):
    options = options | {"imagej": True, "metadata": {"axes": axes}}
    shape = [{"Z": 4, "C": 2, "Y": 20, "X": 30, "S": 3}[axis] for axis in axes]
    values, seen = np.random.default_rng(0).integers(40, 200, shape).astype(dtype), []
    for truncate in (False, True):
        tifffile.imwrite(tmp_path / "stack.tif", values, truncate=truncate, **options)
        seen.append([read_photo(page).pixels for page in frame_files(tmp_path / "stack.tif")[0]])
    assert len(seen[0]) == 4
    np.testing.assert_array_equal(*seen)


@pytest.mark.parametrize(("dtype", "one_directory"), [("u1", False), ("u2", False), ("u1", True)])
def test_a_stack_that_was_cut_short_is_not_taken_for_its_first_page(tmp_path, dtype, one_directory):
    tifffile.imwrite(stack := tmp_path / "stack.tif", np.ones((6, 40, 50), dtype), imagej=True, truncate=one_directory)
    stack.write_bytes(stack.read_bytes()[: stack.stat().st_size // 2])
    assert has_frames(stack)
    with pytest.raises(WslVizError, match=r"stack\.tif: the image is damaged or cut short"):
        frame_files(stack)


@pytest.mark.parametrize("bag_by", ["patient", "folder"])
@pytest.mark.parametrize(
    "table",
    [
        "patient,label\n01,a\n02,b\n03,a\n9,b",
        "Scans\n\npatient;label\n9;b\n1;a\n2;b\n3;a\n",  # a spreadsheet dropped the zeros, and the images are 1.jpg...
        "row,patient,label\n1,scans/03,a\n2,scans/01,a\n3,scans/02,b\n4,9,b",
    ],
)
def test_a_table_may_have_a_row_for_each_folder(tmp_path, table, bag_by):
    files = "01/1", "01/2", "02/3", "02/4", "02/5", "03/6"
    write(tmp_path, *(f"scans/{name}.jpg" for name in files), files={"labels.csv": table})
    for source in (tmp_path / "labels.csv", tmp_path):
        dataset = read(source, bag_by)
        found = {bag.members[0].path.parent.name: bag for bag in dataset.samples}
        assert {name: (dataset.classes[bag.labels[0]], len(bag.members)) for name, bag in found.items()} == {
            "01": ("a", 2),
            "02": ("b", 3),
            "03": ("a", 1),
        }
        assert "whose image is missing: 9/*" in said(dataset)


def test_rows_of_folders_take_subfolders_and_numbers_and_need_bags(tmp_path):
    table = "plot,cover\nnorth,0.25\nsouth,0.75\nwest,0.5"
    write(tmp_path, "north/am/a.jpg", "north/pm/b.jpg", "south/c.jpg", "west/d.jpg", files={"labels.csv": table})
    dataset = read_dataset(tmp_path, reading=Reading(bag_by="plot", target="amount"))
    assert [(bag.values, len(bag.members)) for bag in dataset.samples] == [((0.25,), 2), ((0.75,), 1), ((0.5,), 1)]
    with pytest.raises(WslVizError, match=r"its rows name folders.*--bag-by folder"):
        read_dataset(tmp_path / "labels.csv")


def test_a_models_bag_column_holds_no_labels(tmp_path):
    table = "file,sequence,species\n1.jpg,s1,fox\n2.jpg,,\n3.jpg,s2,deer\n4.jpg,,"
    write(tmp_path, *(f"{number}.jpg" for number in range(1, 5)), files={"labels.csv": table})
    dataset = read_dataset(tmp_path / "labels.csv", reading=Reading(model_bag_by="sequence"))
    assert bags(as_trained(dataset, "column sequence")) == {"s1": ("fox", 2), "s2": ("deer", 2)}


def test_bags_may_be_numbered_as_their_classes_are(tmp_path):
    write(tmp_path, *(f"{grade}/{bag}/{grade}{bag}.jpg" for grade in range(3) for bag in range(3)))
    assert bags(read(tmp_path, "folder")) == {f"{g}/{bag}": (str(g), 1) for g in range(3) for bag in range(3)}


def test_folders_of_grades_are_not_taken_for_bags(tmp_path):
    write(tmp_path, *(f"{grade}/{name}{grade}.jpg" for grade in range(5) for name in "abc"))
    assert not hinted(read_dataset(tmp_path, reading=Reading(target="grade")))


def test_class_folders_under_a_table_are_not_taken_for_bags(tmp_path):
    rows = {
        f"{split}/{kind}/{split}{kind}{n}.jpg": kind for split in ("train", "test") for kind in "ab" for n in (1, 2)
    }
    write(tmp_path, *rows, files={"labels.csv": "\n".join(["file,label", *map(",".join, rows.items())])})
    assert not hinted(read_dataset(tmp_path / "labels.csv"))


def test_a_contact_sheet_shows_each_region_on_its_own_image():
    picture = Picture.of(Stack((Grid(2, 2, 10, 10), Grid(2, 2, 10, 10), Grid(1, 2, 20, 10))))
    shown = picture.show(np.arange(10), blank=-1).tolist()
    assert shown == [[0, 1, 4, 5], [2, 3, 6, 7], [8, 9, -1, -1], [8, 9, -1, -1]]


@pytest.mark.parametrize(
    "rows",
    [
        ["P1,a", "p1,a", "2,b", "2.0,b"],
        ["P1,a", ",", "2,b", ","],  # merged cells, saved as text
        ["P1,a", ",a", "2,b", ",b"],
        ["P1,a", "P1,", "2,b", "2,"],
        ["P1,", "P1,a", "2,b", "2,"],
    ],
)
def test_a_bags_rows_as_people_type_them(tmp_path, rows):
    text = "file,patient,label\n" + "\n".join(f"{number}.jpg,{row}" for number, row in enumerate(rows))
    write(tmp_path, *(f"{number}.jpg" for number in range(4)), files={"labels.csv": text})
    assert bags(read(tmp_path, "patient")) == {"P1": ("a", 2), "2": ("b", 2)}


def test_a_tiffs_thumbnail_is_not_one_of_its_pages(tmp_path):
    page = np.zeros((48, 64), np.uint8)
    for name in "ab":
        (tmp_path / name).mkdir()
        with tifffile.TiffWriter(tmp_path / name / "1.tif") as file:
            for pixels in (page, page[::4, ::4], page):
                file.write(pixels, subfiletype=int(pixels is not page), metadata=None)
    assert bags(read(tmp_path)) == {"a/1.tif": ("a", 2), "b/1.tif": ("b", 2)}


def test_rows_whose_bag_is_unknown_do_not_share_one(tmp_path):
    write(tmp_path, "1.jpg", "2.jpg", files={"labels.csv": "file,patient,label\n1.jpg,NA,a\n2.jpg,NA,b"})
    assert bags(read(tmp_path, "patient")) == {"1.jpg": ("a", 1), "2.jpg": ("b", 1)}


def test_a_table_that_names_videos_among_photos_keeps_its_header_and_says_how_to_read_them(tmp_path):
    write(tmp_path, "1.jpg", "2.jpg", files={"t.csv": "media,species\nclip.mp4,deer\n1.jpg,deer\n2.jpg,fox"})
    film(tmp_path / "clip.mp4", story())
    dataset = read_dataset(tmp_path / "t.csv")
    assert "images from media, labels from species" in dataset.read_as
    assert (
        said(dataset) == "Skipped rows of t.csv that name videos, which need bags (--bag-by folder): clip.mp4 (row 2)."
    )
    assert bags(read(tmp_path / "t.csv"))["clip.mp4"] == ("deer", 6)


@pytest.mark.parametrize("names", [("test0", "test1"), ("DEV1", "DEV2"), ("test 1", "cam2"), ("DEV1", "test0")])
def test_numbered_bags_are_not_splits(tmp_path, names):
    rows = {f"{kind}/{bag}/{kind}{bag}{n}.jpg": kind for kind in "ab" for bag in names for n in (1, 2)}
    write(tmp_path, *rows)
    by_folder = read(tmp_path)
    write(tmp_path, files={"labels.csv": "\n".join(["file,label", *map(",".join, rows.items())])})
    for dataset in (by_folder, read(tmp_path / "labels.csv")):
        assert list(dataset.splits) == ["all"]
        assert bags(dataset) == {f"{kind}/{bag}": (kind, 2) for kind in "ab" for bag in names}
    lines = [f"{file},{kind},{file.split('/')[1]}" for file, kind in rows.items()]
    write(tmp_path, files={"labels.csv": "\n".join(["file,label,device", *lines])})
    assert list(read_dataset(tmp_path / "labels.csv").splits) == ["all"]


@pytest.mark.parametrize("folders", ["{split}/{kind}/DEV1", "{kind}/{split}/DEV1", "{kind}/{split}1/burst"])
def test_bags_keep_the_split_of_the_folder_above_them(tmp_path, folders):
    rows = {f"{folders}/1.jpg".format(split=split, kind=kind): kind for kind in "ab" for split in ("train", "test")}
    write(tmp_path, *rows)
    by_folder = read(tmp_path)
    write(tmp_path, files={"labels.csv": "\n".join(["file,label", *map(",".join, rows.items())])})
    for dataset in (by_folder, read(tmp_path / "labels.csv")):
        assert {split: len(own) for split, own in dataset.splits.items()} == {"train": 2, "test": 2}
