import numpy as np
import pytest
from PIL import Image

from tests.data.synthetic import image_bytes, labelled, mask_png, said, write
from wsl_viz.data.dataset import Box, targets
from wsl_viz.data.reading import Reading, read_dataset
from wsl_viz.errors import WslVizError


def annotation(*objects):
    box = "<bndbox><xmin>1</xmin><ymin>3</ymin><xmax>20.0</xmax><ymax>30</ymax></bndbox>"
    part = f"<part><name>head</name>{box}</part>"
    body = "".join(
        f"<object>{part}<name>{name}</name><difficult>{hard}</difficult>{box}</object>" for name, hard in objects
    )
    return f"<annotation>{body}</annotation>"


def voc(root, mask):
    files = {
        "Annotations/1.xml": annotation(("cat", 0), ("cat", 1), ("dog", 1)),
        "Annotations/2.xml": annotation(("dog", 0)),
        "Annotations/3.xml": "<annotation><obj",
        "Annotations/4.xml": annotation(),
        "ImageSets/Main/train.txt": "\ufeff1\r\n3\r\n4\r\n\r\n",
        "ImageSets/Main/val.txt": "2\n5\n",
        "ImageSets/Main/train_val.txt": "2 -1\n",
        "SegmentationClass/1.png": image_bytes(
            Image.fromarray(np.array(mask, dtype=np.uint8)).resize((40, 30), Image.NEAREST), "PNG"
        ),
    }
    write(root / "VOCdevkit" / "VOC2007", "JPEGImages/1.jpg", "JPEGImages/2.jpg", "JPEGImages/3.jpg", files=files)
    return read_dataset(root)


@pytest.mark.parametrize("mask", [[[0, 8, 255]], [[[0, 0, 0], [64, 0, 0], [224, 224, 192]]]], ids=["values", "colours"])
def test_labels_boxes_masks_and_what_was_skipped(tmp_path, mask):
    dataset = voc(tmp_path, mask)
    assert labelled(dataset) == {"train": {"1.jpg": "cat"}, "val": {"2.jpg": "dog"}}
    (sample,) = dataset.splits["train"]
    assert sample.boxes == (Box(7, 0, 2, 20, 30), Box(7, 0, 2, 20, 30, True), Box(11, 0, 2, 20, 30, True))
    assert targets([sample], 20)[0, [7, 11, 0]].tolist() == [1, -1, 0]
    assert sample.mask()[0, ::19].tolist() == [0, 8, -1]
    assert dataset.splits["val"][0].mask is None
    assert dataset.multi_label
    damaged, no_image, no_annotation, unseen = dataset.warnings
    assert "3.xml: not a valid VOC annotation" in damaged
    assert no_image.endswith("4.xml.")
    assert no_annotation.endswith("no annotation: 5.")
    assert unseen.startswith("No image shows these classes: aeroplane, bicycle")


def test_a_mask_with_an_unknown_class_is_refused(tmp_path):
    with pytest.raises(WslVizError, match=r"1\.png: a mask holds"):
        voc(tmp_path, [[21]]).splits["train"][0].mask()


def test_annotations_beside_their_images_with_classes_of_their_own(tmp_path):
    files = {"train/1.xml": annotation(("Weed", 0)), "valid/1.xml": annotation(("crop", 0))}
    dataset = read_dataset(write(tmp_path, "train/1.jpg", "valid/1.jpg", files=files))
    assert dataset.classes == ("crop", "Weed")
    assert [(split, one.path.parent.name, one.labels) for split, (one,) in dataset.splits.items()] == [
        ("train", "train", (1,)),
        ("val", "valid", (0,)),
    ]


def test_voc_2007(shared_data):
    dataset = read_dataset(shared_data / "VOC2007")
    train, val = dataset.splits["train"], dataset.splits["val"]
    assert (len(train), len(val), dataset.warnings) == (2501, 700, ())
    assert [sum(sample.mask is not None for sample in split) for split in (train, val)] == [209, 213]
    assert (targets(train, 20) == 1).sum(axis=0)[dataset.classes.index("aeroplane")] == 112
    sample = next(sample for sample in val if sample.mask)
    assert set(np.unique(sample.mask())) - {-1, 0} == {label + 1 for label in sample.labels}


def test_images_without_xml_are_named_or_taken_for_negatives(tmp_path):
    write(tmp_path, "1.jpg", "2.jpg", "3.jpg", files={"1.xml": annotation(("crack", 0))})
    assert "2.jpg, 3.jpg" in said(read_dataset(tmp_path))
    dataset = read_dataset(tmp_path, reading=Reading(unlabelled="negative"))
    assert (labelled(dataset), dataset.warnings) == ({"all": {"1.jpg": "crack", "2.jpg": "", "3.jpg": ""}}, ())


def test_boxes_follow_the_stated_size_and_text_its_stated_encoding(tmp_path):
    text = annotation(("裂纹", 0)).replace("<object>", "<size><width>80</width><height>60</height></size><object>")
    write(tmp_path, "1.jpg", files={"1.xml": text.encode("gbk")})
    with pytest.raises(WslVizError, match=r"1\.xml: not UTF-8.*--encoding"):
        read_dataset(tmp_path)
    dataset = read_dataset(tmp_path, reading=Reading(encoding="gbk"))
    assert (dataset.classes, dataset.splits["all"][0].boxes) == (("裂纹",), (Box(0, 0, 1, 10, 15),))


@pytest.mark.parametrize("value", [1, (250, 50, 83)], ids=["values", "colours"])
def test_cvats_legend_numbers_the_masks_and_segmentation_lists_count(tmp_path, value):
    files = {
        "Annotations/1.xml": annotation(("weed", 0)),
        "Annotations/2.xml": annotation(("crop", 0)),
        "ImageSets/Main/train.txt": "1\n2",
        "ImageSets/Segmentation/val.txt": "3",
    } | {f"SegmentationClass/{number}.png": mask_png(value=value) for number in (1, 3)}
    write(tmp_path, *(f"JPEGImages/{number}.jpg" for number in (1, 2, 3)), files=files)
    unexplained = read_dataset(tmp_path)
    assert (unexplained.splits["train"][0].mask, "labelmap.txt" in said(unexplained)) == (None, True)
    legend = "# label:color_rgb:parts:actions\nbackground:0,0,0::\nweed:250,50,83::\ncrop:1,2,3::\n"
    dataset = read_dataset(write(tmp_path, files={"labelmap.txt": legend}))
    assert labelled(dataset) == {"train": {"1.jpg": "weed", "2.jpg": "crop"}, "val": {"3.jpg": "weed"}}
    assert (np.unique(dataset.splits["train"][0].mask()).tolist(), dataset.warnings) == ([0, 2], ())
