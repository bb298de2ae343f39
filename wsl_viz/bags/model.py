"""A trained bag model, and its one file. docs/bags.md gives the format."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import numpy as np
import safetensors.numpy
from pydantic import BaseModel, Field, ValidationError
from safetensors import SafetensorError, safe_open
from scipy import sparse
from sklearn.base import clone
from sklearn.pipeline import Pipeline, make_pipeline

from wsl_viz.bags.bagset import UNLABELLED, BagSet, label_key
from wsl_viz.bags.columns import Columns
from wsl_viz.bags.leakage import without
from wsl_viz.bags.readers import read_bags
from wsl_viz.bags.recipes import METHODS, Recipe
from wsl_viz.bags.validation import decide
from wsl_viz.data.files import some
from wsl_viz.errors import WslVizError
from wsl_viz.storage import write_file
from wsl_viz.svm import BagScaler
from wsl_viz.svm.bag_index import Matrix

FORMAT = 2
READABLE = (1, FORMAT)  # format 2 only adds the multi-RBF kernel
_POSITIVE_WORDS = re.compile(r"y|yes|true|pos|positive|active|\+")


class BagModelConfig(BaseModel):
    format: int = FORMAT
    method: str
    kernel: Literal["linear", "rbf", "multi-rbf"]
    classes: tuple[str, ...] = Field(min_length=2)
    features: tuple[str, ...]
    left_out: dict[int, str] = Field(default_factory=dict)  # titles, by position among the training file's features
    settings: list[dict[str, float]]
    gamma: float | None = Field(default=None, gt=0, allow_inf_nan=False)
    radius: float | None = Field(default=None, gt=0, allow_inf_nan=False)


@dataclass(frozen=True, eq=False)
class BagPrediction:
    """One bag's class, and the evidence that decided it. With two classes, scores favour the positive one."""

    label: str
    score: float
    instance_scores: np.ndarray  # [instances], for the predicted class if there are more than two

    @property
    def h_plus(self) -> int:
        return int(self.instance_scores.argmax())

    @property
    def h_minus(self) -> int:
        return int(self.instance_scores.argmin())


@dataclass(frozen=True, eq=False)
class BagModel:
    """A trained classifier of bags, from `train_model` or `load_model`.

    Attributes
    ----------
    description : BagModelConfig
        Its `method`, `kernel`, `classes`, `features` and `settings`.
    pipeline : sklearn.pipeline.Pipeline
        A BagScaler, then a classifier whose labels are positions in `description.classes`.
    """

    description: BagModelConfig
    pipeline: Pipeline

    @property
    def title(self) -> str:
        """The method's name, as the app shows it."""
        return Recipe(self.description.method, self.description.kernel).title

    @property
    def n_features(self) -> int:
        """The length of an instance that it takes."""
        return int(self.pipeline[0].n_features_in_)

    def read(
        self, source: Path | bytes, name: str | None = None, columns: Columns | None = None, positive: str | None = None
    ) -> BagSet:
        """Read new bags, with or without labels, and without the features that were left out in training.

        Parameters
        ----------
        source, name, columns, positive
            As for `read_bags`.

        Returns
        -------
        BagSet
            Ready for `predict`.
        """
        width = self.n_features + len(self.description.left_out)
        return self._trimmed(read_bags(source, name, columns, positive, width, titles=self.description.features))

    def predict(self, data: BagSet) -> list[BagPrediction]:
        """Label bags.

        Parameters
        ----------
        data : BagSet
            Titled features are matched to the model's by title.

        Returns
        -------
        list of BagPrediction
            For each bag its `label`, `score` and `instance_scores`, and the positions `h_plus` and `h_minus`.
        """
        scaler, classifier = self.pipeline
        bags = scaler.transform(self._aligned(self._trimmed(data)))
        predictions = []
        classes, scores = decide(classifier.decision_function(bags))
        for chosen, score, instances in zip(classes, scores, classifier.instance_scores(bags), strict=True):
            # Of two classes with a row each, show the predicted one's, which need not mirror the other's.
            row = instances[:, chosen] if instances.shape[1] > 1 else instances[:, 0]
            mirrored = instances.shape[1] == 2 and chosen == 0
            predictions.append(BagPrediction(self.description.classes[chosen], float(score), -row if mirrored else row))
        return predictions

    def _trimmed(self, data: BagSet) -> BagSet:
        left_out, titles = self.description.left_out, data.features or [""] * data.n_features
        if data.features and self.description.features:
            unwanted = {title.casefold() for title in left_out.values()}
            extra = [at for at, title in enumerate(titles) if title.casefold() in unwanted]
        else:
            extra = [at for at in range(data.n_features) if at in left_out]
        if not extra or data.n_features - len(extra) != self.n_features:
            return data
        named = some(titles[at] or f"feature {at + 1}" for at in extra)
        data = replace(data, warnings=(*data.warnings, f"Left out {named}, as in training."))
        return without(data, extra)

    def _aligned(self, data: BagSet) -> list[Matrix]:
        """The bags with their features in the model's order, where both sides name them."""
        wanted, given = ([name.casefold() for name in side.features] for side in (self.description, data))
        if data.n_features != self.n_features:
            extra = [repr(name) for name in data.features if wanted and name.casefold() not in wanted]
            extra += [f"a second {name!r}" for at, name in enumerate(given) if wanted and name in given[:at]]
            absent = [repr(name) for name in self.description.features if given and name.casefold() not in given]
            faults = [f"{data.name}: {data.n_features:,} features, where the model takes {self.n_features:,}"]
            faults += [f"it was not trained on {some(extra)} (--ignore-column)"] * bool(extra)
            faults += [f"the table lacks {some(absent)}"] * bool(absent)
            raise WslVizError("; ".join(faults) + ".")
        if not wanted or not given or wanted == given:
            return data.bags
        position = {name: at for at, name in enumerate(given)}
        for name in self.description.features:
            if name.casefold() not in position or len(position) < len(given):
                raise WslVizError(f"{data.name}: no single column is titled {name!r}, which the model was trained on.")
        return [bag[:, [position[name] for name in wanted]] for bag in data.bags]


