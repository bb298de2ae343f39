"""What `explain` returns for a folder, a video or a TIFF stack, with a model of bags."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from wsl_viz.api.evidence import Evidence
from wsl_viz.data.files import is_hidden
from wsl_viz.data.frames import frames
from wsl_viz.data.images import is_image
from wsl_viz.errors import WslVizError
from wsl_viz.evidence.bag_evidence import best_image, joined, without_features
from wsl_viz.models.prediction import Prediction
from wsl_viz.quantities import Estimate


@dataclass(frozen=True, eq=False)
class BagEvidence:
    """What a model of bags sees in one bag. Its scores pool all the regions of all the images.

    Attributes
    ----------
    images : dict of str to Evidence
        Each image by its name, scored on its own.
    """

    images: Mapping[str, Evidence] = field(repr=False)

    @cached_property
    def _prediction(self) -> Prediction:
        each = [without_features(one.prediction) for one in self.images.values()]
        return joined(each, each[0].pooling)

    @property
    def answer(self) -> str:
        """The bag's best class that is present, else the normal class. For numbers, the estimates as text."""
        return self._prediction.answer

    @property
    def scores(self) -> np.ndarray:
        """[C], in the order of the model's classes."""
        return self._prediction.scores.double().numpy()

    @property
    def probabilities(self) -> np.ndarray:
        """[C]. Calibrated only under the pooling that the model was trained with."""
        return self._prediction.probabilities.double().numpy()

    @property
    def estimates(self) -> dict[str, Estimate]:
        """For a model of numbers, each target's `value`, and the `low` and `high` of its 90% interval."""
        return self._prediction.estimates

    @property
    def best_file(self) -> str:
        """The name of the image that scores highest for the bag's best class."""
        return list(self.images)[best_image(self._prediction)]


def bag_members(source: Path | bytes, warn: Callable[[str], None]) -> Iterator[tuple[str, Path | bytes]]:
    """Each image of a folder, frame of a video or page of a TIFF, with its name."""
    if isinstance(source, bytes):
        yield from frames(source, "video.mp4", warn)
    elif not source.is_dir():
        yield from frames(source, str(source), warn)
    elif files := [file for file in sorted(source.iterdir()) if not is_hidden(file.name) and is_image(file)]:
        yield from ((file.name, file) for file in files)
    else:
        raise WslVizError(f"{source}: the folder itself holds no images. Give the folder of one bag.")
