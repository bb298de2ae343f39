"""Small sets of dots on a noisy ground, and scenes to look for them in."""

import json

import numpy as np
import torch
from PIL import Image
from safetensors.torch import load_file, save_file

from tests.training.tiny import BACKBONE

RED, BLUE = (230, 30, 30), (30, 30, 230)


def coarser_backbone(folder):
    """The tiny one with DINOv2's regions of 14 px, which makes a large image ten times quicker."""
    config, weights = json.loads((BACKBONE / "config.json").read_text()), load_file(BACKBONE / "model.safetensors")
    key = "embeddings.patch_embeddings.projection.weight"
    weights[key] = torch.nn.functional.interpolate(weights[key], 14) * (8 / 14) ** 2
    (folder / "config.json").write_text(json.dumps(config | {"patch_size": 14, "image_size": 8 * 14}))
    save_file(weights, folder / "model.safetensors")
    return str(folder)


def dotted(width, height, dots=(), colour=RED, side=12, seed=0):
    """Squares of `side` pixels, centred on the points `dots`."""
    pixels = np.random.default_rng(seed).integers(120, 136, (height, width, 3), dtype=np.uint8)
    for x, y in dots:
        pixels[y - side // 2 : y + side // 2, x - side // 2 : x + side // 2] = colour
    return Image.fromarray(pixels)


def folders(root, counts, size=224, side=12):
    """`counts` is by folder, such as {"train/good": 8}. Any other class than good has one dot an image."""
    random = np.random.default_rng(1)
    for folder, count in counts.items():
        (root / folder).mkdir(parents=True)
        for index in range(count):
            dots = [] if folder.endswith("good") else [random.integers(side, size - side, 2)]
            colour = BLUE if folder.endswith("blue") else RED
            dotted(size, size, dots, colour, side, random.integers(2**31)).save(root / folder / f"{index:02}.bmp")
    return root


def yolo(root, count=16):
    """Every other image has a dot, and the rest have no label file."""
    random = np.random.default_rng(2)
    for folder in ("images/train", "labels/train"):
        (root / folder).mkdir(parents=True)
    (root / "data.yaml").write_text("train: images/train\nnames: [dot]\n")
    for index in range(count):
        dots = [random.integers(20, 200, 2)] * (index % 2)
        dotted(224, 224, dots, seed=index).save(root / "images" / "train" / f"{index:02}.bmp")
        for x, y in dots:
            (root / "labels" / "train" / f"{index:02}.txt").write_text(f"0 {x / 224} {y / 224} 0.06 0.06")
    return root


def shown(dataset, name, split="test"):
    return [sample for sample in dataset.splits[split] if dataset.classes[sample.labels[0]] == name]
