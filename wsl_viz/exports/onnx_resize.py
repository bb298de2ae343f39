"""A Resizing as ONNX nodes. PyTorch's exporter cannot follow its sizes, so they are traced here."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from wsl_viz.encoders.resize import Resizing
from wsl_viz.encoders.tiles import Tiling

_MODES = {"bicubic": "cubic", "bilinear": "linear"}
_OPERATORS = {
    np.add: "Add",
    np.subtract: "Sub",
    np.multiply: "Mul",
    np.divide: "Div",
    np.sqrt: "Sqrt",
    np.floor: "Floor",
    np.rint: "Round",
    np.minimum: "Min",
    np.maximum: "Max",
    np.greater: "Greater",  # ONNX Runtime 1.23 and earlier cannot infer the shape of a LessOrEqual
    np.where: "Where",
}


class _Traced(NDArrayOperatorsMixin):
    """A double [1] in the graph. Each NumPy operation on it appends a node, as text, to `nodes`."""

    def __init__(self, nodes: list[str], operation: str) -> None:
        self.nodes, self.name = nodes, f"value{len(nodes)}"
        nodes.append(f"{self.name} = {operation}")

    def __array_ufunc__(self, ufunc: Any, _method: str, *inputs: Any, **_: Any) -> "_Traced":
        return _Traced(self.nodes, f"{_OPERATORS[ufunc]} ({self.names(*inputs)})")

    def __array_function__(self, function: Any, _types: Any, inputs: Any, _options: Any) -> "_Traced":
        return self.__array_ufunc__(function, "", *inputs)

    def names(self, *values: Any) -> str:
        """The names of these values in the graph. Plain numbers become constants."""
        constant = "Constant <value = double[1] {{{!r}}}> ()".format
        traced = [one if isinstance(one, _Traced) else _Traced(self.nodes, constant(float(one))) for one in values]
        return ", ".join(one.name for one in traced)

    def integers(self, *values: Any) -> str:
        """The name of an int64 vector of these."""
        joined = _Traced(self.nodes, f"Concat <axis = 0> ({self.names(*values)})")
        return _Traced(self.nodes, f"Cast <to = 7> ({joined.name})").name


def resizing_graph(
    resizing: Resizing, tiling: Tiling | None = None, whole_area: float = 0, resizable: bool = False
) -> Any:
    """From `image`, uint8 [H, W, 3], to `pixels`, floats [height, width, 3].

    With `tiling`, an image of more than `whole_area` pixels is `large`, and is resized for its tiles instead.
    If it is `resizable`, a value `side`, a double [1], takes the place of the model's own size.
    """
    from onnx import parser

    nodes: list[str] = []
    height, width = (_Traced(nodes, f"Cast <to = 11> ({name})") for name in ("own_height", "own_width"))
    if resizable:
        side: Any = _Traced(nodes, "Identity (side)")
        resizing = replace(resizing, height=side, width=side)
    high, wide = resizing.shape(height, width)
    if tiling:
        large = height * width > whole_area
        nodes.append(f"large = Identity ({large.name})")
        high = np.where(large, tiling.regions(height) * tiling.stride, high)
        wide = np.where(large, tiling.regions(width) * tiling.stride, wide)
    options = f'<mode = "{_MODES[resizing.filter]}", antialias = 1, cubic_coeff_a = -0.5, exclude_outside = 1>'
    for name, source, rows in (("across", "planes", height), ("down", "across", high)):
        nodes.append(f"""
            {name}_raw = Resize {options} ({source}, , , {height.integers(1, 3, rows, wide)})
            {name}_lifted = Add ({name}_raw, half)
            {name}_whole = Floor ({name}_lifted)
            {name} = Clip ({name}_whole, black, white)
        """)
    if resizing.shorter:
        top, left = resizing.margin(high - resizing.height), resizing.margin(wide - resizing.width)
        start, end = height.integers(top, left), height.integers(top + resizing.height, left + resizing.width)
        nodes.append(f"cropped = Slice (down, {start}, {end}, spatial)")
    return parser.parse_graph(f"""
        resizing (uint8[H, W, 3] image) => (float[?, ?, 3] pixels)
        <int64[1] first = {{0}}, int64[2] spatial = {{2, 3}},
         float half = {{0.5}}, float black = {{0}}, float white = {{255}}>
        {{
            own_height = Shape <end = 1> (image)
            own_width = Shape <start = 1, end = 2> (image)
            floats = Cast <to = 1> (image)
            channels = Transpose <perm = [2, 0, 1]> (floats)
            planes = Unsqueeze (channels, first)
            {" ".join(nodes)}
            single = Squeeze ({"cropped" if resizing.shorter else "down"}, first)
            pixels = Transpose <perm = [1, 2, 0]> (single)
        }}
    """)
