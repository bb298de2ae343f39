"""Models as the first release stored them give the results that it gave.

released/ has frozen copies of its six shipped heads and of two that it trained, each with `results.npz` from it.
"""

from dataclasses import replace

import numpy as np
import pytest

import wsl_viz
from tests.training.tiny import FORMATS
from wsl_viz.evidence.explain import explain_photos
from wsl_viz.examples import example_photo
from wsl_viz.masks.segmentation import segment


@pytest.mark.parametrize("folder", sorted((FORMATS / "released").iterdir()), ids=lambda folder: folder.name)
def test_scores_maps_and_masks_are_as_they_were(folder):
    then, model = np.load(folder / "results.npz"), wsl_viz.load_model(folder, device="cpu")
    for name in ("dogs", "wine"):
        [evidence] = explain_photos(model, [example_photo(name)])
        best = np.argsort(-then[f"{name}.scores"], kind="stable")[:3]
        alone = evidence.scores - evidence.prediction.offsets.numpy()  # that release kept the fused scores apart
        now = {"scores": alone, "maps": evidence.class_maps[best]}
        now["verdict"] = evidence.scores if model.fusion else None
        for part, values in now.items():
            if values is not None or f"{name}.{part}" in then:
                np.testing.assert_allclose(values, then[f"{name}.{part}"], atol=2e-3, rtol=1e-3)
        assert np.isclose(evidence.modality_maps(best[0]), then[f"{name}.modalities"], atol=0.1).mean() > 0.99
        np.testing.assert_allclose(evidence[best[0]].h_plus[0], then[f"{name}.h_plus"][0], atol=0.01)
        evidence = replace(evidence, prediction=replace(evidence.prediction, offsets=0 * evidence.prediction.offsets))
        # A model with a segmenter is refined by a better recipe than it was.
        for level, least in {"argmax": 0.998, "crf": 0.998, "refined": 0.9}.items():
            assert np.mean(segment(evidence, level).mask == then[f"{name}.{level}"]) > least