def train_model(data: BagSet, recipe: Recipe, seed: int = 0) -> BagModel:
    """Train on all the bags.

    Parameters
    ----------
    data : BagSet
        Labelled bags.
    recipe : Recipe
        The method and its kernel.
    seed : int, default=0
        Decides the inner folds that choose its settings.

    Returns
    -------
    BagModel
        In memory, until `save_model`.
    """
    pipeline, settings = recipe.train(data.bags, data.targets, seed)
    kernel = pipeline[-1].kernel
    known = {"method": recipe.method, "kernel": kernel, "classes": data.classes, "features": data.features}
    fitted = {"settings": settings, "gamma": getattr(pipeline[-1], "gamma_", None), "radius": pipeline[0].radius_}
    left_out = {column.feature: column.title for column in data.left_out if column.feature is not None}
    return BagModel(BagModelConfig.model_validate(known | fitted | {"left_out": left_out}), pipeline)


def applied_rows(data: BagSet, predictions: list[BagPrediction]) -> Iterator[list[object]]:
    """A header, then a row for each bag. h+ and h- count the bag's instances from 1."""
    yield ["bag", *["label"] * bool(data.classes), "predicted", "score", "h_plus", "h_minus"]
    for index, (bag, one) in enumerate(zip(data.ids, predictions, strict=True)):
        label = [data.classes[data.targets[index]]] if data.classes else []
        yield [bag, *label, one.label, round(one.score, 6), one.h_plus + 1, one.h_minus + 1]


def save_model(model: BagModel, path: Path) -> None:
    """Write a model as one safetensors file.

    Parameters
    ----------
    model : BagModel
        What `train_model` gave.
    path : Path
        The file, which is replaced whole or not at all.
    """
    scaler, classifier = model.pipeline
    arrays = {"mean": scaler.mean_, "scale": scaler.scale_, "intercept": classifier.intercept_}
    if model.description.kernel == "linear":
        arrays["coef"] = classifier.coef_
    else:
        vectors = classifier.support_vectors_
        arrays["dual_coef"] = classifier.dual_coef_
        arrays["support_vectors"] = vectors.toarray() if sparse.issparse(vectors) else vectors
    contiguous = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    write_file(path, safetensors.numpy.save(contiguous, {"wsl_viz_bags": model.description.model_dump_json()}))


def load_model(source: str | Path | bytes, name: str | None = None) -> BagModel:
    """Read a saved model. Nothing in the file is run.

    Parameters
    ----------
    source : str, Path or bytes
        The file that `save_model` wrote.
    name : str, optional
        The name to use in messages. By default, its path.

    Returns
    -------
    BagModel
        Ready to `read` and `predict`.
    """
    name = name or ("model" if isinstance(source, bytes) else str(source))
    description, arrays = _parse(source if isinstance(source, bytes) else Path(source).read_bytes(), name)

    def take(key: str, *shape: int) -> np.ndarray:
        """A finite array of this shape, where -1 stands for any length above 0."""
        array = arrays.get(key, np.empty(0))
        fits = array.ndim == len(shape) and all(want in (-1, has) for want, has in zip(shape, array.shape, strict=True))
        if not (fits and array.size and np.isfinite(array).all()) or (key == "scale" and not array.all()):
            raise WslVizError(f"{name}: the model's {key} is missing or damaged.")
        return array

    scaler, classifier = BagScaler(), clone(METHODS[description.method].estimator).set_params(kernel=description.kernel)
    scaler.mean_, scaler.radius_ = take("mean", len(description.features) or -1), description.radius
    width, n_classes = len(scaler.mean_), len(description.classes)
    scaler.scale_, scaler.n_features_in_, classifier.n_features_in_ = take("scale", width), width, width
    rows = 1 if n_classes == 2 and len(take("intercept", -1)) == 1 else n_classes
    classifier.classes_, classifier.intercept_ = np.arange(n_classes), take("intercept", rows)
    if description.kernel == "linear":
        classifier.coef_ = take("coef", rows, width)
    else:
        classifier.support_vectors_, classifier.gamma_ = take("support_vectors", -1, width), description.gamma
        classifier.dual_coef_ = take("dual_coef", rows, len(classifier.support_vectors_))
        if description.gamma is None:
            raise WslVizError(f"{name}: the model's gamma is missing.")
    return BagModel(description, make_pipeline(scaler, classifier))


