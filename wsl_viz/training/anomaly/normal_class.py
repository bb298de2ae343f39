"""Whether a run has normal images, and the data set as such a run learns it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from wsl_viz.data.dataset import Dataset, Sample
from wsl_viz.data.names import is_normal
from wsl_viz.data.splits import named_training_split
from wsl_viz.data.targets import as_one_class, class_named, without_normal
from wsl_viz.errors import WslVizError
from wsl_viz.models.catalog import model_folder
from wsl_viz.models.config import read_config
from wsl_viz.progress import Progress
from wsl_viz.training.settings import TrainSettings

FEWEST_NORMAL = 2  # each is scored against the others
UNLABELLED_SHARE = 0.15  # with fewer, a set is one of photos of subjects, and a few of them happen to be empty


@dataclass(frozen=True)
class Normal:
    name: str  # empty where the normal images are those with no label
    alone: bool  # there are no others to learn from


def count_normal(samples: Sequence[Sample]) -> int:
    return sum(not (sample.labels or sample.ignored) for sample in samples)


def with_normal(dataset: Dataset, settings: TrainSettings, progress: Progress) -> tuple[Dataset, Normal | None]:
    _, training = named_training_split(dataset, settings.split)
    shown = {label for sample in training for label in sample.labels}
    if settings.normal_class is None:
        name = _named_as_normal(dataset, training, settings)
    else:
        name = settings.normal_class and class_named(dataset, settings.normal_class)
    dataset = without_normal(dataset, name)
    _, training = named_training_split(dataset, settings.split)
    count, asked = count_normal(training), bool(name) or settings.false_alarms is not None
    if not asked and count < max(FEWEST_NORMAL, UNLABELLED_SHARE * len(training) * (len(shown) > 1)):
        return dataset, None
    if count < FEWEST_NORMAL:
        raise WslVizError(
            f"{dataset.name}: {f'the normal class {name!r}' if name else 'a false-alarm rate'} needs at least "
            f"{FEWEST_NORMAL} training images that show nothing, and there are {count}."
            + ("" if name else " Name their class as the normal class.")
        )
    if any(sample.labels for sample in training):
        return dataset, Normal(name, alone=False)
    if settings.other_method:
        raise WslVizError(
            f"{dataset.name}: with normal images alone no weights are learned, which rules out {settings.other_method}."
        )
    progress.warn("Every training image is normal, so the model learns to find what is unlike them.")
    return as_one_class(dataset), Normal(name, alone=True)


def _named_as_normal(dataset: Dataset, training: Sequence[Sample], settings: TrainSettings) -> str:
    """The largest class with a name such as "good", unless the model to start from has it as a class of its own."""
    known = read_config(model_folder(settings.start)).classes if settings.start else ()
    sizes = Counter(dataset.classes[one.labels[0]] for one in training if len(one.labels) == 1 and not one.ignored)
    names = (name for name, size in sizes.most_common() if size >= FEWEST_NORMAL and is_normal(name))
    return next((name for name in names if name.casefold() not in map(str.casefold, known)), "")
