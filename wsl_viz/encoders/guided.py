"""Regions that words can be held against: SigLIP says what each one is, and a guide such as DINOv2 says where."""

import hashlib
import threading
from functools import cached_property, lru_cache

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from wsl_viz.encoders.backbone import Backbone
from wsl_viz.encoders.devices import using
from wsl_viz.encoders.network import WEIGHTS, Network
from wsl_viz.encoders.networks import building, load_network
from wsl_viz.encoders.rivals import rival_embeddings
from wsl_viz.errors import WslVizError

# Stored models depend on all of these.
LIKENESS = 10.0  # how fast a region's say in another's meaning falls with their cosine
SHARPNESS = 50.0  # from a cosine with a name to a logit; at SigLIP's own 113, a map is flat on top and peaks anywhere
RIVALRY_SCALE = 0.01  # keeps that one feature as slight as the others

_sharing = threading.Lock()


class GuidedNetwork(Network):
    """A region's features are its meaning, its rivalry and its look, in that order.

    The meaning is a unit vector in the text's space. The rivalry is the log-sum-exp of its logits for the rivals, so
    that a name's log-odds against them all are linear in the features. The look is the guide's, at unit length.
    """

    def __init__(self, reader: Network, guide: Network, weights: dict[str, Tensor], rivals: Tensor) -> None:
        super().__init__()
        self.reader, self.guide, self.pooler = reader, guide, _Pooler(weights)
        self.rivals = nn.Buffer(rivals)
        self.stride, self.min_size, self.fixed_shape = guide.stride, guide.min_size, guide.fixed_shape
        self.mean, self.deviation = guide.mean, guide.deviation
        self.widths = [rivals.shape[1] + 1 + guide.width()]

    def forward(self, images: Tensor, layers: tuple[int, ...] = ()) -> Tensor:
        self.width(layers)
        looks, side = functional.normalize(self.guide(images).float(), dim=-1), self.reader.body.config.image_size
        # At any size but its own, SigLIP names regions worse.
        small = functional.interpolate(images.permute(0, 3, 1, 2).float(), side, mode="bicubic", antialias=True)
        tokens = self.reader(small.clamp(0, 255).permute(0, 2, 3, 1)).float()
        values = functional.interpolate(self.pooler(tokens).permute(0, 3, 1, 2), looks.shape[1:3], mode="bilinear")
        flat = looks.flatten(1, 2)
        meanings = functional.normalize((LIKENESS * flat @ flat.mT).softmax(dim=-1) @ values.flatten(2).mT, dim=-1)
        rivalry = (SHARPNESS * meanings @ self.rivals.T).logsumexp(dim=-1, keepdim=True)
        return torch.cat([meanings, RIVALRY_SCALE * rivalry, flat], dim=-1).unflatten(1, looks.shape[1:3])

    def log_odds(self, embeddings: Tensor) -> Tensor:
        """Names' embeddings [N, T] to the weights [N, D] that give their log-odds against the rivals."""
        weight = functional.pad(SHARPNESS * embeddings, (0, 1), value=-1 / RIVALRY_SCALE)
        return functional.pad(weight, (0, self.guide.width()))


class _Pooler(nn.Module):
    """SigLIP's attention pooling as if each token were attended alone, which puts it in the text's space."""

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

    def __init__(self, name: str, reader: Backbone, guide: Backbone) -> None:
        super().__init__(reader.folder, reader.device, reader.dtype)
        self.name, self.reader, self.guide = name, reader, guide

    @cached_property
    def fingerprint(self) -> str:
        return hashlib.sha256(f"{self.reader.fingerprint} guided by {self.guide.fingerprint}".encode()).hexdigest()

    def unfrozen(self) -> Network:
        return self._joined(load_network(self.folder), load_network(self.guide.folder))

    def _load(self) -> Network:
        network = self._joined(self.reader.network, self.guide.network)
        with using(self.device):
            return network.to(self.device)

    def _joined(self, reader: Network, guide: Network) -> GuidedNetwork:
        weights = load_file(self.folder / WEIGHTS)
        if "vision_model.head.probe" not in weights:
            raise WslVizError(f"{self.name} is not a SigLIP model, so it does not know words.")
        rivals = rival_embeddings(self.name, self.weights_digest)
        with building(self.folder):
            return GuidedNetwork(reader, guide, weights, rivals)


def guided(name: str, reader: Backbone, guide: Backbone) -> GuidedBackbone:
    """Made once a process."""
    with _sharing:
        return _shared(name, reader, guide)


_shared = lru_cache(maxsize=2)(GuidedBackbone)
