"""Rebuild models/imagenet: timm's ResNet-50 classifier, to be applied to every region."""

from safetensors.torch import load_file

from wsl_viz.evidence.settings import PRESETS, Pooling
from wsl_viz.nets.catalog import SHIPPED
from wsl_viz.nets.config import ModelConfig, Scale
from wsl_viz.nets.head import Head
from wsl_viz.nets.hub import KNOWN_BACKBONES, backbone_folder
from wsl_viz.nets.importing import imagenet_classes
from wsl_viz.nets.store import write_model


def main() -> None:
    weights = load_file(backbone_folder("resnet50") / "model.safetensors")
    config = ModelConfig(
        method="ImageNet classifier",
        description="timm's ResNet-50 (Apache 2.0), with its own classifier applied to every region. "
        "Nothing is retrained.",
        backbone=KNOWN_BACKBONES["resnet50"],
        multi_label=False,
        scales=(Scale(size=448, pooling=PRESETS["average"]),),
        opening=Pooling("10%", "10%", 0.7),
        data="ImageNet-1k",
        classes=tuple(imagenet_classes()),
    )
    (SHIPPED / "imagenet").mkdir(exist_ok=True)
    write_model(SHIPPED / "imagenet", config, [Head(weights["fc.weight"][:, None], weights["fc.bias"][:, None])])


if __name__ == "__main__":
    main()
