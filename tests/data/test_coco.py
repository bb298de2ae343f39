import json

import numpy as np
import pytest
from PIL import Image

from tests.data.synthetic import labelled, said, write
from wsl_viz.data.dataset import Box
from wsl_viz.data.reading import Reading, read_dataset
from wsl_viz.errors import WslVizError

SQUARE = {"image_id": 1, "category_id": 90, "bbox": [10, 5, 20, 10], "segmentation": [[10, 5, 30, 5, 30, 15, 10, 15]]}
CROWD = {"image_id": 1, "category_id": 3, "bbox": [0, 0, 2, 30], "iscrowd": 1}
CROWD["segmentation"] = {"size": [30, 40], "counts": [0, 60, 1140]}


def instances(*annotations):
    images = [{"id": number, "file_name": f"{number}.jpg", "width": 40, "height": 30} for number in (1, 2)]
    categories = [{"id": 90, "name": "zebra"}, {"id": 3, "name": "ant"}]
    return json.dumps({"images": images, "categories": categories, "annotations": annotations})


@pytest.mark.parametrize("source", ["", "annotations/instances_val2017.json"])
def test_labels_boxes_and_masks(tmp_path, source):
    files = {"annotations/instances_val2017.json": instances(SQUARE, CROWD), "annotations/captions_val2017.json": "{}"}
    dataset = read_dataset(write(tmp_path, "val2017/1.jpg", "val2017/2.jpg", "train2017/1.jpg", files=files) / source)
    assert labelled(dataset) == {"val": {"1.jpg": "zebra", "2.jpg": ""}}
    sample, background = dataset.splits["val"]
    assert (sample.path.parent.name, sample.ignored) == ("val2017", (1,))
    assert sample.boxes == (Box(0, 10, 5, 30, 15), Box(1, 0, 0, 2, 30, True))
    expected = np.zeros((30, 40))
    expected[5:15, 10:30], expected[:, :2] = 1, -1
    assert np.array_equal(sample.mask(), expected)
    assert (background.boxes, background.mask().any()) == ((), False)


def test_a_file_in_each_splits_folder_with_boxes_only(tmp_path):
    text = "\ufeff" + instances(SQUARE | {"segmentation": []})
    files = {"train/_annotations.coco.json": text, "valid/_annotations.coco.json": text, "settings.json": "{}"}
    dataset = read_dataset(write(tmp_path, "train/1.jpg", "train/2.jpg", "valid/1.jpg", files=files))
    assert labelled(dataset) == {"train": {"1.jpg": "zebra", "2.jpg": ""}, "val": {"1.jpg": "zebra"}}
    assert dataset.splits["train"][0].mask is None
    assert dataset.warnings[0].endswith("missing: 2.jpg.")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (instances(SQUARE)[:-9], "Invalid JSON"),
        ('{"images": [], "annotations": []}', "categories: Field required"),
        (instances(SQUARE | {"bbox": [1, 2]}), "annotations.0.bbox"),
        (instances(SQUARE | {"category_id": 7}), "category 7 is used"),
    ],
    ids=["cut", "captions", "box", "category"],
)
def test_a_bad_file_is_refused(tmp_path, text, message):
    with pytest.raises(WslVizError, match=f"a.json: .*{message}"):
        read_dataset(write(tmp_path, "1.jpg", files={"a.json": text}) / "a.json")


@pytest.mark.parametrize("runs", [{"size": [9, 9], "counts": [81]}, {"size": [30, 40], "counts": [0, 5000]}])
def test_a_damaged_segmentation_is_refused(tmp_path, runs):
    dataset = read_dataset(write(tmp_path, "1.jpg", files={"a.json": instances(SQUARE | {"segmentation": runs})}))
    with pytest.raises(WslVizError, match="damaged"):
        dataset.splits["all"][0].mask()


def test_coco_2017(shared_data):
    dataset = read_dataset(shared_data / "coco")
    assert (len(dataset.classes), dataset.classes[0], len(dataset.splits["val"])) == (80, "person", 20)
    for sample in dataset.splits["val"]:
        mask = sample.mask()
        with Image.open(sample.path) as image:
            assert mask.shape[::-1] == image.size
        assert set(np.unique(mask)) - {-1, 0} == {label + 1 for label in sample.labels}


