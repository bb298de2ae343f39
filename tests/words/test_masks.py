import numpy as np
import torch

import wsl_viz
from tests.training.tiny import photo
from wsl_viz.masks import refinement


def test_a_map_that_spills_is_drawn_back_to_what_looks_like_its_peak():
    features = torch.randn(16, 16, 8, generator=torch.Generator().manual_seed(0)) / 10
    strengths, thing = torch.zeros(1, 16, 16), torch.zeros(16, 16, dtype=torch.bool)
    thing[5:11, 5:11] = True
    sky = ~thing & torch.nn.functional.pad(torch.ones(12, 12, dtype=torch.bool), (2, 2, 2, 2))
    for axis, (place, strength) in enumerate(((thing, 1.0), (sky, 0.6), (~thing & ~sky, 0.0))):
        features[place, axis] += 1
        strengths[0, place] = strength
    usual, seeded = (
        refinement.affinity_mean_field(
            strengths, 0.42, refinement.AffinityGraph(features, recipe), None, recipe
        ).argmax(dim=0)
        for recipe in (refinement.FINE, refinement.WORDS)
    )
    assert usual[sky].all() and torch.equal(seeded > 0, thing)


def test_a_present_word_has_a_mask_and_an_absent_one_has_none(multi, monkeypatch):
    absent = wsl_viz.explain(photo(multi), classes="cup")
    assert absent.scores[0] < 0 and absent.answer == "nothing" and not absent.segment().found
    monkeypatch.setattr("wsl_viz.words.typed.OFFSET", 100.0)
    mask = wsl_viz.explain(photo(multi), classes="cup").segment()
    assert mask.found == {1: "cup"} and not np.all(mask.mask)
