"""Whether a run has normal images, and the data set as such a run learns it."""

from dataclasses import dataclass

from wsl_viz.data.dataset import Dataset
from wsl_viz.data.names import is_normal
from wsl_viz.data.normal import as_one_class, class_named, without_normal
from wsl_viz.data.splits import training_split
from wsl_viz.errors import WslVizError
from wsl_viz.progress import Progress
from wsl_viz.training.settings import TrainSettings

FEWEST_NORMAL = 2  # each is scored against the others
UNLABELLED_SHARE = 0.15  # with fewer, a set is one of photos of subjects, and a few of them happen to be empty


@dataclass(frozen=True)
class Normal:
    name: str  # none, where the normal images are those with no label
    alone: bool  # there are no others to learn from


def with_normal(dataset: Dataset, settings: TrainSettings, progress: Progress) -> tuple[Dataset, Normal | None]:
    training, _ = training_split(dataset, settings.split, validate=False)
    shown = sorted({dataset.classes[label] for sample in training for label in sample.labels})
    name = class_named(dataset, settings.normal_class) if settings.normal_class else ""
    if not name and (likely := next(filter(is_normal, shown), "")):
        if shown == [likely]:
            name = likely
            progress.warn(f"Every training image is {name!r}, so the model learns to find what is unlike them.")
        else:
            progress.warn(f"If {likely!r} means that nothing is there, name it as the normal class (--normal-class).")
    dataset = without_normal(dataset, name)
    training, _ = training_split(dataset, settings.split, validate=False)
    count = sum(not (sample.labels or sample.ignored) for sample in training)
    asked = bool(name) or settings.false_alarms is not None
    if not asked and count < max(FEWEST_NORMAL, UNLABELLED_SHARE * len(training) * (len(shown) > 1)):
        return dataset, None
    if count < FEWEST_NORMAL:
        raise WslVizError(
            f"{dataset.name}: {f'the normal class {name!r}' if name else 'a false-alarm rate'} needs at least "
            f"{FEWEST_NORMAL} training images that show nothing, and there are {count}."
            + ("" if name else " Name their class with --normal-class.")
        )
    if any(sample.labels for sample in training):
        return dataset, Normal(name, alone=False)
    if not settings.suits_a_finder:
        raise WslVizError(
            f"{dataset.name}: with normal images alone no weights are learned, so leave out the settings of a "
            "gradient descent or an SVM, and give one size."
        )
    return as_one_class(dataset), Normal(name, alone=True)
