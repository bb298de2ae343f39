"""A classifier in the place of a backbone."""

import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple

import torch
from PIL import Image
from torch import Tensor, nn

from wsl_viz.data.images import Photo
from wsl_viz.encoders.backbone import Backbone
from wsl_viz.encoders.classifiers.cropping import crop_of
from wsl_viz.encoders.classifiers.folders import Preprocess, read_classifier
from wsl_viz.encoders.classifiers.splitting import Split
from wsl_viz.encoders.devices import pick_device, using
from wsl_viz.encoders.hub import backbone_folder
from wsl_viz.encoders.network import Network
from wsl_viz.encoders.weights import stamp
from wsl_viz.errors import WslVizError, is_out_of_memory

_sharing = threading.Lock()


class Description(NamedTuple):
    """What one pass shows of a classifier."""

    features: Tensor  # of that pass
    weight: Tensor  # [C, D]
    bias: Tensor  # [C]
    exact: bool
    sigmoid: bool  # it ends in one
    size: int


class Classifier(Network):
    """Any module that scores classes, with its owner's preprocessing. The module is left as it was found."""

    def __init__(self, module: nn.Module, preprocess: Preprocess, layer: nn.Module | None = None) -> None:
        super().__init__()
        self.body, self.preprocess, self._layers = module, preprocess, [layer]  # in a list, torch leaves it alone
        self.crop = lru_cache(maxsize=256)(lambda width, height: crop_of(self.prepare, width, height))

    def prepare(self, image: Image.Image) -> Tensor:
        """[1, channels, height, width]."""
        found = self.preprocess(image)
        if hasattr(found, "keys") and "pixel_values" in found:  # from one of transformers' image processors
            found = torch.as_tensor(found["pixel_values"][0])
        if not isinstance(found, Tensor) or found.ndim not in (3, 4) or found.shape[:-3].numel() != 1:
            kind = f"a tensor {list(found.shape)}" if isinstance(found, Tensor) else f"a {type(found).__name__}"
            raise WslVizError(f"preprocess must give a tensor [channels, height, width], not {kind}.")
        return found.detach().reshape(1, *found.shape[-3:])

    def regions(self, photo: Photo) -> Tensor:
        """[rows, columns, D]."""
        with self.splitting(self.prepare(photo.pixels)) as split:
            return split.features

    def describe(self, image: Image.Image) -> Description:
        batch = self.prepare(image)
        with self.splitting(batch) as split:
            weight, bias = split.head()
            self.widths = [weight.shape[1]]
            sigmoid, size = split.ending == "sigmoid", max(batch.shape[2:])
            return Description(split.features, weight, bias, split.exact, sigmoid, size)

    @contextmanager
    def splitting(self, batch: Tensor) -> Iterator[Split]:
        like = next((one for one in self.body.parameters() if one.is_floating_point()), batch.float())
        training = [part for part in self.body.modules() if part.training]
        try:
            for part in training:
                part.training = False
            with using(like.device), torch.no_grad():
                yield Split(self.body, batch.to(like.device, like.dtype), self._layers[0])
        except WslVizError:
            raise
        except (RuntimeError, AssertionError, ValueError, TypeError) as error:
            cause = "out of memory" if is_out_of_memory(error) else str(error).strip().partition("\n")[0].rstrip(".")
            raise WslVizError(f"The network fails on an input of {list(batch.shape)} ({cause}).") from error
        finally:
            for part in training:
                part.training = True


class ClassifierBackbone(Backbone):
    """The classifier that a folder holds."""

    network: Classifier

    def __init__(self, folder: Path, device: torch.device) -> None:
        super().__init__(folder, device, torch.float32)
        self.batch_size = 1

    @cached_property
    def fingerprint(self) -> str:
        return f"classifier {super().fingerprint}"

    def _load(self) -> Classifier:
        classifier = Classifier(*read_classifier(self.folder))
        with using(self.device):
            classifier.to(self.device).freeze(self.dtype)
        classifier.describe(probe_image())
        return classifier


class ModuleBackbone(ClassifierBackbone):
    """A classifier in memory. Its owner may go on training it, so nothing computed for it is shared with another."""

    def __init__(self, classifier: Classifier) -> None:
        super().__init__(Path(), next(classifier.parameters(), torch.empty(0)).device)
        self.network, self.weights_digest = classifier, ""

    @cached_property
    def fingerprint(self) -> str:
        return uuid.uuid4().hex


def probe_image() -> Image.Image:
    """Any image shows how a classifier is built, as long as its regions differ."""
    noise = torch.randint(256, (14, 14, 3), dtype=torch.uint8, generator=torch.Generator().manual_seed(0))
    return Image.fromarray(noise.numpy()).resize((224, 224))


def load_classifier(name: str, device: str | None = None) -> ClassifierBackbone:
    """The classifier in a folder, loaded once a process."""
    chosen, folder = pick_device(device), backbone_folder(name)
    with _sharing:
        return _shared(folder, tuple(map(stamp, sorted(folder.iterdir()))), chosen)


@lru_cache(maxsize=2)
def _shared(folder: Path, _stamps: object, device: torch.device) -> ClassifierBackbone:
    return ClassifierBackbone(folder, device)
