"""The site's ONNX graph: all that the viewer needs of an image, with weights stored in 16 bits and computed in 32."""

from collections.abc import Sequence
from copy import deepcopy
from functools import partial
from typing import Any

import numpy as np
from torch import Tensor

from wsl_viz.encoders.encoding import Encoding
from wsl_viz.errors import WslVizError
from wsl_viz.evidence.modalities import project
from wsl_viz.evidence.resolution import AdaptiveResolution
from wsl_viz.exports.onnx_file import agrees, exporting, model_graph
from wsl_viz.models.model import Model
from wsl_viz.models.module import ModelModule
from wsl_viz.models.terms import MutedConcepts

LEAST_HALVED = 4096  # values in a tensor; smaller ones are not worth their rounding
SCORE_SLACK = 0.15  # half of what a browser's scores may differ by


def input_sides(model: Model) -> list[int]:
    """The sizes at which the graph can read an image, the model's own last. Empty if it has only that one."""
    encoder, network = model.encoders[0], model.backbone().network
    fixed = encoder.tile or encoder.zoom or encoder.region_scale or model.needs_own_size or network.fixed_shape
    if fixed or len(model.encoders) > 1 or network.window(encoder.size, encoder.size):
        return []
    return sides if len(sides := AdaptiveResolution(model).sides) > 1 else []


def web_graph(model: Model, module: ModelModule) -> bytes:
    """The serialised graph, with float16 weights unless those would change the scores."""
    with exporting(model):
        proto = model_graph(module, partial(_outputs, model), resizable=bool(input_sides(model)))
        for stored in (half_precision, deepcopy):
            if agrees(content := stored(proto).SerializeToString(), module, SCORE_SLACK * model.task.score_unit):
                return content
    raise WslVizError(f"The ONNX form of {model.name}'s backbone gives other scores, so no site was written.")


def _outputs(model: Model, bags: Sequence[Encoding]) -> dict[str, Tensor]:
    """The parts of `payload.scene` and `payload.modalities` that depend on the image. site/scene.js reads them."""
    found = model.predict(list(bags))
    bag, head, detector = found.bag, model.heads[found.scale], model.detectors[found.scale]
    outputs = {
        **found.outputs._asdict(),
        "offsets": found.offsets,
        "projected": project(bag.regions, model.postprocessing[found.scale].prototypes),
    }
    if model.config.layer_maps > 1:
        outputs["layer"] = head.weight @ head.shown(bag.regions).T + head.bias[..., None]
    if bag.layout.tile_regions is not None:
        outputs["tile_regions"] = found.maps.new_full((1,), bag.layout.tile_regions)
    if head.term(MutedConcepts):
        outputs["set_aside"] = head.set_aside(bag.regions).float()
    if detector:
        outputs["unfamiliar"] = detector(bag).float()[None]
        if (excess := detector.excess(bag)) is not None:
            outputs["novelty"] = excess
    return outputs


def half_precision(proto: Any) -> Any:
    """A copy that stores the backbone's matrices as float16, and those of the head that lose nothing by it.

    Each is followed by a Cast, which the runtime folds as it loads the graph.
    """
    from onnx import TensorProto, helper, numpy_helper

    proto = deepcopy(proto)
    for constant in proto.graph.initializer:
        values, name = numpy_helper.to_array(constant), constant.name
        if values.dtype != np.float32 or values.size < LEAST_HALVED or np.abs(values).max() > np.finfo(np.float16).max:
            continue
        if name.startswith("scale") or np.array_equal(values, values.astype(np.float16)):
            constant.CopyFrom(numpy_helper.from_array(values.astype(np.float16), f"{name}_half"))
            proto.graph.node.insert(0, helper.make_node("Cast", [constant.name], [name], to=TensorProto.FLOAT))
    return proto
