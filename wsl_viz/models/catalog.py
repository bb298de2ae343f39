"""The models on this machine, by name. Listing them loads no weights."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count, takewhile
from pathlib import Path

from pathvalidate import is_valid_filename

from wsl_viz.errors import WslVizError
from wsl_viz.jobs import list_jobs
from wsl_viz.models.config import ModelConfig, read_config
from wsl_viz.storage import APP_ROOT, home, remove_folder, replacing_folder

DEFAULT_MODEL = "voc"
SHIPPED = APP_ROOT / "models"


@dataclass(frozen=True)
class Entry:
    """A model's folder, with its config or with the reason that it cannot be read."""

    folder: Path
    config: ModelConfig | None
    error: str = ""

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def shipped(self) -> bool:
        return self.folder.parent == SHIPPED


def list_models() -> list[Entry]:
    entries = []
    for folder in _folders():
        try:
            entries.append(Entry(folder, read_config(folder)))
        except WslVizError as error:
            entries.append(Entry(folder, None, str(error)))
    return entries


def model_folder(model: str | Path) -> Path:
    """The folder of a model given by name or by path."""
    known = _folders()
    if isinstance(model, str) and (named := [folder for folder in known if folder.name.casefold() == model.casefold()]):
        return named[0]
    if (Path(model) / "config.json").is_file():
        return Path(model).resolve()
    raise WslVizError(f"{model}: no model has this name or folder; choose from {', '.join(f.name for f in known)}.")


def check_new_name(name: str, overwrite: bool = False) -> Path:
    """The folder that a new model called `name` would get, if the name is safe and free."""
    if not is_valid_filename(name, platform="universal", max_len=100) or name != name.strip() or name[0] in ".-":
        raise WslVizError(
            f"{name!r} cannot be a model's name: use up to 100 letters, digits, spaces and dashes, starting with a "
            "letter or digit."
        )
    if name.casefold() in _reserved_names():
        raise WslVizError(f"A model called {name!r} is already being trained: choose another name.")
    for folder in _folders():
        if folder.name.casefold() == name.casefold():
            if folder.parent == SHIPPED or not overwrite:
                raise WslVizError(f"A model called {folder.name!r} already exists: choose another name.")
            return folder
    return home() / "models" / name


def free_name(wanted: str) -> str:
    """A valid name like `wanted` that no model has, or is about to have."""
    stem = re.sub(r"[^\w -]+", "-", wanted)[:60].strip("- ") or "model"
    taken = _reserved_names() | {folder.name.casefold() for folder in _folders()}
    names = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
    return next(name for name in names if name.casefold() not in taken)


@contextmanager
def model_draft(name: str, overwrite: bool = False) -> Iterator[Path]:
    """Yield a hidden, empty folder, which becomes the model `name` if the block succeeds."""
    with replacing_folder(check_new_name(name, overwrite)) as draft:
        yield draft
        check_new_name(name, overwrite)  # another process may have taken the name meanwhile


def rename_model(name: str, new_name: str) -> None:
    folder = _own_folder(name)
    recased = new_name.casefold() == name.casefold()
    folder.rename(check_new_name(new_name, overwrite=recased).with_name(new_name))


def delete_model(name: str) -> None:
    remove_folder(_own_folder(name))


def _own_folder(name: str) -> Path:
    for folder in _folders():
        if folder.name == name and folder.parent != SHIPPED:
            return folder
    raise WslVizError(f"{name!r} is not one of your own models.")


def _folders() -> list[Path]:
    found = [
        folder for root in (SHIPPED, home() / "models") for folder in sorted(root.glob("[!.]*")) if folder.is_dir()
    ]
    return sorted(found, key=lambda folder: folder.name != DEFAULT_MODEL)


def _reserved_names() -> set[str]:
    """The names of the queued and running training jobs, casefolded. A job sees only those that are ahead of it."""
    queue = sorted((job for job in list_jobs(["train"]) if job.active), key=lambda job: job.ticket)
    return {job.params["name"].casefold() for job in takewhile(lambda job: job.token not in sys.argv, queue)}
