"""A checkpoint of the authors' wildcat.pytorch, as a model."""

import re
from collections.abc import Sequence
from pathlib import Path

from wsl_viz.encoders.timm_networks import timm_network
from wsl_viz.encoders.weights import checked_copy
from wsl_viz.errors import WslVizError
from wsl_viz.models.checkpoints import Weights
from wsl_viz.models.config import BUNDLED, ModelConfig, Scale
from wsl_viz.models.head import Head
from wsl_viz.models.model import Model
from wsl_viz.pooling.adjustment import Adjustment, check_modality_count
from wsl_viz.pooling.settings import Pooling

SIZE, SHARE, ALPHA = 448, "20%", 0.7  # the paper's
LAYERS = {"features.0": "conv1", "features.1": "bn1"} | {
    f"features.{stage + 3}": f"layer{stage}" for stage in (1, 2, 3, 4)
}
# By the blocks in layer3, and whether they are bottlenecks.
ARCHITECTURES = {
    (2, False): "resnet18",
    (6, False): "resnet34",
    (6, True): "resnet50",
    (23, True): "resnet101",
    (36, True): "resnet152",
}


def is_wildcat(weights: Weights) -> bool:
    return "classifier.0.weight" in weights and "features.7.0.conv1.weight" in weights


def wildcat_model(
    weights: Weights, folder: Path, classes: Sequence[str], size: int | None, asked: Adjustment, description: str
) -> Model:
    """Saves the backbone in `folder`."""
    if not (classes or asked.maps):
        raise WslVizError("a wildcat.pytorch checkpoint does not store M: give it, or the class names.")
    outputs = len(weights["classifier.0.weight"])
    maps = check_modality_count(asked.maps or max(1, outputs // len(classes)))
    classes = classes or [f"class {label}" for label in range(outputs // maps)]
    if len(classes) * maps != outputs:
        raise WslVizError(f"its {outputs} outputs are not {len(classes)} classes of {maps} maps each.")
    pooling = asked.applied_to(Pooling(asked.k_plus or SHARE, asked.k_plus or SHARE, ALPHA))
    config = ModelConfig(
        method="WILDCAT, imported",
        description=description,
        backbone=BUNDLED,
        multi_label=True,
        scales=(Scale(size=size or SIZE, pooling=pooling),),
        maps=maps,
        layer_maps=maps,
        classes=tuple(classes),
    )
    body = {re.sub(r"^\w+\.\d+", lambda name: LAYERS.get(name[0], name[0]), key): one for key, one in weights.items()}
    blocks = len({key.split(".")[1] for key in body if key.startswith("layer3.")})
    network = timm_network({"architecture": ARCHITECTURES[blocks, "layer1.0.conv3.weight" in body]})
    network.load(body)
    network.save(folder)
    halved = 0.5 if pooling.counts(1)[1] and pooling.alpha else 1.0  # as wildcat.pytorch does
    weight, bias = (halved * checked_copy(key, weights[key]) for key in ("classifier.0.weight", "classifier.0.bias"))
    head = Head(weight.reshape(len(classes), maps, network.width()), bias.reshape(len(classes), maps), pooling)
    return Model(config, (), (head,))