def saved_title(path: Path) -> str:
    """A saved model's title, without reading its weights. A damaged one goes by its file's name."""
    with suppress(OSError, SafetensorError, ValueError, KeyError, TypeError), safe_open(path, "numpy") as file:
        description = BagModelConfig.model_validate_json(file.metadata()["wsl_viz_bags"])
        return Recipe(description.method, description.kernel).title
    return path.stem


def _parse(data: bytes, name: str) -> tuple[BagModelConfig, dict[str, np.ndarray]]:
    try:
        arrays = safetensors.numpy.load(data)
        # The library gives the metadata only of a file on disk. It is in the JSON that follows eight bytes of length.
        header = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])
        fields = json.loads(header["__metadata__"]["wsl_viz_bags"])
        version = fields["format"]
        description = BagModelConfig.model_validate(fields | {"format": FORMAT}) if version in READABLE else None
    except (SafetensorError, ValidationError, ValueError, KeyError, TypeError) as error:
        raise WslVizError(f"{name}: not a bag model of wsl-viz, or a damaged one.") from error
    if description is None:
        raise WslVizError(f"{name}: the model is in format {version!r}, and this version reads formats 1 to {FORMAT}.")
    if description.method not in METHODS:
        raise WslVizError(f"{name}: the model's method, {description.method!r}, is not known.")
    return description, arrays


def accuracy(
    classes: Sequence[str], data: BagSet, predicted: Sequence[str], positive: str | None = None
) -> tuple[float | None, list[str]]:
    """Per cent, or None if the labels cannot be matched to a model's `classes`; and what had to be assumed.

    `positive` is the file's label for the second of two classes.
    """
    meanings, warnings = _meanings(classes, [label for label in data.classes if label != UNLABELLED], positive)
    pairs = zip((meanings.get(data.classes[target]) for target in data.targets), predicted, strict=False)
    correct = [label == guess for label, guess in pairs if label is not None]
    return 100 * sum(correct) / len(correct) if correct else None, warnings


def _meanings(classes: Sequence[str], labels: Sequence[str], positive: str | None) -> tuple[dict[str, str], list[str]]:
    by_key = {label_key(name): name for name in classes}
    same = {label: by_key[label_key(label)] for label in labels if label_key(label) in by_key}
    unknown = some(repr(label) for label in labels if label not in same)
    binary = len(classes) == 2 and len(labels) <= 2
    if binary and positive:
        meanings = {label: classes[label_key(label) == label_key(positive)] for label in labels}
    elif not unknown:
        return same, []
    elif len(same) == len(classes):
        return same, [f"The accuracy leaves out the bags labelled {unknown}, which the model does not know."]
    elif binary and (ours := _signs(classes)) and (theirs := _signs(labels)):
        meanings = {label: classes[ours.index(sign)] for label, sign in zip(labels, theirs, strict=True)}
    else:
        advice = "; choose the positive label (--positive)" * binary
        return {}, [f"No accuracy is given, since the model knows {some(map(repr, classes))}, not {unknown}{advice}."]
    taken = [f"{label!r} for the model's {name!r}" for label, name in meanings.items() if same.get(label) != name]
    return meanings, [f"Took the label {' and '.join(taken)}."] if taken else []


def _signs(labels: Sequence[str]) -> list[bool] | None:
    """Which of one or two labels is the positive one, if their words or numbers show that."""
    keys = [label_key(label) for label in labels]
    says_no = [kind == 0 or (kind == 1 and number in (0, -1)) for kind, number, _ in keys]
    if sum(says_no) == 1:
        return [not one for one in says_no]
    return [True] if len(keys) == 1 and (keys[0][1] == 1 or _POSITIVE_WORDS.fullmatch(keys[0][2])) else None
