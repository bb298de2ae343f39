"""Rebuild models/imagenet: timm's ResNet-50 classifier, to be applied to every region."""

from safetensors.torch import load_file

from wsl_viz.encoders.backbone import load_backbone
from wsl_viz.encoders.hub import KNOWN_BACKBONES, backbone_folder
from wsl_viz.models.catalog import SHIPPED
from wsl_viz.models.classifiers import imagenet_classes
from wsl_viz.models.config import ModelConfig, Scale
from wsl_viz.models.head import Head
from wsl_viz.models.model import Model
from wsl_viz.models.store import write_model
from wsl_viz.pooling.presets import PRESETS
from wsl_viz.pooling.settings import Pooling


def main() -> None:
    weights = load_file(backbone_folder("resnet50") / "model.safetensors")
    config = ModelConfig(
        method="ImageNet classifier",
        description="timm's ResNet-50 (Apache 2.0), with its own classifier applied to every region. "
        "Nothing is retrained.",
        backbone=KNOWN_BACKBONES["resnet50"],
        backbone_sha256=load_backbone("resnet50").weights_digest,
        multi_label=False,
        scales=(Scale(size=448, pooling=PRESETS["average"]),),
        opening=Pooling("10%", "10%", 0.7),
        least_peak=6.5,  # just under the least of 105 everyday photographs
        data="ImageNet-1k",
        classes=tuple(imagenet_classes()),
    )
    (SHIPPED / "imagenet").mkdir(exist_ok=True)
    head = Head(weights["fc.weight"][:, None], weights["fc.bias"][:, None], PRESETS["average"])
    write_model(SHIPPED / "imagenet", Model(config, (), (head,)))


if __name__ == "__main__":
    main()
