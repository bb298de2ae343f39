"""A model as one ONNX file: an image in, scores and maps out. docs/export.md describes it."""

import json
import logging
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import asdict
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from wsl_viz.encoders.classifiers.classifier import probe_image
from wsl_viz.encoders.encoding import Encoding
from wsl_viz.errors import WslVizError
from wsl_viz.exports.onnx_resize import resizing_graph
from wsl_viz.exports.onnx_tiles import tiling_graph
from wsl_viz.models.model import Model
from wsl_viz.models.module import ModelModule
from wsl_viz.models.prediction import Outputs
from wsl_viz.storage import replacing

FORMAT = 1
OPSET = 18  # the first whose Resize smooths as it shrinks
MAX_BYTES = 2**31 - 2**24  # protobuf's limit for one file
TRIED_SHAPES = (330, 500), (411, 290)
TOLERANCE = 0.02

Readout = Callable[[Sequence[Encoding]], dict[str, Tensor]]  # from a bag for each scale to a graph's outputs


def export_onnx(model: Model, path: str | Path) -> None:
    """Write a model as one ONNX file, after checking that onnxruntime reproduces its scores.

    Parameters
    ----------
    model : Model
        The model, as `load_model` gives it.
    path : str or Path
        The file to write. docs/export.md gives its input and outputs.
    """
    if Path(path).is_dir():
        raise WslVizError(f"{path}: it is a folder; name a file, such as {model.name}.onnx.")
    with replacing(Path(path)) as draft:
        draft.touch()  # a place that cannot be written is refused before the work
        module = exportable_module(model)
        with exporting(model):
            proto = model_graph(module, lambda bags: module.predict(bags)._asdict())
            for name, value in _metadata(model, module).items():
                proto.metadata_props.add(key=name, value=json.dumps(value))
            content = proto.SerializeToString()
            if not agrees(content, module):
                raise WslVizError(
                    f"The ONNX form of {model.name}'s backbone gives other scores, so it was not written."
                )
        draft.write_bytes(content)


def exportable_module(model: Model, max_bytes: int = MAX_BYTES, holder: str = "one ONNX file") -> ModelModule:
    if not all(map(find_spec, ("onnx", "onnxscript", "onnxruntime"))):
        raise WslVizError("Exporting needs three more packages: pip install onnx onnxscript onnxruntime")
    module = model.encoding_with(device="cpu", fast=False).to_module()
    if sum(tensor.nbytes for tensor in module.state_dict().values()) > max_bytes:
        raise WslVizError(f"{model.name} is past the {max_bytes / 2**30:.0f} GB that {holder} holds.")
    return module


class _Part(nn.Module):
    """One of a module's methods, to export on its own."""

    def __init__(self, module: ModelModule, method: Callable[..., Any]) -> None:
        super().__init__()
        self.module, self.method = module, method

    def forward(self, inputs: list[Tensor]) -> Any:
        return self.method(*inputs)


def _exported(part: _Part, inputs: dict[str, tuple[Tensor, int]], outputs: Sequence[str]) -> Any:
    """Export a part. Each input is an example, with the number of its leading axes whose length may vary."""
    return torch.onnx.export(
        part.eval(),
        ([example.contiguous() for example, _ in inputs.values()],),
        input_names=list(inputs),
        output_names=outputs,
        dynamic_shapes=([dict.fromkeys(range(free), torch.export.Dim.AUTO) or None for _, free in inputs.values()],),
        opset_version=OPSET,
        dynamo=True,
        verbose=False,
    ).model_proto  # type: ignore[union-attr]


def _encoder_graphs(
    module: ModelModule, scale: int, networks: dict[Any, Any], resizable: bool
) -> tuple[list[Any], dict[str, Any]]:
    """One scale's graphs from the image to its features, and an example of each thing that they give the head."""
    from onnx import compose

    encoder, resizing, name = module.encoders[scale], module.resizings[scale], f"scale{scale}_"
    tiling, pixels = encoder.tiling, resizing(torch.from_numpy(_probe(*TRIED_SHAPES[0])))
    free = 2 * bool(resizable or resizing.stride or (tiling and not encoder.load().network.fixed_shape))
    if (key := (encoder.layers, free or pixels.shape)) not in networks:
        part = _Part(module, partial(module.features, scale=scale))
        networks[key] = _exported(part, {"pixels": (pixels, free)}, ["features"]).graph
    features, network = module.features(pixels, scale), networks[key]
    given = {f"{name}features": (features, 2 if free or tiling else 0)}
    if tiling:
        network = tiling_graph(tiling, compose.add_prefix_graph(network, "network_"))
        given[f"{name}tile"] = torch.zeros(features.shape[0] * features.shape[1] - 1), 1
    front = resizing_graph(resizing, tiling, (encoder.whole_up_to * (encoder.tile or 0)) ** 2, resizable)
    return [_prefixed(graph, name) for graph in (front, network)], given


