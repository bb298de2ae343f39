"""Adding a model: one of our zips, a wildcat.pytorch checkpoint, or a classifier from a file, a folder or the hub."""

import re
import tempfile
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from wsl_viz.data.images import open_file
from wsl_viz.encoders.classifiers.classifier import Classifier, classifier_digest, probe_image
from wsl_viz.encoders.classifiers.folders import check_classifier, read_classifier
from wsl_viz.encoders.encoder import Encoder
from wsl_viz.encoders.hub import backbone_folder
from wsl_viz.errors import WslVizError
from wsl_viz.limits import MAX_SIZE, MIN_SIZE
from wsl_viz.models import weights as heads
from wsl_viz.models.archive import model_root, unpack_model, write_archive
from wsl_viz.models.catalog import model_draft
from wsl_viz.models.checkpoints import read_checkpoint
from wsl_viz.models.classifier_files import ClassifierFiles
from wsl_viz.models.classifiers import ClassNames, class_names, classifier_model
from wsl_viz.models.config import BUNDLED, first_fault
from wsl_viz.models.model import Model
from wsl_viz.models.state_dicts import Config
from wsl_viz.models.store import load_model, write_model
from wsl_viz.models.wildcat import is_wildcat, wildcat_model
from wsl_viz.pooling.adjustment import Adjustment
from wsl_viz.pooling.presets import PRESETS
from wsl_viz.progress import SILENT, Progress

_FILE_SUFFIXES = ".pt", ".pth", ".tar", ".ckpt", ".bin", ".safetensors", ".zip", ".pkl"


def import_model(
    file: str | Path | bytes,
    name: str,
    *,
    classes: ClassNames | None = None,
    maps: int | None = None,
    size: int | None = None,
    resize: int | None = None,
    mean: float | Sequence[float] | None = None,
    std: float | Sequence[float] | None = None,
    architecture: str | None = None,
    multi_label: bool | None = None,
    pooling: str | None = None,
    source: str | None = None,
    progress: Progress = SILENT,
    **settings: Any,
) -> Model:
    """Store an external classifier, or a model's zip, as a model. Nothing in it is run.

    Parameters
    ----------
    file : str, Path or bytes
        A state dict, a wildcat.pytorch checkpoint, a model's zip or folder, or the folder or hub name of a timm or
        transformers classifier.
    name : str
        The new model's name, which must not be in use.
    classes : list of str or dict, optional
        The outputs' names, as a list, a class_to_idx or an id2label. A network with one output takes one name, or the
        names of "no" and "yes". By default, those that the checkpoint holds.
    maps : int, optional
        M. A wildcat.pytorch checkpoint needs this or `classes`, since it stores only their product.
    size : int, optional
        The side of a checkpoint's input. By default 448 px for wildcat.pytorch, and the usual one for a classifier.
    resize : int, optional
        The shorter side that an image was resized to before its centre was cropped. By default nothing is cropped.
    mean, std : float or list of float, optional
        The input's normalisation, (pixels - mean) / std, for pixels from 0 to 1. By default, the architecture's.
    architecture : str, optional
        A checkpoint's, by a name of timm's or torchvision's, or the hub name or folder that it was tuned from. The
        usual ones are recognised.
    multi_label : bool, optional
        Whether a classifier's outputs go through a sigmoid each, and not a softmax.
    pooling : str, optional
        One of PRESETS. By default a classifier's own average, or for wildcat.pytorch k+ = k- = 20% and alpha = 0.7.
    source : str, optional
        What messages and the model's card call the file. By default, its name.
    progress : Progress, optional
        Receives the download's progress.
    **settings
        `k_plus`, `k_minus`, `alpha` and `beta`, as for `explain`, which adjust the pooling.

    Returns
    -------
    Model
        The stored model.
    """
    source = source or ("the file" if isinstance(file, bytes) else Path(file).name)
    asked, given = Adjustment(pooling, maps=maps, **settings), () if classes is None else classes
    if isinstance(given, list | tuple):
        given = [text for one in given if (text := str(one).strip())]
    names, description = class_names(given), f"Imported from {source}."
    colours = {key: value for key, value in (("mean", mean), ("std", std)) if value is not None}
    if size is not None and not MIN_SIZE <= size <= MAX_SIZE:
        raise WslVizError(f"The size must be from {MIN_SIZE} to {MAX_SIZE} px, not {size}.")
    if resize is not None and resize > 2 * MAX_SIZE:
        raise WslVizError(f"An image can be resized to {2 * MAX_SIZE} px at most, not {resize}.")
    with model_draft(name) as folder:
        found, backbone = _fetch(file, progress), folder / "backbone"
        if not _unpacked(found, folder, source):
            is_folder = isinstance(found, Path) and found.is_dir()
            weights, own_names = ({}, ()) if is_folder else read_checkpoint(found, source)
            with _naming(source, backbone):
                if is_wildcat(weights):
                    if resize or architecture or colours:
                        raise WslVizError("a wildcat.pytorch checkpoint is a ResNet with that code's preprocessing.")
                    model = wildcat_model(weights, backbone, names or own_names, size, asked, description)
                else:
                    if isinstance(found, Path) and is_folder:
                        files = ClassifierFiles.in_folder(found)
                    else:
                        files = ClassifierFiles.of_checkpoint(weights, architecture, progress)
                    facts = {"description": description, "cautions": files.write(backbone, size, resize, **colours)}
                    own = files.config | ({"id2label": own_names} if own_names else {})
                    facts["method"] = f"{files.architecture} classifier, imported"
                    model = _classifier(own, backbone, names or None, multi_label, asked, **facts)
            write_model(folder, model)
    return load_model(name)


