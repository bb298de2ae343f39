"""Tiny random networks, saved as their own libraries save them."""

import json

import timm
import torch
import transformers
from safetensors.torch import save_file

TINY = {"hidden_size": 16, "num_hidden_layers": 3, "num_attention_heads": 2, "intermediate_size": 32}
VISION = TINY | {"patch_size": 8, "image_size": 32}
MEAN, DEVIATION = [0.3, 0.4, 0.5], [0.2, 0.3, 0.4]
TEXT = TINY | {"vocab_size": 10, "bos_token_id": 0, "eos_token_id": 1}
HUB_MODELS = {
    "dinov2": lambda: transformers.Dinov2Model(transformers.Dinov2Config(**VISION)),
    "registers": lambda: transformers.Dinov2WithRegistersModel(transformers.Dinov2WithRegistersConfig(**VISION)),
    "vit": lambda: transformers.ViTForImageClassification(transformers.ViTConfig(**VISION)),
    "siglip": lambda: transformers.SiglipModel(transformers.SiglipConfig(vision_config=VISION, text_config=TEXT)),
}


def images(height, width, count=2):
    return torch.randint(256, (count, height, width, 3), dtype=torch.uint8, generator=torch.Generator().manual_seed(0))


def normalised(batch):
    return ((batch / 255 - torch.tensor(MEAN)) / torch.tensor(DEVIATION)).permute(0, 3, 1, 2).contiguous()


def hub_model(kind, folder):
    model = stirred(HUB_MODELS[kind])
    model.save_pretrained(folder)
    (folder / "preprocessor_config.json").write_text(json.dumps({"image_mean": MEAN, "image_std": DEVIATION}))
    return model


def timm_model(architecture, folder, **arguments):
    torch.manual_seed(0)
    model = timm.create_model(architecture, num_classes=3, **arguments).eval().requires_grad_(False)
    config = {"architecture": architecture, "pretrained_cfg": {"mean": MEAN, "std": DEVIATION}, "model_args": arguments}
    config["num_classes"] = 3
    folder.mkdir(exist_ok=True)
    (folder / "config.json").write_text(json.dumps(config))
    save_file({key: value.clone() for key, value in model.state_dict().items()}, folder / "model.safetensors")
    return model


def stirred(build):
    """A fresh network's biases, scales and last layers are often blank, which would hide a slip."""
    torch.manual_seed(0)
    module = build().eval().requires_grad_(False)
    for parameter in module.parameters():
        parameter.add_(torch.randn_like(parameter) * (parameter[0].numel() ** -0.5 if parameter.ndim > 1 else 0.2))
    return module
