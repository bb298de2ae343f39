"""An external classifier, used as a backbone."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import torch
from cachetools.func import lru_cache
from PIL import Image
from torch import Tensor, nn

from wsl_viz.data.images import Photo
from wsl_viz.encoders.backbone import Backbone
from wsl_viz.encoders.classifiers.attribution import Decomposition
from wsl_viz.encoders.classifiers.folders import Preprocess, read_classifier
from wsl_viz.encoders.classifiers.layouts import crop_of
from wsl_viz.encoders.devices import pick_device, using
from wsl_viz.encoders.hub import backbone_folder
from wsl_viz.encoders.network import CONFIG, PREPROCESSOR, WEIGHTS, Network
from wsl_viz.encoders.networks import read_json
from wsl_viz.encoders.weights import file_digest, json_digest, stamp
from wsl_viz.errors import WslVizError, is_out_of_memory
from wsl_viz.grid import Crop

MAX_ASPECT = 16
MAX_INPUT_PIXELS = 4096**2


class Description(NamedTuple):
    """What one forward pass tells about a classifier."""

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
        self.crop = lru_cache(maxsize=256)(self._crop)

    def prepare(self, image: Image.Image) -> Tensor:
        """[1, channels, height, width]."""
        window = self._window(*image.size)
        return self._preprocessed(image if window == (0, 0, *image.size) else image.crop(window))

    def _window(self, width: int, height: int) -> tuple[int, int, int, int]:
        """All of an image, or the middle of a thin strip that a centre crop would first enlarge to gigabytes."""
        (short, long), is_wide = sorted((width, height)), width > height
        if long > MAX_ASPECT * short:
            probe = (32 * MAX_ASPECT, 32) if is_wide else (32, 32 * MAX_ASPECT)
            start, end = self.crop(*probe)[not is_wide :: 2]
            if start > 0.25 and end < 0.75:
                cut = (long - MAX_ASPECT * short) // 2
                return (cut, 0, width - cut, height) if is_wide else (0, cut, width, height - cut)
            rows, columns = sorted(self._preprocessed(Image.new("RGB", probe)).shape[2:])
            if columns > MAX_ASPECT / 2 * rows and rows**2 * long / short > MAX_INPUT_PIXELS:
                raise WslVizError(f"At {width:,} x {height:,} px an image is too thin for this preprocessing: crop it.")
        return 0, 0, width, height

    def _crop(self, width: int, height: int) -> Crop:
        left, top, right, bottom = self._window(width, height)
        x0, y0, x1, y1 = crop_of(self._preprocessed, across := right - left, down := bottom - top)
        return (
            (left + x0 * across) / width,
            (top + y0 * down) / height,
            (left + x1 * across) / width,
            (top + y1 * down) / height,
        )

    def _preprocessed(self, image: Image.Image) -> Tensor:
        found = self.preprocess(image)
        if hasattr(found, "keys") and "pixel_values" in found:  # from one of transformers' image processors
            found = torch.as_tensor(found["pixel_values"][0])
        if not isinstance(found, Tensor) or found.ndim not in (3, 4) or found.shape[:-3].numel() != 1:
            kind = f"a tensor {list(found.shape)}" if isinstance(found, Tensor) else f"a {type(found).__name__}"
            raise WslVizError(f"preprocess must give a tensor [channels, height, width], not {kind}.")
        return found.detach().reshape(1, *found.shape[-3:])

    def regions(self, photo: Photo) -> Tensor:
        """[rows, columns, D]."""
        try:
            batch = self.prepare(photo.pixels)
        except WslVizError as error:
            raise WslVizError(f"{photo.name}: {error}") from error
        with self.splitting(batch) as split:
            return split.features

    def describe(self, image: Image.Image) -> Description:
        batch = self.prepare(image)
        with self.splitting(batch) as split:
            weight, bias = split.head()
            self.widths = [weight.shape[1]]
            sigmoid, size = split.ending == "sigmoid", max(batch.shape[2:])
            return Description(split.features, weight, bias, split.exact, sigmoid, size)

    @contextmanager
    def splitting(self, batch: Tensor) -> Iterator[Decomposition]:
        like = next((one for one in self.body.parameters() if one.is_floating_point()), batch.float())
        training = [part for part in self.body.modules() if part.training]
        try:
            for part in training:
                part.training = False
            with using(like.device), torch.no_grad():
                yield Decomposition(self.body, batch.to(like.device, like.dtype), self._layers[0])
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
    def digest(self) -> str:
        return self.weights_digest and classifier_digest(self.folder)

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
    """A classifier in memory. The user may go on training it, so each instance has a cache key of its own."""

    def __init__(self, classifier: Classifier) -> None:
        super().__init__(Path(), next(classifier.parameters(), torch.empty(0)).device)
        self.network, self.weights_digest = classifier, ""

    @cached_property
    def fingerprint(self) -> str:
        return uuid.uuid4().hex


def classifier_digest(folder: Path) -> str:
    """A digest of its weights, and of the configs that state its preprocessing."""
    return json_digest(file_digest(folder / WEIGHTS), *(read_json(folder / file) for file in (CONFIG, PREPROCESSOR)))


def probe_image() -> Image.Image:
    """Smooth noise for tracing a classifier. Its regions must differ, or any pooling would look like an average."""
    noise = torch.randint(256, (14, 14, 3), dtype=torch.uint8, generator=torch.Generator().manual_seed(0))
    return Image.fromarray(noise.numpy()).resize((224, 224))


def load_classifier(name: str, device: str | None = None) -> ClassifierBackbone:
    """The classifier in a folder, loaded once per process."""
    chosen, folder = pick_device(device), backbone_folder(name)
    return _shared(folder, tuple(map(stamp, sorted(folder.iterdir()))), chosen)


@lru_cache(maxsize=2)
def _shared(folder: Path, _stamps: object, device: torch.device) -> ClassifierBackbone:
    return ClassifierBackbone(folder, device)
