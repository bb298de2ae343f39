"""Running a model over a split, from cached features. A sample that cannot be read is skipped with a warning."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from wsl_viz.data.dataset import Dataset, Sample
from wsl_viz.data.files import some
from wsl_viz.data.images import FIRST_PAGE
from wsl_viz.data.slide_sets import SLIDE_KINDS
from wsl_viz.encoders.bag_store import stored_encodings
from wsl_viz.encoders.feature_store import is_tiled
from wsl_viz.errors import WslVizError
from wsl_viz.evidence.bag_evidence import explain_sample
from wsl_viz.evidence.evidence import Evidence
from wsl_viz.models.model import Model
from wsl_viz.models.prediction import Prediction
from wsl_viz.progress import Progress


def explain_samples(
    model: Model, dataset: Dataset, samples: Sequence[Sample], progress: Progress
) -> Iterator[tuple[int, Evidence, Prediction]]:
    """For each sample: its index, the evidence in its image or in a bag's best image, and its prediction."""
    scales = []
    if dataset.kind not in SLIDE_KINDS:
        progress.step("Loading the backbone", 0, 0)
        model.backbone(progress)
        scales = [stored_encodings(encoder, samples, progress) for encoder in model.encoders]
    failed: set[int] = set()
    for encodings in scales:
        whole = [index for index, one in enumerate(samples) if one.members or not is_tiled(encodings.encoder, one.path)]
        failed |= {whole[place] for place in encodings.part(whole).fill_if_it_fits()}
        encodings.stores = False  # to store a tiled scene's features, they would all have to be in memory at once
    shrunk = ""
    warned: dict[str, list[str]] = defaultdict(list)
    for done, index in enumerate(readable := sorted(set(range(len(samples))) - failed), 1):
        name = samples[index].path.name
        try:
            evidence, found = explain_sample(model, samples[index], [one[index] for one in scales])
        except WslVizError as error:
            progress.warn(f"Skipped {error}")
            continue
        if evidence.size_warning and not shrunk:
            progress.warn(shrunk := f"{name}: {evidence.size_warning}")
        for warning in set(evidence.photo.warnings) - {FIRST_PAGE}:  # the data set has named those
            warned[warning].append(name)
        yield index, evidence, found
        progress.step("Evaluating", done, len(readable))
    for warning, files in sorted(warned.items()):
        progress.warn(f"{some(files, 3)}: {warning}")