def test_what_a_file_holds_in_vain_is_named(tmp_path):
    document = json.loads(instances(SQUARE, SQUARE | {"image_id": 2, "category_id": 3}, SQUARE | {"image_id": 77}))
    document["categories"] = [{"id": 0, "name": "animals"}] + [
        one | {"supercategory": "animals"} for one in document["categories"]
    ]
    dataset = read_dataset(write(tmp_path, "1.jpg", "2.jpg", "3.jpg", files={"a.json": json.dumps(document)}))
    assert dataset.classes == ("zebra", "ant")
    assert [warning.rpartition(": ")[2] for warning in dataset.warnings] == ["3.jpg.", "animals.", "77."]


@pytest.mark.parametrize("annotations", [[CROWD], [CROWD | {"attributes": {}}, SQUARE | {"attributes": {}}]])
def test_cvat_s_brush_masks_are_labels(tmp_path, annotations):
    sample = read_dataset(write(tmp_path, "1.jpg", files={"a.json": instances(*annotations)})).splits["all"][0]
    assert (1 in sample.labels, sample.ignored, sample.boxes[0].difficult) == (True, (), False)
    assert (sample.mask()[:, :2] == 2).all()


@pytest.mark.parametrize(("unlabelled", "count", "named"), [(None, 2, True), ("negative", 2, False), ("skip", 1, True)])
def test_images_without_annotations_follow_the_option(tmp_path, unlabelled, count, named):
    write(tmp_path, "1.jpg", "2.jpg", files={"a.json": instances(SQUARE)})
    dataset = read_dataset(tmp_path, reading=Reading(unlabelled=unlabelled))
    assert (len(dataset.splits["all"]), said(dataset).count("2.jpg")) == (count, named)


@pytest.mark.parametrize(
    ("changes", "area"),
    [
        ({"segmentation": SQUARE["segmentation"][0]}, 200),
        ({"bbox": [30, 15, -20, -10]}, 200),
        ({"segmentation": [[]]}, None),
        ({"segmentation": {}}, None),
        ({"bbox": [0.25, 1 / 6, 0.5, 1 / 3], "segmentation": []}, None),
    ],
)
def test_boxes_and_outlines_as_other_tools_write_them(tmp_path, changes, area):
    dataset = read_dataset(write(tmp_path, "1.jpg", "2.jpg", files={"a.json": instances(SQUARE | changes)}))
    sample = dataset.splits["all"][0]
    assert sample.boxes == (Box(0, 10, 5, 30, 15),)
    assert (sample.mask and sample.mask().sum()) == area


def test_an_image_listed_twice_no_sizes_and_a_file_without_annotations(tmp_path):
    text = instances(SQUARE, SQUARE | {"image_id": 2, "category_id": 3}).replace("2.jpg", "1.jpg")
    files = {"instances_train.json": text.replace('"width": 40', '"width": null')}
    files["instances_test.json"] = instances().replace(', "annotations": []', "")
    dataset = read_dataset(write(tmp_path, "1.jpg", files=files))
    assert labelled(dataset) == {"train": {"1.jpg": "zebra+ant"}}
    assert "Skipped instances_test.json: it has no annotations" in said(dataset)


def test_masks_do_not_stand_in_for_missing_photos(tmp_path):
    (tmp_path / "SegmentationClass").mkdir()
    Image.new("P", (20, 20)).save(tmp_path / "SegmentationClass" / "a.png")
    content = {
        "images": [{"id": 1, "file_name": "a.jpg", "width": 20, "height": 20}],
        "categories": [{"id": 1, "name": "cat"}],
        "annotations": [{"id": 1, "image_id": 1, "category_id": 1, "bbox": [2, 2, 9, 9]}],
    }
    (tmp_path / "instances.json").write_text(json.dumps(content))
    with pytest.raises(WslVizError, match=r"a\.jpg"):
        read_dataset(tmp_path)


def test_an_image_in_two_files_of_one_split_counts_once(tmp_path):
    write(tmp_path, "1.jpg", "2.jpg", files={"a.json": instances(SQUARE), "a copy.json": instances(SQUARE)})
    assert len(read_dataset(tmp_path).splits["all"]) == 2
    write(tmp_path, files={"b.json": instances(SQUARE, SQUARE | {"bbox": [1, 1, 5, 5]})})
    with pytest.raises(WslVizError, match=r"a copy.json and b.json annotate 1.jpg differently; give the path of one"):
        read_dataset(tmp_path)


def test_a_crowd_is_not_counted_as_one_in_silence(tmp_path):
    write(tmp_path, "1.jpg", "2.jpg", files={"a.json": instances(SQUARE, CROWD)})
    assert "Counted each crowd as one object in: 1.jpg." in said(
        read_dataset(tmp_path, reading=Reading(target="count"))
    )
