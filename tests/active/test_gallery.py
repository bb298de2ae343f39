from dataclasses import replace

import numpy as np
import pytest

import wsl_viz
from tests.training.tiny import HEIGHT, WIDTH, photo, train
from wsl_viz.active.draft import Draft
from wsl_viz.active.gallery import MaskGallery, expected_iou
from wsl_viz.data.mark_set import NamedMark
from wsl_viz.data.reading import read_dataset
from wsl_viz.errors import WslVizError

QUICK = {"epochs": 1, "patches": False, "k_plus": 3}


def test_a_mask_is_as_certain_as_the_iou_that_it_can_expect():
    assert expected_iou(np.array([1.0, 1.0, 0.0])) == 1
    assert expected_iou(np.array([0.9, 0.6, 0.25, 0.25])) == pytest.approx(1.5 / 2.5)
    assert expected_iou(np.array([0.4, 0.0])) == 0


def test_marks_change_the_masks_of_other_images_and_reach_a_retrain(single):
    model, data = train(single, description="Squares", **QUICK), read_dataset(single)
    gallery, draft = MaskGallery(model, data), Draft(model)
    assert sorted(gallery.ranked(gallery.model)) == list(range(18))

    def grey_share(shown):
        [box], mask = gallery.samples[17].boxes, gallery.mask(shown, 17).mask > 0
        mask[int(box.y0) : int(box.y1), int(box.x0) : int(box.x1)] = False
        return mask.mean()

    # Marks that say the opposite of what the labels suggest: the grey is the thing, and the square is not.
    for sample in gallery.samples[:6]:
        [box], name = sample.boxes, model.classes[sample.labels[0]]
        square = NamedMark(name="background", x=(box.x0 + 24) / WIDTH, y=(box.y0 + 24) / HEIGHT)
        draft.edit_marks([(sample, square, True), (sample, NamedMark(name=name, x=0.6, y=0, x1=1, y1=1), True)])
    assert grey_share(gallery.refitted(draft.marks)) > grey_share(gallery.model) + 0.3

    draft.edit_marks([(sample, square, False)])
    draft.edit_labels({str(photo(single)): "blue", str(photo(single, 1)): "red"})
    draft.edit_labels({str(photo(single, 1)): ""})
    again = train(single, "again", **Draft(model).retrain_options())
    assert (again.config.marks, len(again.seen.learned)) == ("5 points and 6 boxes in 6 images", 19)
    assert (again.config.description, again.heads[0].pooling.k_plus) == ("Squares", 3)
    assert (Draft(again).marks, Draft(again).labels) == (draft.marks, {})

    corrected = wsl_viz.correct(
        single, again, "corrected", corrections=[wsl_viz.Exclude(file="JPEGImages/train17.jpg")]
    )
    assert corrected.marks == again.marks and corrected.postprocessing[0].marks is not None

    with pytest.raises(WslVizError, match="did not learn from any image"):
        MaskGallery(model, replace(data, splits={"val": data.splits["val"]}))
