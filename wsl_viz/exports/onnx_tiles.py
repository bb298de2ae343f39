"""Reading an image in tiles, as ONNX nodes. This mirrors encoders/tiles.py, and a test checks that they agree."""

from typing import Any

from wsl_viz.encoders.tiles import OVERLAP, Tiling


def tiling_graph(tiling: Tiling, network: Any) -> Any:
    """From `pixels` [H, W, 3] to `features` [rows, columns, D], and `tile`, which is as long as a tile has regions.

    `network` is the backbone's graph, which a loop runs on each tile. Unless `large` is true, the image is one tile.
    """
    from onnx import parser

    regions, (given,), (found,) = tiling.side // tiling.stride, network.input, network.output
    graph = parser.parse_graph(f"""
        tiling (float[?, ?, 3] pixels, bool[1] large) => (float[?, ?, ?] features, float[?] tile)
        <int64 zero = {{0}}, int64 one = {{1}}, int64[1] second = {{1}}, int64[2] plane = {{0, 1}},
         int64[1] flat = {{-1}}, bool always = {{1}}, double unit = {{1}}, double middle = {{0.5}},
         int64 region = {{{tiling.stride}}}, int64[1] tile_side = {{{regions * tiling.stride}}},
         double step = {{{max(1, regions - round(OVERLAP * regions)) * tiling.stride}}}>
        {{
            {_starts("down", 0)}
            {_starts("across", 1)}
            extent = Concat <axis = 0> (down_extent, across_extent)
            count = Mul (down_count, across_count)
            tiles = Loop (count, always) <body = each (int64 number, bool going) => (bool more, float[?, ?, ?] piece) {{
                more = Identity (going)
                row = Div (number, across_count)
                column = Mod (number, across_count)
                top = Gather (down_starts, row)
                left = Gather (across_starts, column)
                corner_regions = Concat <axis = 0> (top, left)
                corner = Mul (corner_regions, region)
                stop = Add (corner, extent)
                {given.name} = Slice (pixels, corner, stop, plane)
                piece = Identity ({found.name})
            }}>
            piece_shape = Shape <start = 1> (tiles)
            down_counts = Reshape (down_count, flat)
            across_counts = Reshape (across_count, flat)
            grid_shape = Concat <axis = 0> (down_counts, across_counts, piece_shape)
            grid = Reshape (tiles, grid_shape)
            {_shares("down", 0)}
            {_shares("across", 1)}
            columns = Einsum <equation = "cbw,abhwd->ahcd"> (across_shares, grid)
            features = Einsum <equation = "rah,ahcd->rcd"> (down_shares, columns)
            tile_regions = Mul (down_length, across_length)
            tile_length = Reshape (tile_regions, flat)
            tile = ConstantOfShape (tile_length)
        }}
    """)
    body = next(node for node in graph.node if node.op_type == "Loop").attribute[0].g
    last = body.node.pop()
    body.node.extend([*network.node, last])
    graph.initializer.extend(network.initializer)
    return graph


def _starts(name: str, axis: int) -> str:
    """Along one axis: a tile's `extent` in pixels, the `count` of tiles, and their `starts` [count, 1] in regions."""
    return f"""
        {name}_side = Shape <start = {axis}, end = {axis + 1}> (pixels)
        {name}_clipped = Min ({name}_side, tile_side)
        {name}_extent = Where (large, {name}_clipped, {name}_side)
        {name}_spare_list = Sub ({name}_side, {name}_extent)
        {name}_spare_whole = Squeeze ({name}_spare_list)
        {name}_spare = Cast <to = 11> ({name}_spare_whole)
        {name}_exact_gaps = Div ({name}_spare, step)
        {name}_gaps = Ceil ({name}_exact_gaps)
        {name}_whole_gaps = Cast <to = 7> ({name}_gaps)
        {name}_count = Add ({name}_whole_gaps, one)
        {name}_numbers = Range (zero, {name}_count, one)
        {name}_places = Cast <to = 11> ({name}_numbers)
        {name}_whole_room = Div ({name}_spare_whole, region)
        {name}_room = Cast <to = 11> ({name}_whole_room)
        {name}_divisor = Max ({name}_gaps, unit)
        {name}_apart = Div ({name}_room, {name}_divisor)
        {name}_exact = Mul ({name}_places, {name}_apart)
        {name}_rounded = Round ({name}_exact)
        {name}_list = Cast <to = 7> ({name}_rounded)
        {name}_starts = Unsqueeze ({name}_list, second)
    """


def _shares(name: str, axis: int) -> str:
    """Along one axis: the `shares` [regions, count, length] that each place of each tile has of each region."""
    return f"""
        {name}_lengths = Shape <start = {axis + 1}, end = {axis + 2}> (tiles)
        {name}_length = Squeeze ({name}_lengths)
        {name}_inside = Range (zero, {name}_length, one)
        {name}_covered = Add ({name}_starts, {name}_inside)
        {name}_regions = Add ({name}_whole_room, {name}_length)
        {name}_all = Range (zero, {name}_regions, one)
        {name}_trailing = Add (plane, one)
        {name}_each = Unsqueeze ({name}_all, {name}_trailing)
        {name}_is = Equal ({name}_each, {name}_covered)
        {name}_ones = Cast <to = 11> ({name}_is)
        {name}_left = Sub ({name}_length, one)
        {name}_back = Sub ({name}_left, {name}_inside)
        {name}_whole_depth = Min ({name}_inside, {name}_back)
        {name}_low_depth = Cast <to = 11> ({name}_whole_depth)
        {name}_depth = Add ({name}_low_depth, middle)
        {name}_weight = Mul ({name}_depth, {name}_depth)
        {name}_weights = Mul ({name}_ones, {name}_weight)
        {name}_total = ReduceSum ({name}_weights, {name}_trailing)
        {name}_exact_shares = Div ({name}_weights, {name}_total)
        {name}_shares = Cast <to = 1> ({name}_exact_shares)
    """
