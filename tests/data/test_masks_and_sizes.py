import json

import numpy as np
import pytest
from PIL import Image, ImageOps

from tests.data.synthetic import image_bytes, labelled, mask_png, said, write
from wsl_viz.data.dataset import Box
from wsl_viz.data.reading import read_dataset
from wsl_viz.errors import WslVizError

MVTEC = ["train/good/0.jpg", "test/good/0.jpg", "test/crack/0.jpg", "test/hole/0.jpg"]


@pytest.mark.parametrize("name", ["0_mask.png", "0.png", "0/1.png"])
def test_mvtec_with_good_images_only_to_train_on(tmp_path, name):
    soft = np.zeros((30, 40), np.uint8)
    soft[0, :3] = 255, 140, 90
    files = {f"ground_truth/crack/{name}": image_bytes(Image.fromarray(soft), "PNG")}
    write(tmp_path / "nut segmentation", *MVTEC, files=files | {f"ground_truth/hole/{name}": mask_png(value=1)})
    dataset = read_dataset(tmp_path)
    assert (dataset.classes, dataset.warnings) == (("crack", "good", "hole"), ())
    assert [(sample.labels, sample.mask) for sample in dataset.splits["train"]] == [((1,), None)]
    counts = [np.bincount(sample.mask().ravel()).tolist() for sample in dataset.splits["test"]]
    assert counts == [[1198, 2], [1200], [1000, 0, 0, 200]]


def test_several_products_are_refused_and_good_images_alone_are_read(tmp_path):
    write(tmp_path, *(f"{product}/{path}" for product in ("nut", "tile") for path in MVTEC))
    with pytest.raises(WslVizError, match=r"several data sets.*\(nut, tile\); give the folder of one"):
        read_dataset(tmp_path)
    assert labelled(read_dataset(tmp_path / "nut" / "train")) == {"all": {"0.jpg": "good"}}


@pytest.mark.parametrize(
    ("image", "mask"),
    [
        ("{}/1.jpg", "masks/{}/1.png"),
        ("images/{}/1.jpg", "labels/{}/1.png"),
        ("{}/images/1.jpg", "{}/masks/1.png"),
        ("{}/1.jpg", "{}_masks/1.png"),
        ("{}/1.jpg", "{}/1_mask.png"),
        ("{}/Imgs/1.jpg", "{}/Imgs/1.png"),
    ],
)
def test_masks_are_neither_a_class_nor_photographs(tmp_path, image, mask):
    files = {mask.format("cat"): mask_png(), mask.format("dog"): mask_png(value=0)}
    dataset = read_dataset(write(tmp_path, image.format("cat"), image.format("dog"), files=files))
    assert dataset.classes == ("cat", "dog")
    assert [sample.mask().sum() for sample in dataset.splits["all"]] == [200, 0]
    assert mask.format("cat") in said(dataset)


@pytest.mark.parametrize("classes", [("mask", "no_mask"), ("face", "mask"), ("gloves", "helmets", "masks")])
def test_photographs_of_masks_are_a_class(tmp_path, classes):
    assert read_dataset(write(tmp_path, *(f"{name}/1.jpg" for name in classes))).classes == classes


def annotated(root, image, width, height):
    """A box and an outline on the left half, to a third of the height."""
    x, y = width / 2, height / 3
    document = {
        "images": [{"id": 1, "file_name": "1.png", "width": width, "height": height}],
        "categories": [{"id": 1, "name": "a"}],
        "annotations": [
            {"image_id": 1, "category_id": 1, "bbox": [0, 0, x, y], "segmentation": [[0, 0, x, 0, x, y, 0, y]]}
        ],
    }
    return read_dataset(write(root, files={"1.png": image, "a.json": json.dumps(document)}))


@pytest.mark.parametrize("orientation", [1, 5, 6, 7, 8])
def test_boxes_and_masks_follow_an_image_that_was_shrunk_or_turned(tmp_path, orientation):
    image, exif = Image.new("L", (40, 30)), Image.Exif()
    image.paste(1, (0, 0, 20, 10))
    exif[0x0112] = orientation
    dataset = annotated(tmp_path, image_bytes(image, "PNG", exif=exif), 120, 90)
    (sample,) = dataset.splits["all"]
    with Image.open(sample.path) as stored:
        upright = ImageOps.exif_transpose(stored)
    assert sample.boxes == (Box(0, *upright.getbbox()),)
    assert np.array_equal(sample.mask(), upright)
    assert said(dataset).startswith("Scaled" if orientation == 1 else "Rotated")


def test_boxes_and_masks_of_other_proportions_are_not_scored(tmp_path):
    dataset = annotated(tmp_path, mask_png(), 30, 40)
    assert [(one.labels, one.boxes, one.mask) for one in dataset.splits["all"]] == [((0,), None, None)]
    assert "kept the labels of: 1.png" in said(dataset)


@pytest.mark.parametrize(
    ("good", "bad", "mask"),
    [
        ("normal_dir/image0.jpg", "abnormal_dir/image4.jpg", "mask_dir/mask4.png"),
        ("normal/004.jpg", "abnormal/004.jpg", "mask/004.png"),
        ("good/4.jpg", "crack/4.jpg", "mask/crack/4.png"),
        ("ok/a_1.jpg", "ng/b_2.jpg", "gt_dir/gt_2.png"),
    ],
)
def test_anomalib_s_folder_of_masks(tmp_path, good, bad, mask):
    dataset = read_dataset(write(tmp_path, good, bad, files={mask: mask_png()}))
    outlined = {dataset.classes[one.labels[0]]: np.count_nonzero(one.mask()) for one in dataset.splits["all"]}
    assert outlined == {good.partition("/")[0]: 0, bad.partition("/")[0]: 200}


@pytest.mark.parametrize(
    ("normal", "test"), [("normal", "normal_test"), ("normal_dir", "normal_test_dir"), ("good", "test_normal")]
)
def test_anomalib_s_normal_images_for_testing(tmp_path, normal, test):
    write(tmp_path, f"{normal}/1.jpg", f"{test}/2.jpg", "abnormal/3.jpg")
    tested = {"2.jpg": normal, "3.jpg": "abnormal"}
    assert labelled(read_dataset(tmp_path)) == {"train": {"1.jpg": normal}, "test": tested}
    write(tmp_path, "abnormal_test/4.jpg")
    assert labelled(read_dataset(tmp_path))["train"] == {"1.jpg": normal, "3.jpg": "abnormal"}


def test_the_folder_of_good_parts_itself(tmp_path):
    assert labelled(read_dataset(write(tmp_path / "good", "1.jpg"))) == {"all": {"1.jpg": "good"}}


def test_photographs_of_masks_that_are_numbered_like_the_others_are_a_class(tmp_path):
    assert read_dataset(write(tmp_path, "faces/face1.jpg", "masks/mask1.jpg")).classes == ("faces", "masks")
