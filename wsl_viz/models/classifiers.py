"""An external classifier as a model: its own last layer is the head, and its own pooling the average."""

from collections import Counter
from collections.abc import Mapping, Sequence, Set
from dataclasses import replace
from numbers import Integral
from typing import Any

import torch

from wsl_viz.encoders.classifiers.classifier import Description
from wsl_viz.encoders.encoder import Encoder
from wsl_viz.errors import WslVizError
from wsl_viz.models.config import Scale, new_config
from wsl_viz.models.head import Head
from wsl_viz.models.model import Model, configured_task
from wsl_viz.pooling.presets import PRESETS

ClassNames = Sequence[Any] | Mapping[Any, Any]


def classifier_model(
    encoder: Encoder,
    found: Description,
    own: Mapping[str, Any],
    classes: ClassNames | None,
    multi_label: bool | None,
    **facts: Any,
) -> Model:
    """`own` is the classifier's config, as timm or transformers saves it. `facts` are fields of ModelConfig."""
    weight, bias, outputs = found.weight, found.bias, len(found.weight)
    names = class_names(_own_classes(own, outputs) if classes is None else classes)
    if outputs == 1 and len(names) == 2:  # softmax(-z / 2, z / 2) is (1 - sigmoid(z), sigmoid(z))
        weight, bias, multi_label = torch.cat([-weight, weight]) / 2, torch.cat([-bias, bias]) / 2, False
    elif len(names) != outputs:
        raise WslVizError(f"The network has {outputs:,} outputs, and {len(names):,} class names were given.")
    elif multi_label is None or outputs == 1:
        multi_label = outputs == 1 or found.sigmoid or own.get("problem_type") == "multi_label_classification"
    head = Head(weight[:, None], bias[:, None], facts.pop("pooling", PRESETS["average"]))
    scale = Scale(size=encoder.size, pooling=head.pooling, classifier=True)
    config = new_config(multi_label=multi_label, scales=(scale,), approximate=not found.exact, classes=names, **facts)
    return Model(
        config,
        (replace(encoder, keep_aspect=False, rounded=False, classifier=True),),
        (replace(head, task=configured_task(config)),),
    )


def class_names(names: ClassNames) -> tuple[str, ...]:
    """Distinct names from a list, a class_to_idx or an id2label. A second "crane" becomes "crane (2)"."""
    if isinstance(names, str | Set):
        kind = f"the one text {names!r}" if isinstance(names, str) else "a set, which has no order"
        raise WslVizError(f"classes must be a list of names, not {kind}.")
    if isinstance(names, Mapping):
        is_class_to_idx = all(isinstance(value, Integral) for value in names.values())
        by_index = {str(b if is_class_to_idx else a): a if is_class_to_idx else b for a, b in names.items()}
        if by_index.keys() != set(indices := [str(index) for index in range(len(names))]):
            raise WslVizError(f"A dict of classes must number them from 0 to {len(names) - 1}, each once.")
        names = [by_index[index] for index in indices]
    seen: Counter[str] = Counter()
    result = []
    for entry in names:
        name = str(entry[-1] if isinstance(entry, list) and entry else entry)  # as in imagenet_class_index.json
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

    stated = class_names(own.get("id2label") or own.get("label_names") or ())
    if len(stated) == outputs and stated[0] != "LABEL_0":
        return stated
    subset = infer_imagenet_subset({"num_classes": outputs})
    return imagenet_classes(subset) if subset else [f"class {label}" for label in range(outputs)]
