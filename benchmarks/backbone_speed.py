"""The backbones beside their libraries' stock float32 passes, on one thread: python -m benchmarks.backbone_speed"""

import argparse
import time
from functools import partial
from unittest.mock import patch

import torch
from torch.utils.flop_counter import FlopCounterMode
from transformers import AutoModel

from benchmarks.common import forward, print_table, race, stock_resnet
from wsl_viz.encoders import fused
from wsl_viz.encoders.backbone import Backbone
from wsl_viz.encoders.hub import backbone_folder

SIDE = 1024  # of the matrices that measure the processor's rate


def compare(name: str, size: int, rounds: int) -> list[object]:
    folder, images = backbone_folder(name), torch.randint(256, (1, size, size, 3), dtype=torch.uint8)
    ours, plain = (Backbone(folder, torch.device("cpu"), torch.float32) for _ in range(2))
    with patch.object(fused, "_agrees_with_plain_layers", lambda: False):
        pixels = plain.network.normalise(images).contiguous()
    stock = stock_resnet().forward_features if name == "resnet50" else AutoModel.from_pretrained(folder).eval()
    with FlopCounterMode(display=False) as counter, torch.nn.attention.sdpa_kernel(torch.nn.attention.SDPBackend.MATH):
        expected = plain.features(list(images))
    matrix = torch.randn(SIDE, SIDE)
    products = {"mkl": partial(torch.mm, matrix, matrix)}
    if fused.can_fuse(matrix.device):
        products["onednn"] = partial(fused.FusedLinear(matrix, None), matrix)
    passes = {
        "stock": partial(forward, stock, pixels),
        "plain": partial(plain.features, list(images)),
        "ours": partial(ours.features, list(images)),
    }
    taken = race(passes | products, rounds, time.process_time)
    peak = 2 * SIDE**3 / min(taken[product] for product in products)
    return [
        f"`{name}`, {size} px",
        round(1000 * taken["stock"]),
        round(1000 * taken["ours"]),
        taken["ours"] / taken["stock"],
        taken["ours"] / taken["plain"],
        round(peak / 1e9),
        f"{counter.get_total_flops() / taken['ours'] / peak:.0%}",
        f"{(ours.features(list(images)) - expected).norm() / expected.norm():.0e}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    rounds = parser.parse_args().rounds
    torch.set_num_threads(1)
    header = ["Backbone", "Stock, ms", "Ours, ms", "Of stock", "Of unfused", "Peak GFLOP/s", "Share of peak", "Error"]
    cases = ("dinov2-small", 336), ("dinov2-small", 448), ("resnet50", 448)
    print_table(header, (compare(name, size, rounds) for name, size in cases))


if __name__ == "__main__":
    main()
