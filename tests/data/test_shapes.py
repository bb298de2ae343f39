import numpy as np
from scipy import ndimage

from wsl_viz.data import shapes
from wsl_viz.data.dataset import targets
from wsl_viz.data.images import read_photo
from wsl_viz.data.reading import read_dataset


def test_the_set_is_balanced_and_its_boxes_fit_its_masks():
    dataset = read_dataset("shapes")
    assert dataset.classes == ("ring", "ring and cross", "star", "triangle")
    assert (dataset.name, dataset.multi_label, dataset.warnings) == ("shapes", True, ())
    counts = {split: targets(samples, 4).sum(axis=0).tolist() for split, samples in dataset.splits.items()}
    assert counts == {"train": [36, 36, 48, 48], "val": [12, 12, 16, 16]}
    for sample in dataset.splits["val"]:
        mask = sample.mask()
        assert (mask.shape, tuple(np.unique(mask) - 1)) == ((224, 224), (-1, *sample.labels))
        for label in sample.labels:
            parts, count = ndimage.label(mask == label + 1, np.ones((3, 3)))
            assert count == (2 if label == 1 else 1)
            extents = {(x.start, y.start, x.stop, y.stop) for y, x in ndimage.find_objects(parts)}
            assert extents == {(box.x0, box.y0, box.x1, box.y1) for box in sample.boxes if box.label == label}
            has_ring = (ndimage.binary_fill_holes(parts) & (parts == 0)).sum() > 500
            assert has_ring == (label < 2)


def test_the_set_is_seeded_and_drawn_once(tmp_path, monkeypatch):
    for split, count in {"train": 2, "val": 2}.items():
        monkeypatch.setitem(shapes.COUNTS, split, count)
    first = sorted(shapes.shapes_folder().rglob("*.jpg"))
    drawn = first[0].stat().st_mtime_ns
    assert shapes.shapes_folder() in first[0].parents
    assert first[0].stat().st_mtime_ns == drawn
    monkeypatch.setenv("WSL_VIZ_HOME", str(tmp_path / "other"))
    second = sorted(shapes.shapes_folder().rglob("*.jpg"))
    assert [path.read_bytes() for path in first] == [path.read_bytes() for path in second]
    assert len({path.read_bytes() for path in first}) == 4


def test_the_faults_are_small_visible_and_boxed():
    dataset = read_dataset("faults")
    assert (dataset.classes, dataset.warnings) == (("good", "pit", "rust", "scratch"), ())
    assert dataset.summary == "4 classes, single-label; 64 train, 30 test"
    assert {len(sample.boxes) for sample in dataset.splits["test"]} == {0, 1, 2, 3}
    for sample in dataset.splits["test"]:
        mask, (label,) = sample.mask(), sample.labels
        assert (mask.shape, bool(sample.boxes)) == ((448, 448), label > 0)
        assert all(max(box.x1 - box.x0, box.y1 - box.y0) < 25 for box in sample.boxes)
        if label:
            pixels = np.asarray(read_photo(sample.path).pixels)
            assert np.abs(pixels[mask == label + 1].mean(axis=0) - pixels.mean(axis=(0, 1))).max() > 50
