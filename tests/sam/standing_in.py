"""What stands in for SAM: one with random weights, and one that outlines patches of a single colour."""

import json

import cv2
import numpy as np
import torch
from safetensors.torch import save_file

from wsl_viz.encoders.sam import INSIDE, MASK_SIDE, TOP_LEFT, _blank_network


def tiny_sam(folder):
    hiera = {
        "hidden_size": 4,
        "blocks_per_stage": [1, 1, 1, 1],
        "embed_dim_per_stage": [4, 8, 16, 32],
        "num_attention_heads_per_stage": [1, 1, 1, 1],
        "global_attention_blocks": [],
    }
    config = {
        "model_type": "sam2",
        "vision_config": {"backbone_config": hiera, "backbone_channel_list": [32, 16, 8, 4], "fpn_hidden_size": 16},
        "prompt_encoder_config": {"hidden_size": 16},
        "mask_decoder_config": {"hidden_size": 16, "mlp_dim": 16, "num_attention_heads": 1, "iou_head_hidden_dim": 8},
    }
    (folder / "config.json").write_text(json.dumps(config))
    with torch.random.fork_rng():
        torch.manual_seed(0)
        weights = {key: one.clone() for key, one in _blank_network(folder).state_dict().items()}
    save_file(weights, folder / "model.safetensors")
    return folder


class ColourSam:
    """A point gives the patch of its colour. A box gives all that is not grey in it, as SAM joins what is in one."""

    def __init__(self):
        self.prompts, self.embedded = [], 0

    def embed(self, image):
        self.embedded += 1
        return cv2.resize(np.asarray(image), (MASK_SIDE, MASK_SIDE), interpolation=cv2.INTER_NEAREST_EXACT).astype(int)

    def ask(self, pixels, prompts):
        self.prompts += prompts
        logits = np.array([[np.where(self.outline(pixels, one), 8, -8)] * 3 for one in prompts], dtype=np.float32)
        return logits, np.full((len(prompts), 3), 0.9, dtype=np.float32)

    def outline(self, pixels, prompt):
        places = dict(zip(prompt.kinds, (prompt.points * MASK_SIDE).astype(int).clip(0, MASK_SIDE - 1), strict=True))
        x, y = places[INSIDE]
        alike = np.ptp(pixels, axis=2) > 40 if TOP_LEFT in places else np.abs(pixels - pixels[y, x]).sum(axis=2) < 12
        _, patches = cv2.connectedComponents(alike.astype(np.uint8))
        return alike & (patches == patches[y, x])


class BlindSam(ColourSam):
    """Whatever it is asked, it answers with the whole image."""

    def outline(self, pixels, prompt):
        return np.ones(pixels.shape[:2], dtype=bool)
