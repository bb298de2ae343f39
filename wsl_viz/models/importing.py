"""Adding a model: one of our zips, a wildcat.pytorch checkpoint, or a classifier from a file, a folder or the hub."""

import io
import re
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from wsl_viz.encoders.classifiers.classifier import Classifier, probe_image
from wsl_viz.encoders.classifiers.folders import check_classifier, read_classifier
from wsl_viz.encoders.encoder import Encoder
from wsl_viz.encoders.hub import backbone_folder
from wsl_viz.encoders.network import WEIGHTS
from wsl_viz.encoders.weights import file_digest
from wsl_viz.errors import WslVizError
from wsl_viz.limits import MAX_SIZE, MIN_SIZE
from wsl_viz.models import weights as heads
from wsl_viz.models.archive import model_root, pack_model, unpack_model
from wsl_viz.models.catalog import publishing
from wsl_viz.models.classifiers import classifier_model
from wsl_viz.models.config import BUNDLED, first_fault
from wsl_viz.models.imported import ClassifierFiles
from wsl_viz.models.model import Model
from wsl_viz.models.state_dicts import read_weights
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
    classes: Sequence[str] | None = None,
    maps: int | None = None,
    size: int | None = None,
    resize: int | None = None,
    architecture: str | None = None,
    multi_label: bool | None = None,
    pooling: str | None = None,
    source: str | None = None,
    progress: Progress = SILENT,
    **settings: Any,
) -> Model:
    """Store somebody else's classifier, or a model's zip, as a model. Nothing in it is run.

    Parameters
    ----------
    file : str, Path or bytes
        A state dict, a wildcat.pytorch checkpoint, a model's zip or folder, or the folder or hub name of a timm or
        transformers classifier.
    name : str
        The new model's, which must not be taken.
    classes : list of str, optional
        The outputs' names. A network with one output takes one name, or the names of "no" and "yes".
    maps : int, optional
        M. A wildcat.pytorch checkpoint needs this or `classes`, since it stores only their product.
    size : int, optional
        The side of a checkpoint's input. By default 448 px for wildcat.pytorch, and the usual one for a classifier.
    resize : int, optional
        The shorter side that an image was resized to before its centre was cropped. By default nothing is cropped.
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
        Is told of a download.
    **settings
        `k_plus`, `k_minus`, `alpha` and `beta`, as for `explain`, which adjust the pooling.

    Returns
    -------
    Model
        The stored model.
    """
    source = source or ("the file" if isinstance(file, bytes) else Path(file).name)
    asked, names = Adjustment(pooling, maps=maps, **settings), [one.strip() for one in classes or () if one.strip()]
    description = f"Imported from {source}."
    if size is not None and not MIN_SIZE <= size <= MAX_SIZE:
        raise WslVizError(f"The size must be from {MIN_SIZE} to {MAX_SIZE} px, not {size}.")
    with publishing(name) as folder:
        found, backbone = _fetch(file, progress), folder / "backbone"
        if isinstance(found, bytes) and _unpacked(found, folder, source):
            model = None
        elif isinstance(found, bytes) and is_wildcat(weights := read_weights(found, source)):
            with _naming(source, backbone):
                if resize or architecture:
                    raise WslVizError("a wildcat.pytorch checkpoint is a ResNet that sees the whole image.")
                model = wildcat_model(weights, backbone, names, size, asked, description)
        else:
            with _naming(source, backbone):
                if isinstance(found, Path):
                    files = ClassifierFiles.in_folder(found)
                else:
                    files = ClassifierFiles.of_checkpoint(weights, architecture, progress)
                facts = {"description": description, "cautions": files.write(backbone, size, resize)}
                model = _classifier(files, backbone, names or None, multi_label, asked, **facts)
        if model:
            write_model(folder, model)
    return load_model(name)


def _fetch(file: str | Path | bytes, progress: Progress) -> bytes | Path:
    """A file's content, or a classifier's folder."""
    if isinstance(file, bytes):
        return file
    path = Path(file).expanduser()
    if path.is_dir():
        return pack_model(path) if (path / heads.WEIGHTS).is_file() else path
    if path.exists():
        return path.read_bytes()
    if path.suffix.lower() in _FILE_SUFFIXES or not re.fullmatch(r"\w[\w.:-]*(/[\w.-]+)?", str(file), re.ASCII):
        raise WslVizError(f"{file}: there is no such file or folder.")
    return backbone_folder(str(file), progress, check_classifier)


def _unpacked(content: bytes, folder: Path, source: str) -> bool:
    try:
        archive = zipfile.ZipFile(io.BytesIO(content))
    except zipfile.BadZipFile:
        return False
    if (root := model_root(archive)) is not None:
        unpack_model(archive, root, folder, source)
    return root is not None


def _classifier(
    files: ClassifierFiles,
    folder: Path,
    classes: Sequence[str] | None,
    multi_label: bool | None,
    asked: Adjustment,
    **facts: Any,
) -> Model:
    found = Classifier(*read_classifier(folder)).describe(probe_image())
    facts |= {
        "method": f"{files.architecture} classifier, imported",
        "backbone": BUNDLED,
        "backbone_sha256": file_digest(folder / WEIGHTS),
        "pooling": asked.applied_to(PRESETS["average"]),
        "maps": asked.maps or 4,
    }
    return classifier_model(Encoder(str(folder), found.size), found, files.config, classes, multi_label, **facts)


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
