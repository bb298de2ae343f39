"""A classifier's split as a module that stands alone: nothing is watched or decided while it runs."""

from copy import deepcopy

import torch
from torch import Tensor, nn
from torch.fx.experimental.proxy_tensor import make_fx

from wsl_viz.encoders.classifiers.classifier import Classifier, probe_image
from wsl_viz.encoders.classifiers.splitting import Average, Split
from wsl_viz.encoders.resizing import resizing_of


class StandingClassifier(nn.Module):
    """Stands in for a network: pixels [1, height, width, 3] to features [1, rows, columns, D]."""

    def __init__(self, classifier: Classifier) -> None:
        super().__init__()
        self.resizing, probe = resizing_of(classifier), classifier.prepare(probe_image())
        with classifier.splitting(probe) as split:
            body, average = deepcopy((classifier.body, split.average))
        body.to("cpu", torch.float32).eval()
        self.regions = _recorded(body, probe) if average is None else _Averaged(body, average)

    def forward(self, images: Tensor, _layers: tuple[int, ...]) -> Tensor:
        return self.regions(self.resizing.normalised(images[0]))[None]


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
    """The derivatives as plain operations. A split's branches follow the architecture, so one image decides them."""
    with torch.no_grad():
        graph = make_fx(lambda batch: Split(body, batch).features, _error_on_data_dependent_ops=False)(probe)
    graph.graph.eliminate_dead_code()  # the passes that only served to choose a branch
    graph.recompile()
    return graph
