"""A model as one ONNX file: an image in, scores and maps out. docs/export.md describes it."""

import json
import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from wsl_viz.encoders.classifiers.classifier import probe_image
from wsl_viz.errors import WslVizError
from wsl_viz.exports.onnx_resizing import resizing_graph
from wsl_viz.models.model import Model
from wsl_viz.models.module import ModelModule, Outputs
from wsl_viz.storage import replacing

FORMAT = 1
OPSET = 18  # the first whose Resize smooths as it shrinks
MAX_BYTES = 2**31 - 2**24  # protobuf's limit for one file
TRIED_SHAPES = (330, 500), (411, 290)
TOLERANCE = 0.02


def export_onnx(model: Model, path: str | Path) -> None:
    """Write a model as one ONNX file, once onnxruntime has been seen to give the model's own scores with it.

    Parameters
    ----------
    model : Model
        The model, as `load_model` gives it.
    path : str or Path
        The file to write. docs/export.md gives its input and outputs.
    """
    if not all(map(find_spec, ("onnx", "onnxscript", "onnxruntime"))):
        raise WslVizError("Exporting needs three more packages: pip install onnx onnxscript onnxruntime")
    if Path(path).is_dir():
        raise WslVizError(f"{path}: it is a folder; name a file, such as {model.name}.onnx.")
    with replacing(Path(path)) as draft:
        draft.touch()  # a place that cannot be written is refused before the work
        module = ModelModule(model.encoding_with(device="cpu", fast=False))
        if sum(tensor.nbytes for tensor in module.state_dict().values()) > MAX_BYTES:
            raise WslVizError(f"{model.name} is past the 2 GB that one ONNX file holds.")
        try:
            with _quietly():
                content = _graph(module, _metadata(model, module)).SerializeToString()
                faithful = _agrees(content, module)
        except Exception as error:  # the exporter, onnx and its runtime each raise their own
            cause = str(error.__cause__ or error).strip().partition("\n")[0][:200]
            raise WslVizError(f"PyTorch cannot export the backbone of {model.name} to ONNX ({cause}).") from error
        if not faithful:
            raise WslVizError(f"The ONNX form of {model.name}'s backbone gives other scores, so it was not written.")
        draft.write_bytes(content)


class _AfterResizing(nn.Module):
    def __init__(self, module: ModelModule) -> None:
        super().__init__()
        self.module = module

    def forward(self, images: list[Tensor]) -> tuple[Tensor, ...]:
        return tuple(self.module.from_resized(*images))


def _graph(module: ModelModule, metadata: dict[str, Any]) -> Any:
    from onnx import compose, helper

    names, free = [f"pixels{scale}" for scale in range(len(module.resizings))], torch.export.Dim.AUTO
    examples = [one.contiguous() for one in module.resize(_probe(*TRIED_SHAPES[0]))]
    proto = torch.onnx.export(
        _AfterResizing(module).eval(),
        (examples,),
        input_names=names,
        output_names=Outputs._fields,
        dynamic_shapes=([{0: free, 1: free} if resizing.stride else None for resizing in module.resizings],),
        opset_version=OPSET,
        dynamo=True,
        verbose=False,
    ).model_proto  # type: ignore[union-attr]
    graph, nodes = proto.graph, []
    del graph.input[:]
    for name, resizing in zip(names, module.resizings, strict=True):
        front = resizing_graph(resizing, name)
        front = compose.add_prefix_graph(front, f"{name}_", rename_inputs=False, rename_outputs=False)
        nodes += front.node
        used = {given for node in front.node for given in node.input}
        graph.initializer.extend(constant for constant in front.initializer if constant.name in used)
    graph.input.extend(front.input)
    for node in reversed(nodes):
        graph.node.insert(0, node)
    for node in graph.node:  # they hold this machine's paths
        del node.metadata_props[:]
    del graph.metadata_props[:]
    helper.set_model_props(proto, {name: json.dumps(value) for name, value in metadata.items()})
    return proto


def _metadata(model: Model, module: ModelModule) -> dict[str, Any]:
    config = model.config
    return {
        "format": FORMAT,
        "model": model.name,
        "classes": config.classes,
        "multi_label": config.multi_label,
        "threshold": config.threshold if config.multi_label else None,
        "normal_class": config.normal_class or None,
        "finding": config.finding and config.finding.model_dump(),
        "preprocessing": [asdict(resizing) for resizing in module.resizings],
        "pooling": [asdict(head.pooling) for head in model.heads],
        "tile": model.encoders[0].tile,
    }


def _probe(height: int, width: int) -> np.ndarray:
    return np.array(probe_image().resize((width, height)))


def _agrees(content: bytes, module: ModelModule) -> bool:
    """The exporter follows one pass, and may take one of its shapes for a constant."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4  # it would print what it raises
    session = onnxruntime.InferenceSession(content, options, providers=["CPUExecutionProvider"])
    for image in (_probe(*shape) for shape in TRIED_SHAPES):
        for found, expected in zip(session.run(None, {"image": image}), module(image), strict=True):
            if found.shape != expected.shape or not _near(found, expected.numpy()):
                return False
    return True


def _near(found: np.ndarray, expected: np.ndarray) -> bool:
    """The two round some resized pixels differently, which moves single regions but not the whole."""
    return bool(np.linalg.norm(found - expected) <= TOLERANCE * max(1.0, float(np.linalg.norm(expected))))


@contextmanager
def _quietly() -> Iterator[None]:
    """The exporter talks of its own insides."""
    level = logging.root.manager.disable
    logging.disable(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(level)
