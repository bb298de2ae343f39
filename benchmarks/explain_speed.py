"""`wsl-viz explain` beside Grad-CAM and TorchCAM: python -m benchmarks.explain_speed FOLDER_OF_PHOTOS"""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import psutil
import torch
from pytorch_grad_cam import GradCAM
from pytorch_grad_cam.utils.model_targets import ClassifierOutputTarget
from torchcam.methods import CAM, LayerCAM

import wsl_viz
from benchmarks.common import forward, images_in, print_table, race, seconds, stock_input, stock_resnet
from wsl_viz.cli.main import main as command
from wsl_viz.encoders.cache import forget_recent
from wsl_viz.masks.levels import LEVELS

CLASSES = 5
BARE = ("--no-figure", "--no-mask")


def explain(paths: list[Path], out: Path, *options: str) -> None:
    forget_recent()  # or a second round would not run the backbone
    if command(["explain", *map(str, paths), "--out", str(out), "--model", "imagenet", "--device", "cpu", *options]):
        sys.exit(1)


def peers() -> dict[str, Callable[[Path], object]]:
    """Each maps five classes of a file. Like ours, their time includes decoding and writing."""
    usual = GradCAM(network := stock_resnet(), [network.layer4[-1]])
    # At its best, gradients stop at the last block, and one forward pass serves every class.
    trunk = stock_resnet().to(memory_format=torch.channels_last)
    head = torch.nn.Sequential(torch.nn.Identity(), trunk.global_pool, trunk.fc)
    best = GradCAM(head, [head[0]])
    layer_cam = LayerCAM(hooked := stock_resnet(), "layer4")
    cam = CAM(plain := stock_resnet().to(memory_format=torch.channels_last), "layer4", "fc")

    def grad_cam_usual(path: Path) -> object:
        image = stock_input(path)
        return [usual(image, [ClassifierOutputTarget(label)]) for label in range(CLASSES)]

    def grad_cam_best(path: Path) -> object:
        with torch.no_grad():
            features = trunk.forward_features(stock_input(path).contiguous(memory_format=torch.channels_last))
        batch = features.repeat(CLASSES, 1, 1, 1).requires_grad_()
        return best(batch, [ClassifierOutputTarget(label) for label in range(CLASSES)])

    def torchcam_usual(path: Path) -> object:
        return layer_cam(0, hooked(stock_input(path)))

    def torchcam_best(path: Path) -> object:
        scores = forward(plain, stock_input(path).contiguous(memory_format=torch.channels_last))
        return [cam(label, scores) for label in range(CLASSES)]

    return {
        "Grad-CAM as in its README, five classes": grad_cam_usual,
        "Grad-CAM at its best: one channels-last pass, gradients of the head alone": grad_cam_best,
        "TorchCAM as in its README (LayerCAM), one class": torchcam_usual,
        "TorchCAM at its best: CAM, one channels-last pass": torchcam_best,
    }


def against_peers(paths: list[Path], out: Path, rounds: int) -> None:
    network, inputs = stock_resnet(), [stock_input(path) for path in paths]
    entries: dict[str, Callable[[], object]] = {
        "a stock forward pass, input ready": lambda: [forward(network, one) for one in inputs],
        "`explain --no-figure --no-mask`": partial(explain, paths, out, *BARE),
        "`explain --no-figure --no-mask --fast`": partial(explain, paths, out, *BARE, "--fast"),
        "`explain`, with mask and figure": partial(explain, paths, out),
    }
    counts = dict.fromkeys(entries, len(paths))

    def through(peer: Callable[[Path], object], chosen: list[Path]) -> None:
        for path in chosen:
            np.save(out / "peer.npy", np.asarray(peer(path)))

    for name, peer in peers().items():
        chosen = paths[:1] if "README" in name else paths  # the slow ones would take minutes
        entries[name], counts[name] = partial(through, peer, chosen), len(chosen)
    each = {name: taken / counts[name] for name, taken in race(entries, rounds).items()}
    stock = next(iter(each.values()))
    print_table(["Per image", "ms", "Forward passes"], ([n, round(1000 * t), t / stock] for n, t in each.items()))


def mask_levels(path: Path, rounds: int) -> None:
    rows = []
    for name in ("voc", "voc-resnet50"):
        evidence = wsl_viz.explain(path, name)
        levels = {level: partial(evidence.segment, level) for level in LEVELS}
        taken = race(levels, rounds).values()
        rows.append([f"`{name}`, {len(evidence.present)} present", *(1000 * one for one in taken)])
    print_table(["A mask, in ms", *LEVELS.values()], rows)


def scaling(paths: list[Path], out: Path) -> None:
    rows = []
    for chosen in (paths[: len(paths) // 10], paths):
        taken = seconds(partial(explain, chosen, out, *BARE))
        rows.append([len(chosen), taken, psutil.Process().memory_info().rss >> 20])
    print_table(["Images", "Seconds", "Resident MB"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--images", type=int, default=10)
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    paths = images_in(args.folder, 10 * args.images)
    print(f"{torch.get_num_threads()} threads\n")
    with tempfile.TemporaryDirectory() as out:
        against_peers(paths[: args.images], Path(out), args.rounds)
        scaling(paths, Path(out))
    mask_levels(paths[0], args.rounds)
    asking = partial(subprocess.run, [sys.executable, "-m", "wsl_viz", "--help"], capture_output=True, check=True)
    print(f"`wsl-viz --help`: {race({'help': asking}, 5)['help']:.2f} s")


if __name__ == "__main__":
    main()
