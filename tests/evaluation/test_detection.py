import contextlib
import io

import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from wsl_viz.evaluation.detection import Detections, detection_figures, detection_precisions

ONE, OTHER, NOWHERE = [0, 0, 10, 10], [20, 0, 30, 10], [50, 50, 60, 60]


def figures(*images):
    """Each image is its found boxes, best first, its true ones, and the indices of those that are difficult."""
    detections = Detections(2)
    for number, (found, truth, difficult) in enumerate(images):
        scores = 1 - np.arange(len(found)) / 10 - number / 100
        hard = np.isin(np.arange(len(truth)), difficult)
        detections.add(0, np.reshape(found, (-1, 4)), scores, np.reshape(truth, (-1, 4)), hard)
    return list(detection_figures(np.reshape(detections.found, (-1, 3)), detections.owed).values())


@pytest.mark.parametrize("seed", range(4))
def test_ap_matches_pycocotools(seed):
    """The true boxes lie apart, since VOC and COCO share a box between two overlapping ones in different ways."""
    random, detections, true, found = np.random.default_rng(seed), Detections(3), [], []
    for image, label in np.ndindex(12, 3):
        truth = np.array([[100 * place, 0, 100 * place + 40, 40] for place in range(random.integers(4))]).reshape(-1, 4)
        boxes = np.array([[100, 0, 100, 0]]) * random.integers(4, size=(random.integers(6), 1)) + [0, 0, 40, 40]
        boxes, scores = boxes + random.uniform(-11, 11, boxes.shape), random.random(len(boxes))
        detections.add(label, boxes, scores, truth, np.zeros(len(truth), bool))
        for listed, some in ((true, truth), (found, boxes)):
            listed += [
                {"image_id": image, "category_id": label, "bbox": [*box[:2], *(box[2:] - box[:2])], "iscrowd": 0}
                | ({"score": scores[place]} if listed is found else {"id": len(true) + place + 1, "area": 1600})
                for place, box in enumerate(some)
            ]
    coco = COCO()
    ids = [{"id": number} for number in range(12)]
    coco.dataset = {"info": {}, "images": ids, "categories": ids[:3], "annotations": true}
    with contextlib.redirect_stdout(io.StringIO()):
        coco.createIndex()
        oracle = COCOeval(coco, coco.loadRes(found), "bbox")
        oracle.params.iouThrs, oracle.params.recThrs = np.array([0.5]), (np.arange(5000) + 0.5) / 5000
        oracle.evaluate()
        oracle.accumulate()
    expected = 100 * oracle.eval["precision"][0, :, :, 0, -1].mean(axis=0)
    assert ((expected > 5) & (expected < 95)).any()
    ours = detection_precisions(np.array(detections.found), detections.owed)
    assert list(ours.values()) == pytest.approx(expected, abs=0.02)


def test_a_second_box_on_one_object_is_wrong_and_a_missed_object_is_owed():
    assert figures(([ONE, ONE, OTHER], [ONE, OTHER], [])) == pytest.approx([100 * (1 + 2 / 3) / 2, 100])
    assert figures(([ONE], [ONE, OTHER], []), ([], [ONE], [])) == pytest.approx([100 / 3, 50])


def test_a_difficult_object_counts_neither_way():
    assert figures(([OTHER, ONE], [ONE, OTHER], [1]), ([], [ONE], [0])) == [100, 100]


def test_corloc_takes_the_best_box_of_the_images_that_show_the_class():
    assert figures(([NOWHERE, ONE], [ONE], []), ([ONE], [ONE], []), ([ONE], [], []))[1] == 50
    assert figures(([[0, 0, 10, 20]], [ONE], []), ([[0, 0, 10, 21]], [ONE], [])) == [50, 50]


def test_there_is_no_metric_without_a_true_box_and_zero_without_a_found_one():
    assert figures(([ONE], [], [])) == [] and figures(([], [ONE], [])) == [0, 0]
