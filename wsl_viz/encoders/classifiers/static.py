"""A classifier's decomposition as a static module, with no tracing or data-dependent branch, for export."""

from copy import deepcopy
from dataclasses import replace
from itertools import product

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn
from torch.fx.experimental.proxy_tensor import make_fx

from wsl_viz.encoders.classifiers.attribution import Average, Decomposition
from wsl_viz.encoders.classifiers.classifier import Classifier, probe_image
from wsl_viz.encoders.resize import Resizing
from wsl_viz.errors import WslVizError


class StaticClassifier(nn.Module):
    """From pixels [1, height, width, 3] to features [1, rows, columns, D]."""

    def __init__(self, classifier: Classifier) -> None:
        super().__init__()
        self.resizing, probe = resizing_of(classifier), classifier.prepare(probe_image())
        with classifier.splitting(probe) as split:
            body, average = deepcopy((classifier.body, split.average))
        body.to("cpu", torch.float32).eval()
        self.regions = _recorded(body, probe) if average is None else _Averaged(body, average)

    def forward(self, images: Tensor, _layers: tuple[int, ...]) -> Tensor:
        return self.regions(self.resizing.normalised(images[0]))[None]


def resizing_of(classifier: Classifier) -> Resizing:
    """The resize and centre crop that reproduce a classifier's own preprocessing, found by search."""
    black, white = (classifier.prepare(Image.new("RGB", (256, 256), colour))[0] for colour in ("black", "white"))
    deviation = 1 / (white - black)[:, 0, 0]
    mean, (height, width) = -black[:, 0, 0] * deviation, black.shape[1:]
    colours = [tuple(round(value, 6) for value in one.tolist()) for one in (mean, deviation)]
    plain = Resizing(height, width, colours[0], colours[1])
    left, _, right, _ = classifier.crop(1024, 1024)
    near = round(width / (right - left))
    shorters = None, *(side for side in range(near - 2, near + 3) if side >= max(height, width))
    # Of several shapes, so that each way to round a corner shows.
    images = [probe_image().resize((side, 200)) for side in (301, 302, 303, 304, 305)]
    pairs = [(torch.from_numpy(np.array(image)), classifier.prepare(image)) for image in images]

    def error(recipe: Resizing) -> float:
        return max(float((recipe.normalised(recipe(image)) - theirs).abs().mean()) for image, theirs in pairs)

    if all(theirs.shape == (1, 3, height, width) for _, theirs in pairs):
        ways = product(("bilinear", "bicubic"), shorters, (False, True))
        best = min((replace(plain, filter=a, shorter=b, halves_to_even=c) for a, b, c in ways), key=error)
        if error(best) * max(plain.deviation) < 0.5 / 255:
            return best
    raise WslVizError("Its preprocessing is more than a resize and a crop of the centre, so it cannot be exported.")


class _Averaged(nn.Module):
    def __init__(self, body: nn.Module, average: Average) -> None:
        super().__init__()
        self.body, self.average = body, average

    def forward(self, batch: Tensor) -> Tensor:
        outputs: list[Tensor] = []

        def keep(output: Tensor) -> Tensor:
            outputs.append(output)
            return output

        with self.average.tap.changing(keep):
            self.body(batch)
        return self.average.features(outputs[0])


def _recorded(body: nn.Module, probe: Tensor) -> nn.Module:
    """The decomposition as an FX graph. Its branches depend only on the architecture, so one image can trace them."""
    with torch.no_grad():
        graph = make_fx(lambda batch: Decomposition(body, batch).features, _error_on_data_dependent_ops=False)(probe)
    graph.graph.eliminate_dead_code()  # the passes that only served to choose a branch
    graph.recompile()
    return graph
