"""What a model sees in a bag of images: Eq. 6.3 over all the regions of all of them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import cast

import numpy as np
import torch

from wsl_viz.bag import Bag
from wsl_viz.data.dataset import Sample
from wsl_viz.encoders.encoding import Encoding
from wsl_viz.encoders.feature_store import decode
from wsl_viz.evidence.evidence import Evidence
from wsl_viz.evidence.explain import from_encodings
from wsl_viz.evidence.slide import explain_slide
from wsl_viz.grid import Grid
from wsl_viz.layouts import Stack
from wsl_viz.models.model import Model
from wsl_viz.models.prediction import Prediction
from wsl_viz.pooling.functional import pool
from wsl_viz.pooling.settings import Pooling


def without_features(prediction: Prediction) -> Prediction:
    """The prediction with its maps and its layout, but without the features that take most of its memory."""
    return replace(prediction, bag=replace(prediction.bag, features=torch.empty(*prediction.bag.layout.shape, 0)))


def joined(predictions: Sequence[Prediction], pooling: Pooling) -> Prediction:
    """Join the predictions for several images into the prediction for their stacked bag."""
    bag, maps = Bag.stack([one.bag for one in predictions]), torch.cat([one.maps.flatten(1) for one in predictions], 1)
    return replace(predictions[0], bag=bag, maps=maps, pooling=pooling, offsets=maps.new_zeros(len(maps)))


def best_image(prediction: Prediction) -> int:
    """The number of the image that, pooled alone, scores highest for the bag's best class."""
    if not isinstance(layout := prediction.bag.layout, Stack):
        return 0
    maps = prediction.maps[prediction.ranking[0]].split(np.diff(layout.starts).tolist())
    parts = zip(layout.parts, maps, strict=True)
    return int(torch.stack([pool(part.pooled(own), prediction.pooling) for part, own in parts]).argmax())


def explain_sample(model: Model, sample: Sample, encodings: Sequence[Encoding]) -> tuple[Evidence, Prediction]:
    """The evidence in an image, or in a bag's best image, and the prediction for the whole sample."""
    if not encodings:  # a slide's features are no image's encodings
        slide = explain_slide(sample.path, model)
        return slide, slide.prediction
    full_size = model.encoders[0].full_size
    if not sample.members:
        evidence = from_encodings(model, decode(sample, full_size), encodings)
        return evidence, evidence.prediction
    found = model.predict(list(encodings))
    best, layout = best_image(found), cast(Stack, found.bag.layout)
    grid, features = cast(Grid, layout.parts[best]), found.bag.features[layout.starts[best] : layout.starts[best + 1]]
    image = Encoding(features.unflatten(0, grid.shape), grid)
    return from_encodings(model, decode(sample.members[best], full_size), [image]), found
