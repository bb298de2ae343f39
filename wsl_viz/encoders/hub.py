"""Finding a backbone's files: in a folder the user chose, in the hub's cache, or on the hub."""

import os
from difflib import get_close_matches
from pathlib import Path
from typing import NamedTuple

from huggingface_hub import try_to_load_from_cache
from huggingface_hub.errors import HFValidationError

from wsl_viz.encoders.download import Check, download
from wsl_viz.encoders.network import CONFIG, WEIGHTS
from wsl_viz.encoders.networks import check_config
from wsl_viz.encoders.weights import file_digest
from wsl_viz.errors import WslVizError
from wsl_viz.progress import SILENT, Progress


class Pin(NamedTuple):
    revision: str
    digest: str  # the SHA-256 of its weights


FILES = (CONFIG, WEIGHTS)
KNOWN_BACKBONES = {
    "dinov2-small": "facebook/dinov2-small",
    "dinov2-base": "facebook/dinov2-base",
    "dinov2-small-registers": "facebook/dinov2-with-registers-small",
    "vit-base": "google/vit-base-patch16-224",
    "siglip2-base": "google/siglip2-base-patch16-224",
    "resnet18": "timm/resnet18.a1_in1k",
    "resnet50": "timm/resnet50.a1_in1k",
    "resnet101": "timm/resnet101.a1_in1k",
    "vgg16": "timm/vgg16.tv_in1k",
}
PINS = {
    "facebook/dinov2-small": Pin(
        "ed25f3a31f01632728cabb09d1542f84ab7b0056", "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1"
    ),
    "facebook/dinov2-base": Pin(
        "f9e44c814b77203eaa57a6bdbbd535f21ede1415", "d73036b56966966d07975d696bde331762f37297e2f095de8cea0040c3aa0841"
    ),
    "facebook/sam2.1-hiera-tiny": Pin(
        "de431c4043854a71d8101e17995dfe596bf101a5", "48c14467e5cf9e51870511feb72c89688e82dd74523142c0538b663e193ac2a7"
    ),
    "google/vit-base-patch16-224": Pin(
        "3f49326eb077187dfe1c2a2bb15fbd74e6ab91e3", "1cea07110a4a47edc51420b2dda6f3b8b58e7256e8f44b4ea6aa9696162ccb5d"
    ),
    "facebook/dinov2-with-registers-small": Pin(
        "0d9846e56b43a21fa46d7f3f5070f0506a5795a9", "78e7f952c5af83cf6da38f08ff52b062bbe00c1adf39c4c7e0361969f27abae7"
    ),
    "google/siglip2-base-patch16-224": Pin(
        "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2", "612923381c76ec5a9bed335d1c48827e3f2e506ac31b044b63b2031fadee6a0b"
    ),
    "timm/resnet18.a1_in1k": Pin(
        "491b427b45c94c7fb0e78b5474cc919aff584bbf", "80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612"
    ),
    "timm/resnet50.a1_in1k": Pin(
        "767268603ca0cb0bfe326fa87277f19c419566ef", "773525d5821de224f8f30c33377b7a795d7863e08522698200d3217d3f2a41bb"
    ),
    "timm/vgg16.tv_in1k": Pin(
        "b8d8aa2dd860af9233c8c67385a8097fd6c35d3f", "57b026918159a6bf9faf8405c3a551903768e7138989d9c6224a14227203fad8"
    ),
}


def canonical_name(backbone: str) -> str:
    """The hub name for a short name or one of timm's, the absolute path for a folder, anything else as it is."""
    if backbone.lower() in KNOWN_BACKBONES:
        return KNOWN_BACKBONES[backbone.lower()]
    if (folder := Path(backbone).expanduser()).is_dir():
        return str(folder.resolve())
    name = backbone.removeprefix("hf-hub:").removeprefix("hf_hub:")
    return name if "/" in name or _local_copy(name) else _timm_names().get(name, name)


def backbone_folder(backbone: str, progress: Progress = SILENT, check: Check = check_config) -> Path:
    """The folder that holds FILES for a backbone, downloading them the first time."""
    name = canonical_name(backbone)
    if Path(name).is_absolute():
        if not Path(name).is_dir():
            raise WslVizError(f"{name}: there is no such backbone folder.")
        if missing := [file for file in FILES if not (Path(name) / file).is_file()]:
            raise WslVizError(f"{name}: the backbone folder has no {' and no '.join(missing)}.")
        return Path(name)
    pin = PINS.get(name)
    folder = _local_copy(name) or _cached_copy(name, pin) or download(name, pin and pin.revision, progress, check)
    if pin and file_digest(folder / WEIGHTS) != pin.digest:
        raise WslVizError(
            f"{folder / WEIGHTS}: these are not the weights of {name}, so they are damaged or were changed. Delete "
            f"{folder.parents[1] if folder.parent.name == 'snapshots' else folder}, and they are downloaded again."
        )
    return folder


def is_on_disk(backbone: str) -> bool:
    """Whether its files are on this machine. They are not verified, and nothing is downloaded."""
    name = canonical_name(backbone)
    if Path(name).is_absolute():
        return _is_whole(Path(name))
    revisions = [PINS[name].revision, "main"] if name in PINS else ["main"]
    return bool(_local_copy(name)) or any(_snapshot(name, revision) for revision in revisions)


def _local_copy(name: str) -> Path | None:
    root = os.environ.get("WSL_VIZ_BACKBONES")
    return next(filter(_is_whole, (Path(root) / name, Path(root) / Path(name).name)), None) if root else None


def _cached_copy(name: str, pin: Pin | None) -> Path | None:
    """Its folder in the hub's cache: the pinned revision, or the latest if that has the same weights."""
    if "/" not in name:
        close = get_close_matches(name.lower(), [*KNOWN_BACKBONES, *_timm_names()], n=1)
        raise WslVizError(
            f"There is no backbone {name!r}{f' (did you mean {close[0]}?)' if close else ''}: give one of "
            f"{', '.join(KNOWN_BACKBONES)}, a timm model, a hub name or a folder."
        )
    if pin and (pinned := _snapshot(name, pin.revision)):
        return pinned
    latest = _snapshot(name, "main")
    return latest if latest and (not pin or file_digest(latest / WEIGHTS) == pin.digest) else None


def _snapshot(name: str, revision: str) -> Path | None:
    try:
        cached = try_to_load_from_cache(name, WEIGHTS, revision=revision)
    except HFValidationError as error:
        raise WslVizError(f"There is no backbone {name!r}: it is neither a folder nor a hub name.") from error
    return Path(cached).parent if isinstance(cached, str) and _is_whole(Path(cached).parent) else None


def _is_whole(folder: Path) -> bool:
    return all((folder / file).is_file() for file in FILES)


def _timm_names() -> dict[str, str]:
    """Hub names, by timm's names with a tag and without."""
    import timm

    names = {name: f"timm/{name}" for name in timm.list_pretrained()}
    for architecture in {name.partition(".")[0] for name in names}:
        default = timm.get_pretrained_cfg(architecture)
        names[architecture] = f"timm/{architecture}.{default.tag}" if default.tag else f"timm/{architecture}"
    return names