def _fetch(file: str | Path | bytes, progress: Progress) -> bytes | Path:
    """The content, the file or the folder. A hub name is downloaded."""
    if isinstance(file, bytes):
        return file
    if (path := Path(file).expanduser()).is_dir() or path.is_file():
        return path
    if path.suffix.lower() in _FILE_SUFFIXES or not re.fullmatch(r"\w[\w.:-]*(/[\w.-]+)?", str(file), re.ASCII):
        raise WslVizError(f"{file}: there is no such file or folder.")
    return backbone_folder(str(file), progress, check_classifier)


def _unpacked(found: bytes | Path, folder: Path, source: str) -> bool:
    """Whether it is one of our own models, which is then in `folder`."""
    is_folder = isinstance(found, Path) and found.is_dir()
    with tempfile.TemporaryFile(dir=folder.parent) if is_folder else open_file(found) as stream:
        if isinstance(found, Path) and is_folder and (found / heads.WEIGHTS).is_file():
            write_archive(found, stream, patches=True)
        try:
            archive = zipfile.ZipFile(stream)
        except zipfile.BadZipFile:
            return False
        if (root := model_root(archive)) is not None:
            unpack_model(archive, root, folder, source)
    return root is not None


def _classifier(
    own: Config, folder: Path, classes: Sequence[str] | None, multi_label: bool | None, asked: Adjustment, **facts: Any
) -> Model:
    found = Classifier(*read_classifier(folder)).describe(probe_image())
    facts |= {
        "backbone": BUNDLED,
        "backbone_sha256": classifier_digest(folder),
        "pooling": asked.applied_to(PRESETS["average"]),
        "maps": asked.maps or 4,
    }
    return classifier_model(Encoder(str(folder), found.size), found, own, classes, multi_label, **facts)


@contextmanager
def _naming(source: str, draft: Path) -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        raise WslVizError(f"{source}: {first_fault(error)}.") from error
    except WslVizError as error:
        message = str(error).removeprefix(f"{draft}: ")
        raise WslVizError(message if source in message.partition(": ")[0] else f"{source}: {message}") from error
    except (KeyError, RuntimeError, ValueError, TypeError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise WslVizError(f"{source}: its weights cannot be used ({cause}).") from error
