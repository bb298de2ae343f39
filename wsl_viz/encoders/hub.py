"""Finding a backbone's files: in a folder the user chose, in the hub's cache, or on the hub."""

import os
from pathlib import Path
from typing import Any

from huggingface_hub import hf_hub_download, try_to_load_from_cache
from tqdm import tqdm

from wsl_viz.errors import WslVizError
from wsl_viz.progress import SILENT, Progress

FILES = ("config.json", "model.safetensors")
KNOWN_BACKBONES = {
    "dinov2-small": "facebook/dinov2-small",
    "dinov2-base": "facebook/dinov2-base",
    "resnet18": "timm/resnet18.a1_in1k",
    "resnet50": "timm/resnet50.a1_in1k",
    "resnet101": "timm/resnet101.a1_in1k",
    "vgg16": "timm/vgg16.tv_in1k",
}


def canonical_name(backbone: str) -> str:
    """The hub name for a short name, the absolute path for a folder, anything else as it is."""
    if backbone.lower() in KNOWN_BACKBONES:
        return KNOWN_BACKBONES[backbone.lower()]
    folder = Path(backbone).expanduser()
    return str(folder.resolve()) if folder.is_dir() else backbone


def backbone_folder(backbone: str, progress: Progress = SILENT) -> Path:
    """The folder that holds FILES for a backbone, downloading them the first time."""
    name = canonical_name(backbone)
    if Path(name).is_absolute():
        if missing := [file for file in FILES if not (Path(name) / file).is_file()]:
            raise WslVizError(f"{name}: the backbone folder has no {' and no '.join(missing)}.")
        return Path(name)
    if local := os.environ.get("WSL_VIZ_BACKBONES"):
        for folder in (Path(local) / name, Path(local) / Path(name).name):
            if all((folder / file).is_file() for file in FILES):
                return folder
    if "/" not in name:
        raise WslVizError(
            f"There is no backbone {name!r}: give one of {', '.join(KNOWN_BACKBONES)}, a hub name or a folder."
        )
    try:
        return [_fetch(name, file, progress) for file in FILES][-1].parent
    except Exception as error:  # the hub client, its HTTP library and the disk each raise their own
        raise WslVizError(
            f"The backbone {name} is not on this machine and could not be downloaded ({type(error).__name__}): fetch "
            f"{' and '.join(FILES)} from https://huggingface.co/{name} into a folder named {Path(name).name}, and "
            "set WSL_VIZ_BACKBONES to the folder above it."
        ) from error


def _fetch(name: str, file: str, progress: Progress) -> Path:
    cached = try_to_load_from_cache(name, file)
    if isinstance(cached, str):
        return Path(cached)

    class Reporter(tqdm):
        def __init__(self, **options: Any) -> None:
            self.received = options.get("initial") or 0
            super().__init__(total=options.get("total"), disable=True)

        def update(self, n: float | None = 1) -> None:
            self.received += n or 0
            if self.total and self.total > 2**20:
                progress.step(f"Downloading {name} (MB)", int(self.received) >> 20, int(self.total) >> 20)

    return Path(hf_hub_download(name, file, tqdm_class=Reporter))
