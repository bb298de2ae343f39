"""Somebody else's classifier as a model: its own last layer is the head, and its own pooling the average."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import torch
from pydantic import ValidationError

from wsl_viz.encoders.classifiers.classifier import Description
from wsl_viz.encoders.encoder import Encoder
from wsl_viz.errors import WslVizError
from wsl_viz.models.config import ModelConfig, Scale, first_fault
from wsl_viz.models.head import Head
from wsl_viz.models.model import Model
from wsl_viz.pooling.presets import PRESETS


def classifier_model(
    encoder: Encoder,
    found: Description,
    own: Mapping[str, Any],
    classes: Sequence[str] | None,
    multi_label: bool | None,
    **facts: Any,
) -> Model:
    """`own` is the classifier's config, as timm or transformers saves it. `facts` are fields of ours."""
    weight, bias, outputs = found.weight, found.bias, len(found.weight)
    names = distinct(_own_classes(own, outputs) if classes is None else classes)
    if outputs == 1 and len(names) == 2:  # softmax(-z / 2, z / 2) is (1 - sigmoid(z), sigmoid(z))
        weight, bias, multi_label = torch.cat([-weight, weight]) / 2, torch.cat([-bias, bias]) / 2, False
    elif len(names) != outputs:
        raise WslVizError(f"The network has {outputs:,} outputs, and {len(names):,} class names were given.")
    elif multi_label is None or outputs == 1:
        multi_label = outputs == 1 or found.sigmoid or own.get("problem_type") == "multi_label_classification"
    head = Head(weight[:, None], bias[:, None], facts.pop("pooling", PRESETS["average"]), multi_label=multi_label)
    scale = Scale(size=encoder.size, pooling=head.pooling, classifier=True)
    try:
        config = ModelConfig(
            multi_label=multi_label, scales=(scale,), approximate=not found.exact, classes=names, **facts
        )
    except ValidationError as error:
        raise WslVizError(f"Cannot make this model: {first_fault(error)}.") from error
    return Model(config, (replace(encoder, keep_aspect=False, rounded=False, classifier=True),), (head,))


def distinct(names: Sequence[Any] | Mapping[Any, str]) -> tuple[str, ...]:
    """ImageNet has two cranes: the second becomes "crane (2)"."""
    if isinstance(names, str):
        raise WslVizError(f"classes must be a list of names, not the one text {names!r}.")
    if isinstance(names, Mapping):  # an id2label
        names = [names[key] for key in sorted(names, key=int)]
    seen: Counter[str] = Counter()
    result = []
    for name in map(str, names):
        seen[name] += 1
        result.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return tuple(result)


def imagenet_classes(subset: str = "imagenet-1k") -> list[str]:
    """The first name of each ImageNet class, made distinct where two of the usual thousand share it."""
    from timm.data import ImageNetInfo

    names = [lemmas.split(",")[0] for lemmas in ImageNetInfo(subset).label_descriptions()]
    if len(names) == 1000:
        names[134], names[517], names[639] = "crane (bird)", "crane (machine)", "tank suit"
    return names


def _own_classes(own: Mapping[str, Any], outputs: int) -> Sequence[str]:
    from timm.data import infer_imagenet_subset

    stated = distinct(own.get("id2label") or own.get("label_names") or ())
    if len(stated) == outputs and stated[0] != "LABEL_0":
        return stated
    subset = infer_imagenet_subset({"num_classes": outputs})
    return imagenet_classes(subset) if subset else [f"class {label}" for label in range(outputs)]
