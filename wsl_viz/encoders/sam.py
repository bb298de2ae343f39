"""SAM 2.1: class-agnostic masks from point and box prompts. Unlike the heads, it was trained on masks."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any, cast

import numpy as np
import torch
from cachetools.func import lru_cache
from PIL import Image
from safetensors.torch import load_file
from torch import Tensor

from wsl_viz.encoders.devices import pick_device, reduced_dtype, using
from wsl_viz.encoders.hub import backbone_folder, is_on_disk
from wsl_viz.encoders.network import CONFIG, IMAGENET, WEIGHTS
from wsl_viz.encoders.networks import building, read_json
from wsl_viz.encoders.weights import build_with_weights
from wsl_viz.errors import WslVizError
from wsl_viz.progress import SILENT, Progress

NAME = "facebook/sam2.1-hiera-tiny"
SIDE = 672  # a third of the cost of its own 1,024 px, and every stage's attention windows fit without padding
MASK_SIDE = SIDE // 4
OUTSIDE, INSIDE, TOP_LEFT, BOTTOM_RIGHT = range(4)  # what a prompt's point can be
BATCH = 4  # prompts

# Only sizes are taken from a config, so that nothing that it names is run or fetched.
_SIZES = (
    "backbone_channel_list", "blocks_per_stage", "embed_dim_per_stage", "fpn_hidden_size", "global_attention_blocks",
    "hidden_size", "iou_head_hidden_dim", "mlp_dim", "num_attention_heads", "num_attention_heads_per_stage",
    "window_positional_embedding_background_size", "window_size_per_stage",
)  # fmt: skip

Embedding = list[Tensor]


@dataclass(frozen=True, eq=False)
class Prompt:
    points: np.ndarray  # [P, (x, y)], as shares of the image
    kinds: tuple[int, ...]


class Sam:
    """Immutable and shared between threads. An image is embedded once, and each prompt is then cheap to decode."""

    def __init__(self, folder: Path, device: torch.device) -> None:
        self.device, self.dtype = device, reduced_dtype(device) if device.type == "cpu" else torch.float32
        with building(folder, "SAM model"), using(device), torch.no_grad():
            network = build_with_weights(lambda: _blank_network(folder), load_file(folder / WEIGHTS))
            self.network = cast(Any, network.eval().to(device))
            self.places = self.network.get_image_wide_positional_embeddings().to(self.dtype)
            for part in (self.network.vision_encoder, self.network.mask_decoder):  # a point's place needs 32 bits
                part.to(self.dtype)

    def embed(self, image: Image.Image) -> Embedding:
        """The embedding of an RGB image, which is resized to a square without cropping."""
        pixels = torch.from_numpy(np.array(image.resize((SIDE, SIDE), Image.Resampling.BILINEAR))) / 255
        mean, deviation = map(torch.tensor, IMAGENET)
        with using(self.device):
            inputs = ((pixels - mean) / deviation).permute(2, 0, 1)[None].to(self.device, self.dtype)
            return [one.to(self.dtype).contiguous() for one in self.network.get_image_embeddings(inputs)]

    def ask(self, embedding: Embedding, prompts: Sequence[Prompt]) -> tuple[np.ndarray, np.ndarray]:
        """Three masks for each prompt: logits [prompts, 3, MASK_SIDE, MASK_SIDE], and their predicted IoU."""
        logits = np.empty((len(prompts), 3, MASK_SIDE, MASK_SIDE), dtype=np.float32)
        qualities = np.empty((len(prompts), 3), dtype=np.float32)
        lengths = [len(prompt.kinds) for prompt in prompts]
        for _, group in groupby(np.argsort(lengths, kind="stable").tolist(), lengths.__getitem__):
            alike = list(group)
            for batch in (alike[start : start + BATCH] for start in range(0, len(alike), BATCH)):
                logits[batch], qualities[batch] = self._decode(embedding, [prompts[one] for one in batch])
        return logits, qualities

    def _decode(self, embedding: Embedding, prompts: Sequence[Prompt]) -> tuple[np.ndarray, np.ndarray]:
        points = torch.from_numpy(np.stack([prompt.points for prompt in prompts])).float() * SIDE - 0.5
        kinds = torch.tensor([prompt.kinds for prompt in prompts])
        with using(self.device), torch.no_grad():
            asked = self.network.get_prompt_embeddings(points[None].to(self.device), kinds[None].to(self.device))
            sparse, dense = (one.to(self.dtype) for one in asked)
            logits, qualities, *_ = self.network.mask_decoder(
                embedding[-1],
                self.places,
                sparse,
                dense,
                multimask_output=True,
                high_resolution_features=embedding[:-1],
            )
            return logits[0].float().cpu().numpy(), qualities[0].float().cpu().numpy()


def sam_name() -> str:
    return os.environ.get("WSL_VIZ_SAM") or NAME


def has_sam() -> bool:
    """Whether it would load without a download."""
    return is_on_disk(sam_name())


def load_sam(device: str | None = None, progress: Progress = SILENT) -> Sam:
    """Downloaded the first time, and loaded once per process."""
    try:
        folder = backbone_folder(sam_name(), progress, _check_config)
    except WslVizError as error:
        raise WslVizError(f"The mask level sam cannot be used. {error}") from error
    return _shared(folder, pick_device(device))


_shared = lru_cache(maxsize=1)(Sam)


def _check_config(folder: Path, name: str) -> None:
    with building(name, "SAM model"), torch.device("meta"):
        _blank_network(folder)


def _blank_network(folder: Path) -> torch.nn.Module:
    from transformers import Sam2Config, Sam2HieraDetConfig, Sam2Model, Sam2VisionConfig

    def sizes(part: dict[str, Any]) -> dict[str, Any]:
        return {key: part[key] for key in _SIZES if key in part}

    stated = read_json(folder / CONFIG)
    if stated.get("model_type") not in ("sam2", "sam2_video"):
        raise ValueError(f"{stated.get('model_type')!r} is not SAM 2")
    vision = Sam2VisionConfig(
        backbone_config=Sam2HieraDetConfig(**sizes(stated["vision_config"]["backbone_config"])),
        backbone_feature_sizes=[[SIDE // stride] * 2 for stride in (4, 8, 16)],
        **sizes(stated["vision_config"]),
    )
    prompts, decoder = sizes(stated["prompt_encoder_config"]) | {"image_size": SIDE}, stated["mask_decoder_config"]
    return Sam2Model(
        Sam2Config(vision_config=vision, prompt_encoder_config=prompts, mask_decoder_config=sizes(decoder))
    )
