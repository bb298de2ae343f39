"""A Resizing as ONNX nodes. Its sizes depend on the image's by rules that PyTorch's exporter cannot follow."""

from typing import Any

from wsl_viz.encoders.resizing import Resizing

_MODES = {"bicubic": "cubic", "bilinear": "linear"}


def resizing_graph(resizing: Resizing, output: str) -> Any:
    """From `image`, uint8 [H, W, 3], to floats [height, width, 3]."""
    from onnx import parser

    options = f'<mode = "{_MODES[resizing.filter]}", antialias = 1, cubic_coeff_a = -0.5, exclude_outside = 1>'
    passes = "".join(
        f"""
        {name}_shape = Concat <axis = 0> (leading, {sides})
        {name}_raw = Resize {options} ({source}, , , {name}_shape)
        {name}_lifted = Add ({name}_raw, half)
        {name}_whole = Floor ({name}_lifted)
        {name} = Clip ({name}_whole, black, white)
        """
        for name, source, sides in (("across", "planes", "own_height, width"), ("down", "across", "height, width"))
    )
    return parser.parse_graph(f"""
        resizing (uint8[H, W, 3] image) => (float[?, ?, 3] {output})
        <int64[2] leading = {{1, 3}}, int64[1] first = {{0}}, int64[2] spatial = {{2, 3}},
         float half = {{0.5}}, float black = {{0}}, float white = {{255}}, double two = {{2}},
         int64[2] wanted = {{{resizing.height}, {resizing.width}}}, {_constants(resizing)}>
        {{
            own_height = Shape <end = 1> (image)
            own_shape = Shape <end = 2> (image)
            own = Cast <to = 11> (own_shape)
            own_short = ReduceMin (own)
            {_keeping_shape(resizing) if resizing.stride else _CROPPING if resizing.shorter else _SQUEEZING}
            height, width = Split <num_outputs = 2> (sides)
            floats = Cast <to = 1> (image)
            channels = Transpose <perm = [2, 0, 1]> (floats)
            planes = Unsqueeze (channels, first)
            {passes}
            {_centre(resizing) if resizing.shorter else "kept = Identity (down)"}
            single = Squeeze (kept, first)
            {output} = Transpose <perm = [1, 2, 0]> (single)
        }}
    """)


def _constants(resizing: Resizing) -> str:
    side = resizing.height
    values = {"side": side, "longest": 1.2 * side**2, "shorter": resizing.shorter}
    values |= {"stride": resizing.stride, "least": resizing.least, "zoom": resizing.zoom}
    return ", ".join(f"double {name} = {{{value!r}}}" for name, value in values.items() if value)


_SQUEEZING = "sides = Identity (wanted)"
_CROPPING = """
    enlarged = Mul (own, shorter)
    exact = Div (enlarged, own_short)
    sides = Cast <to = 7> (exact)
"""


def _keeping_shape(resizing: Resizing) -> str:
    """Encoder.input_size. A test holds the two equal."""
    zooming = f"""
        zoomed_exact = Mul (own, zoom)
        {_usable("zoomed")}
        zoomed_area = ReduceProd (zoomed_exact)
        room = Mul (side, side)
        fits = LessOrEqual (zoomed_area, room)
        chosen = Where (fits, zoomed, fitted)
    """
    return f"""
        own_long = ReduceMax (own)
        ratio = Div (own_short, own_long)
        narrowing = Sqrt (ratio)
        short_exact = Mul (side, narrowing)
        {_usable("short")}
        stretched = Mul (short, own_long)
        in_shape = Div (stretched, own_short)
        limit = Div (longest, short)
        long_exact = Min (in_shape, limit)
        {_usable("long")}
        own_high, own_wide = Split <num_outputs = 2> (own)
        upright = Greater (own_high, own_wide)
        standing = Concat <axis = 0> (long, short)
        lying = Concat <axis = 0> (short, long)
        fitted = Where (upright, standing, lying)
        {zooming if resizing.zoom else "chosen = Identity (fitted)"}
        sides = Cast <to = 7> (chosen)
    """


def _usable(name: str) -> str:
    return f"""
        {name}_pixels = Round ({name}_exact)
        {name}_strides = Div ({name}_pixels, stride)
        {name}_regions = Round ({name}_strides)
        {name}_side = Mul ({name}_regions, stride)
        {name} = Max ({name}_side, least)
    """


def _centre(resizing: Resizing) -> str:
    return f"""
        spare = Sub (sides, wanted)
        spare_exact = Cast <to = 11> (spare)
        margin = Div (spare_exact, two)
        margin_whole = {"Round" if resizing.halves_to_even else "Floor"} (margin)
        start = Cast <to = 7> (margin_whole)
        end = Add (start, wanted)
        kept = Slice (down, start, end, spatial)
    """
