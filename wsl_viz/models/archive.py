"""A model's folder as one zip, to download and to upload."""

import io
import re
import shutil
import zipfile
import zlib
from pathlib import Path, PurePosixPath
from typing import IO

from wsl_viz.encoders.encoder import FEATURE_FILES
from wsl_viz.encoders.hub import FILES, KNOWN_BACKBONES
from wsl_viz.encoders.network import PREPROCESSOR
from wsl_viz.errors import WslVizError
from wsl_viz.models.config import BUNDLED, ModelConfig, read_config
from wsl_viz.models.store import load_model

PATCHES = "patches/"
MEMBERS = re.compile(
    r"(config|images|marks)\.json|weights\.safetensors|README\.md|patches/\d+-\d+\.jpg"
    r"|backbone/((preprocessor_)?config\.json|model\.safetensors)",
    re.ASCII,
)
MAX_MODEL_BYTES = 4 * 2**30
MAX_SMALL_FILE_BYTES = 16 * 2**20  # for all but the weights
MAX_PACKING = 20  # real weights pack to about nine tenths of their size


def pack_model(folder: Path, patches: bool = False) -> bytes:
    write_archive(folder, buffer := io.BytesIO(), patches)
    return buffer.getvalue()


def write_archive(folder: Path, target: Path | IO[bytes], patches: bool = False) -> None:
    """Zip a model. `patches` adds crops of its training photos. A backbone that is not public is included."""
    stored = read_config(folder)
    config = _without_folders(stored)
    names = (path.relative_to(folder).as_posix() for path in sorted(folder.rglob("*")))
    files = {name: folder / name for name in names if MEMBERS.fullmatch(name) and (patches or PATCHES not in name)}
    with zipfile.ZipFile(target, "w") as archive:
        if config.backbone not in (BUNDLED, FEATURE_FILES, *KNOWN_BACKBONES.values()):
            source = load_model(folder).encoders[0].load().folder
            files |= {f"backbone/{name}": source / name for name in (*FILES, PREPROCESSOR) if (source / name).exists()}
            config = config.model_copy(update={"backbone": BUNDLED})
        if config != stored:
            archive.writestr("config.json", config.model_dump_json(indent=1))
            del files["config.json"]
        for name, path in files.items():
            archive.write(path, name)


def _without_folders(config: ModelConfig) -> ModelConfig:
    """The files that training read keep their names alone, since a path may name a user or a patient."""
    training = dict(config.training)
    training |= {key: Path(training[key]).name for key in ("marks", "start") if training.get(key)}
    if training.get("add"):
        training["add"] = [Path(table).name for table in training["add"]]
    return config.model_copy(update={"training": training})


def is_safetensors(start: bytes) -> bool:
    """Whether a file starts as safetensors does: eight bytes of length, then JSON."""
    return start[8:9] == b"{"


def model_root(archive: zipfile.ZipFile) -> PurePosixPath | None:
    """The folder within a zip that holds a model, if one does."""
    paths = [PurePosixPath(name) for name in archive.namelist()]
    return next((path.parent for path in paths if path.name == "weights.safetensors"), None)


def check_packing(archive: zipfile.ZipFile, source: str) -> None:
    """Refuse a small file that would unpack into gigabytes. PyTorch's own files are zips too."""
    members = archive.infolist()
    packed, unpacked = sum(info.compress_size for info in members), sum(info.file_size for info in members)
    if unpacked > 4 * MAX_SMALL_FILE_BYTES + MAX_PACKING * packed:
        raise WslVizError(
            f"{source}: its {packed >> 10:,} KB unpack to {unpacked >> 20:,} MB, which is too much for real weights."
        )


def unpack_model(archive: zipfile.ZipFile, root: PurePosixPath, folder: Path, source: str) -> None:
    """Write only the files that a model may hold, then check that it loads and names no place of its own choosing."""
    members = {
        name: info
        for info in archive.infolist()
        if PurePosixPath(info.filename).is_relative_to(root)
        and MEMBERS.fullmatch(name := str(PurePosixPath(info.filename).relative_to(root)))
    }
    if sum(info.file_size for info in members.values()) > MAX_MODEL_BYTES:
        raise WslVizError(f"{source}: it unpacks to more than the limit of {MAX_MODEL_BYTES >> 30} GB for a model.")
    check_packing(archive, source)
    try:
        # The small files are checked before the large ones are read.
        large = {name: info for name, info in members.items() if name.endswith(".safetensors")}
        for name in members.keys() - large.keys():
            if members[name].file_size > MAX_SMALL_FILE_BYTES:
                raise WslVizError(f"its {name} is past the limit of {MAX_SMALL_FILE_BYTES >> 20} MB.")
            _extract(archive, members[name], folder / name)
        config = read_config(folder)
        if (backbone := config.backbone) not in (BUNDLED, FEATURE_FILES, *KNOWN_BACKBONES.values()):
            raise WslVizError(f"an uploaded model must carry its backbone or name a known one, not {backbone!r}.")
        if not {scale.guide for scale in config.scales} <= {None, *KNOWN_BACKBONES.values()}:
            raise WslVizError("an uploaded model's guide must be a known backbone.")
        for name, info in large.items():
            with archive.open(info) as packed:
                if not is_safetensors(packed.read(9)):
                    raise WslVizError(f"its weights cannot be read: {name} is not a safetensors file.")
            _extract(archive, info, folder / name)
        model = load_model(folder)
        if backbone == BUNDLED:
            model.backbone()
    except (WslVizError, zipfile.BadZipFile, zlib.error, RuntimeError, EOFError) as error:
        raise WslVizError(f"{source}: {str(error).replace(str(folder), 'the model')}") from error


def _extract(archive: zipfile.ZipFile, member: zipfile.ZipInfo, target: Path) -> None:
    target.parent.mkdir(exist_ok=True)
    with archive.open(member) as packed, target.open("wb") as unpacked:
        shutil.copyfileobj(packed, unpacked)
