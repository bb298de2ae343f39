"""A ViT's maps beside pytorch-grad-cam's: python -m benchmarks.networks VOC2007 [--split val] [--cases N]

A case is a VOC class in a photo where its boxes cover 3% to 40%, so that a blind guess would mostly miss. The class
that is explained is the network's best among the ImageNet classes of that kind.
"""

import argparse
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np
import torch
import transformers
from PIL import Image
from pytorch_grad_cam import GradCAM, GradCAMPlusPlus, HiResCAM, LayerCAM
from pytorch_grad_cam.utils.model_targets import ClassifierOutputTarget
from torch import Tensor, nn

import wsl_viz
from benchmarks.common import forward, print_table, race
from wsl_viz.data.reading import read_dataset
from wsl_viz.encoders.hub import backbone_folder

SIDE, PATCH = 224, 16
DELETED = 0.05, 0.15, 0.3  # shares of the patches
RIVALS = GradCAM, GradCAMPlusPlus, HiResCAM, LayerCAM
IMAGENET_CLASSES = {
    "aeroplane": [404, 895],
    "bicycle": [444, 671],
    "bird": [*range(7, 25), *range(80, 101), *range(127, 147)],
    "boat": [472, 510, 554, 576, 625, 628, 814, 914],
    "bottle": [440, 737, 898, 907],
    "bus": [654, 779, 874],
    "car": [436, 468, 511, 609, 656, 751, 817],
    "cat": [*range(281, 286)],
    "chair": [423, 559, 765],
    "cow": [345],
    "diningtable": [532],
    "dog": [*range(151, 269)],
    "horse": [339],
    "motorbike": [665, 670],
    "sheep": [348, 349],
    "sofa": [831],
    "train": [466, 547, 820],
    "tvmonitor": [664, 851],
}


class Logits(nn.Module):
    """pytorch-grad-cam takes only a module that returns a tensor."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, pixels: Tensor) -> Tensor:
        return self.network(pixels).logits


def as_map(tokens: Tensor) -> Tensor:
    return tokens[:, 1:].unflatten(1, (SIDE // PATCH, -1)).permute(0, 3, 1, 2)


def cases(folder: str, split: str) -> Iterator[tuple[Tensor, list[int], np.ndarray]]:
    """The network's input, the ImageNet classes, and the patches whose centres are in a box."""
    dataset, centres = read_dataset(folder), (np.arange(SIDE // PATCH) + 0.5) * PATCH / SIDE
    for sample in dataset.splits[split]:
        image = Image.open(sample.path).convert("RGB")
        inside: dict[str, Any] = defaultdict(bool)
        for box in sample.boxes or ():
            across = (box.x0 <= centres * image.width) & (centres * image.width <= box.x1)
            down = (box.y0 <= centres * image.height) & (centres * image.height <= box.y1)
            inside[dataset.classes[box.label]] |= np.outer(down, across)
        pixels = torch.tensor(np.array(image.resize((SIDE, SIDE), Image.Resampling.BILINEAR))).permute(2, 0, 1)
        for name, patches in inside.items():
            if name in IMAGENET_CLASSES and 0.03 < patches.mean() < 0.4:
                yield pixels / 127.5 - 1, IMAGENET_CLASSES[name], patches


def left_after_deleting(module: nn.Module, pixels: Tensor, values: np.ndarray, label: int) -> float:
    """The class's mean probability as the highest patches turn grey."""
    ranks = torch.tensor(-values).flatten().argsort(stable=True).argsort().view(values.shape) / values.size
    ranks = ranks.repeat_interleave(PATCH, 0).repeat_interleave(PATCH, 1)
    batch = torch.stack([pixels * (ranks >= share) for share in DELETED])
    with torch.autocast("cpu", torch.bfloat16):
        return float(forward(module, batch).float().softmax(dim=1)[:, label].mean())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("--split", default="val")
    parser.add_argument("--cases", type=int, default=200)
    parser.add_argument("--deletions", type=int, default=60, help="how many of the cases")
    args = parser.parse_args()
    network = transformers.ViTForImageClassification.from_pretrained(backbone_folder("vit-base")).eval()
    last = [part for name, part in network.named_modules() if name.endswith("layernorm_before")][-1]
    module, hits, left = Logits(network.requires_grad_(False)), defaultdict(list), defaultdict(list)
    last.requires_grad_()  # the library at its best: gradients go back no further than its layer

    for number, (pixels, labels, inside) in enumerate(islice(cases(args.folder, args.split), args.cases)):
        evidence = wsl_viz.explain(pixels, network)
        label = labels[evidence.scores[labels].argmax()]
        maps = {"wsl-viz": evidence.class_maps[label]} | rival_maps(module, last, pixels, label)
        for name, values in maps.items():
            hits[name].append(inside.flat[values.argmax()])
            if number < args.deletions:
                share = left_after_deleting(module, pixels, values, label), float(evidence.probabilities[label])
                left[name].append(share)
    rows = ([name, 100 * np.mean(hits[name]), 100 * np.divide(*np.sum(left[name], axis=0))] for name in hits)
    print(f"{len(hits['wsl-viz'])} cases")
    print_table(["Maps", "Pointing", "Probability left, %"], rows)

    def five(everything: bool) -> None:
        network.requires_grad_(everything)
        last.requires_grad_()
        with GradCAM(module, [last], as_map) as method:
            method(pixels.expand(5, -1, -1, -1), [ClassifierOutputTarget(label) for label in range(5)])

    entries = {
        "A forward pass": lambda: forward(module, pixels[None]),
        "wsl-viz, 1,000 classes": lambda: wsl_viz.explain(pixels, network),
        "Grad-CAM as in its README, five classes": lambda: five(True),
        "Grad-CAM on frozen weights, five classes": lambda: five(False),
    }
    times = race(entries, 3)  # type: ignore[arg-type]
    print_table(
        ["For one photo", "Forward passes"], ([name, one / times["A forward pass"]] for name, one in times.items())
    )


def rival_maps(module: nn.Module, layer: nn.Module, pixels: Tensor, label: int) -> dict[str, np.ndarray]:
    """Each method's map at the patches' own size, from one pass that they share."""
    with GradCAM(module, [layer], as_map) as first:
        first(pixels[None], [ClassifierOutputTarget(label)])
        seen = first.activations_and_grads
        activations, gradients = seen.activations[0].numpy(), seen.gradients[0].numpy()
    maps = {}
    for rival in RIVALS:
        with rival(module, [layer], as_map) as method:
            found = method.get_cam_image(
                pixels[None], layer, [ClassifierOutputTarget(label)], activations, gradients, False
            )
            maps[rival.__name__] = found[0]
    return maps


if __name__ == "__main__":
    main()
