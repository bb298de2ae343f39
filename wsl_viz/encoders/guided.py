"""Open-vocabulary features, as in ProxyCLIP: SigLIP's values, mixed by the self-similarity of a guide (DINOv2)."""

from functools import cached_property

import torch
from cachetools.func import lru_cache
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from wsl_viz.encoders.backbone import Backbone
from wsl_viz.encoders.devices import using
from wsl_viz.encoders.network import WEIGHTS, Network
from wsl_viz.encoders.networks import building, load_network
from wsl_viz.encoders.text import background_embeddings
from wsl_viz.encoders.weights import json_digest
from wsl_viz.errors import WslVizError

# Stored models depend on all of these.
ATTENTION_SCALE = 10.0  # from the cosine of two of the guide's regions to an attention logit
LOGIT_SCALE = 50.0  # from a cosine with a name to a logit; at SigLIP's own 113, a map is flat on top and peaks anywhere
BACKGROUND_SCALE = 0.01  # keeps the background logit as small as the other features


class GuidedNetwork(Network):
    """A region's features are its embedding in the text's space, its background logit and the guide's features.

    The first and the last have unit length. The background logit is the log-sum-exp over the background prompts, so
    that a name's log-odds against them all are linear in the features.
    """

    def __init__(self, siglip: Network, guide: Network, weights: dict[str, Tensor], background: Tensor) -> None:
        super().__init__()
        self.siglip, self.guide, self.pooler = siglip, guide, _Pooler(weights)
        self.background = nn.Buffer(background)
        self.stride, self.min_size, self.fixed_shape = guide.stride, guide.min_size, guide.fixed_shape
        self.mean, self.deviation = guide.mean, guide.deviation
        self.widths = [background.shape[1] + 1 + guide.width()]

    def forward(self, images: Tensor, layers: tuple[int, ...] = ()) -> Tensor:
        self.width(layers)
        guidance, side = functional.normalize(self.guide(images).float(), dim=-1), self.siglip.body.config.image_size
        # At any size but its own, SigLIP names regions worse.
        small = functional.interpolate(images.permute(0, 3, 1, 2).float(), side, mode="bicubic", antialias=True)
        tokens = self.siglip(small.clamp(0, 255).permute(0, 2, 3, 1)).float()
        values = functional.interpolate(self.pooler(tokens).permute(0, 3, 1, 2), guidance.shape[1:3], mode="bilinear")
        flat = guidance.flatten(1, 2)
        attention = (ATTENTION_SCALE * flat @ flat.mT).softmax(dim=-1)
        aligned = functional.normalize(attention @ values.flatten(2).mT, dim=-1)
        logit = (LOGIT_SCALE * aligned @ self.background.T).logsumexp(dim=-1, keepdim=True)
        return torch.cat([aligned, BACKGROUND_SCALE * logit, flat], dim=-1).unflatten(1, guidance.shape[1:3])

    def log_odds(self, embeddings: Tensor) -> Tensor:
        """Names' embeddings [N, T] to the weights [N, D] that give their log-odds against the background."""
        weight = functional.pad(LOGIT_SCALE * embeddings, (0, 1), value=-1 / BACKGROUND_SCALE)
        return functional.pad(weight, (0, self.guide.width()))


class _Pooler(nn.Module):
    """SigLIP's attention pooling applied to each token alone, as in MaskCLIP, which puts it in the text's space."""

    def __init__(self, weights: dict[str, Tensor]) -> None:
        super().__init__()
        inner, width = weights["vision_model.head.mlp.fc1.weight"].shape
        self.value, self.output = nn.Linear(width, width), nn.Linear(width, width)
        self.norm, self.widen, self.narrow = nn.LayerNorm(width, 1e-6), nn.Linear(width, inner), nn.Linear(inner, width)
        stored = {
            self.value: "attention.in_proj_",
            self.output: "attention.out_proj.",
            self.norm: "layernorm.",
            self.widen: "mlp.fc1.",
            self.narrow: "mlp.fc2.",
        }
        for layer, prefix in stored.items():  # the values are the last third of the attention's inputs
            own = layer.state_dict().items()
            layer.load_state_dict({key: weights[f"vision_model.head.{prefix}{key}"][-len(one) :] for key, one in own})
        self.requires_grad_(False)

    def forward(self, tokens: Tensor) -> Tensor:
        values = self.output(self.value(tokens))
        values = values + self.narrow(functional.gelu(self.widen(self.norm(values)), approximate="tanh"))
        return functional.normalize(values, dim=-1)


class GuidedBackbone(Backbone):
    """It shares both networks with whatever else uses them."""

    network: GuidedNetwork

    def __init__(self, name: str, siglip: Backbone, guide: Backbone) -> None:
        super().__init__(siglip.folder, siglip.device, siglip.dtype)
        self.name, self.siglip, self.guide = name, siglip, guide

    @cached_property
    def fingerprint(self) -> str:
        return json_digest(self.siglip.fingerprint, self.guide.fingerprint)

    @cached_property
    def digest(self) -> str:
        return json_digest(self.siglip.digest, self.guide.digest)

    def unfrozen(self) -> Network:
        return self._joined(load_network(self.folder), load_network(self.guide.folder))

    def _load(self) -> Network:
        network = self._joined(self.siglip.network, self.guide.network)
        with using(self.device):
            return network.to(self.device)

    def _joined(self, siglip: Network, guide: Network) -> GuidedNetwork:
        weights = load_file(self.folder / WEIGHTS)
        if "vision_model.head.probe" not in weights:
            raise WslVizError(f"{self.name} is not a SigLIP model, so it cannot embed class names.")
        background = background_embeddings(self.name, self.weights_digest)
        with building(self.folder):
            return GuidedNetwork(siglip, guide, weights, background)


guided = lru_cache(maxsize=2)(GuidedBackbone)