def _prefixed(graph: Any, prefix: str) -> Any:
    """A copy in which every value but the model's inputs has the prefix, those in a loop's body too."""
    graph = deepcopy(graph)

    def rename(inner: Any) -> None:
        for value in (*inner.input, *inner.output, *inner.initializer):
            value.name = prefix + value.name
        for node in inner.node:
            node.name = ""
            for names in (node.input, node.output):
                names[:] = [name if name in ("", "image", "side") else prefix + name for name in names]
            del node.metadata_props[:]  # they hold this machine's paths
            for attribute in node.attribute:
                rename(attribute.g)

    rename(graph)
    return graph


def model_graph(module: ModelModule, read: Readout, resizable: bool = False) -> Any:
    """The graph from `image` to the outputs of `read`. If `resizable`, an input `side` sets the input size."""
    from onnx import TensorProto, helper

    parts, inputs, networks = list[Any](), dict[str, Any](), dict[Any, Any]()
    for scale in range(len(module.encoders)):
        graphs, given = _encoder_graphs(module, scale, networks, resizable)
        parts, inputs = parts + graphs, inputs | given

    def outputs(*values: Tensor) -> dict[str, Tensor]:
        named, scales = dict(zip(inputs, values, strict=True)), range(len(module.encoders))
        tiles = [named[name].shape[0] if (name := f"scale{scale}_tile") in named else None for scale in scales]
        return read(module.bags([named[f"scale{scale}_features"] for scale in scales], tiles))

    # This pass also fills the heads' caches, which would otherwise keep the exporter's placeholders.
    names = list(outputs(*(example for example, _ in inputs.values())))
    proto = _exported(_Part(module, outputs), inputs, names)
    head, nodes, constants = _prefixed(proto.graph, ""), [], dict[Any, Any]()
    for part in (*parts, head):
        for constant in part.initializer:  # scales share the backbone's weights
            key = constant.raw_data if len(constant.raw_data) > 1024 else constant.name, tuple(constant.dims)
            if (first := constants.setdefault(key, constant)) is not constant:
                nodes.append(helper.make_node("Identity", [first.name], [constant.name]))
        nodes += part.node
    image = helper.make_tensor_value_info("image", TensorProto.UINT8, ["H", "W", 3])
    side = [helper.make_tensor_value_info("side", TensorProto.DOUBLE, [1])] * resizable
    used = {name for node in nodes for name in _inputs_of(node)}
    kept = [constant for constant in constants.values() if constant.name in used]
    proto.graph.CopyFrom(helper.make_graph(nodes, "model", [image, *side], head.output, kept))
    return proto


def _inputs_of(node: Any) -> list[str]:
    return [
        *node.input,
        *(name for attribute in node.attribute for one in attribute.g.node for name in _inputs_of(one)),
    ]


def _metadata(model: Model, module: ModelModule) -> dict[str, Any]:
    config = model.config
    return {
        "format": FORMAT,
        "model": model.name,
        "classes": config.classes,
        **model.task.decision_rule,
        "normal_class": config.normal_class or None,
        **config.model_dump(include={"finding"}),
        "preprocessing": [asdict(resizing) for resizing in module.resizings],
        "pooling": [asdict(head.pooling) for head in model.heads],
        "tile": model.encoders[0].tile,
        "intensity": (window := model.encoders[0].intensity) and window.model_dump(),
    }


def _probe(height: int, width: int) -> np.ndarray:
    return np.array(probe_image().resize((width, height)))


def agrees(content: bytes, module: ModelModule, score_slack: float = np.inf) -> bool:
    """Whether a graph gives the outputs of its module. The exporter may take one pass's shapes for constants."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4  # it would print what it raises
    session = onnxruntime.InferenceSession(content, options, providers=["CPUExecutionProvider"])
    first, shapes = module.encoders[0], [*TRIED_SHAPES]
    if first.tile:  # one image that is read whole, and one in a few tiles
        side = first.whole_up_to * first.tile
        shapes = [(round(0.7 * first.tile), first.tile), (round(1.2 * side), round(0.9 * side))]
    sizes = {one.name: np.array([module.resizings[0].height], float) for one in session.get_inputs()[1:]}
    for image in (_probe(*shape) for shape in shapes):
        # A number's value is its rounded score, which the least difference can tip.
        own = {name: one.numpy() for name, one in module(image)._asdict().items() if name in Outputs._fields}
        found, expected = session.run(list(own), {"image": image} | sizes), list(own.values())
        if not all(map(_near, found, expected)) or np.abs(found[0] - expected[0]).max() > score_slack:
            return False
    return True


def _near(found: np.ndarray, expected: np.ndarray) -> bool:
    """The two round some resized pixels differently, which moves single regions but not the whole."""
    slack = TOLERANCE * max(1.0, float(np.linalg.norm(expected)))
    return found.shape == expected.shape and bool(np.linalg.norm(found - expected) <= slack)


@contextmanager
def exporting(model: Model) -> Iterator[None]:
    """Silence the exporter's internal logging, and turn its failures into one line."""
    level = logging.root.manager.disable
    logging.disable(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except WslVizError:
        raise
    except Exception as error:  # the exporter, onnx and its runtime each raise their own
        cause = str(error.__cause__ or error).strip().partition("\n")[0][:200]
        raise WslVizError(f"PyTorch cannot export the backbone of {model.name} to ONNX ({cause}).") from error
    finally:
        logging.disable(level)
