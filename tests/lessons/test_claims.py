"""If one of these fails after a model has changed, tools/find_lesson_examples.py finds another example."""

from dataclasses import replace

import pytest

from tests.lessons.claims import check, seen_by
from wsl_viz.examples import EXAMPLES, example_photo
from wsl_viz.lessons.course import SCREENS

WITH_PHOTOS = {screen.kind: screen for screen in SCREENS if screen.example}


def broken(screen, example=None):
    seen = [seen_by(model, example_photo(screen.example)) for model in screen.models]
    return check(screen, example or EXAMPLES[screen.example], seen).broken


@pytest.mark.parametrize("kind", WITH_PHOTOS)
def test_a_lessons_claim_is_true_of_its_example(kind):
    assert broken(WITH_PHOTOS[kind]) == []


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_opens_with_a_model_that_knows_its_subject(name):
    evidence = seen_by(EXAMPLES[name].model, example_photo(name))
    assert evidence.present
    assert {evidence.model.classes[label] for label in evidence.present} <= set(EXAMPLES[name].shows)


def test_a_claim_fails_on_the_wrong_photo_truth_or_models():
    flip, mask, training = (WITH_PHOTOS[kind] for kind in ("flip", "mask", "training"))
    assert broken(replace(WITH_PHOTOS["pooling"], example="cat")) == ["the average loses it"]
    assert broken(flip, replace(EXAMPLES[flip.example], shows=("zebra",))) == ["the winner at alpha 1 is right"]
    elsewhere = replace(EXAMPLES[mask.example], boxes=((0.9, 0.9, 1, 1),))
    assert "the point is on the subject" in broken(mask, elsewhere)
    swapped = broken(replace(training, models=training.models[::-1]))
    assert {"of the measured scores, h- helps the masks most", "h- improves this mask"} <= set(swapped)
