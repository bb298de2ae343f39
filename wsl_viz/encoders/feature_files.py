"""A slide's patch features, as CLAM and TRIDENT write them: .h5, .npz, or .pt read as weights only."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from scipy.spatial import KDTree

from wsl_viz.bag import Bag
from wsl_viz.errors import WslVizError, optional, reading_file
from wsl_viz.layouts import Coordinates
from wsl_viz.limits import MAX_FEATURE_VALUES, MAX_FEATURES

FEATURE_KEYS = ("features", "feats", "embeddings")
COORDINATE_KEYS = ("coords", "coordinates")
SIZE_KEYS = (
    "patch_size_level0", "patch_size", "patch_level", "downsample", "level0_magnification", "target_magnification",
)  # fmt: skip
USUAL_SIDE = 256  # for a single patch, which has no spacing


def read_feature_file(path: Path, name: str | None = None) -> Bag:
    """Features [N, D] in float32, or float16 if they were stored so, at their coordinates if the file has any."""
    name = name or str(path)
    suffix = path.suffix.lower()
    cause = f"the file is damaged, or is not a {suffix} file of plain {'tensors' if suffix == '.pt' else 'arrays'}"
    with reading_file(name, lambda _: cause):
        path.open("rb").close()  # h5py's own message for a missing file is long
        if suffix == ".pt":
            content = torch.load(path, map_location="cpu", weights_only=True)
            content = content if isinstance(content, Mapping) else {"features": content}
            return _bag({key: value for key, value in content.items() if value is not None}, {}, name)
        if suffix == ".npz":
            with np.load(path, allow_pickle=False) as arrays:
                return _bag({"features": arrays["arr_0"]} if arrays.files == ["arr_0"] else arrays, {}, name)
        with optional("h5py", name).File(path, "r") as file:
            owners = [file, *(file[key] for key in _keys(file, (*FEATURE_KEYS, *COORDINATE_KEYS)))]
            stated = {key: one.attrs[key] for one in owners for key in SIZE_KEYS if key in one.attrs}
            return _bag(file, stated, name)


def patch_side(stated: Mapping[str, Any], corners: np.ndarray) -> float:
    """In full-resolution pixels: from TRIDENT's or CLAM's attributes, or else the spacing of the nearest patches."""
    known = {key: float(np.ravel(value)[0]) for key, value in stated.items() if np.asarray(value).dtype.kind in "iuf"}
    known = {key: value for key, value in known.items() if 0 < value < np.inf}
    if "patch_size_level0" in known:
        return known["patch_size_level0"]
    if size := known.get("patch_size"):
        if "level0_magnification" in known and "target_magnification" in known:
            return size * known["level0_magnification"] / known["target_magnification"]
        if "downsample" in known or "patch_level" not in known:
            return size * known.get("downsample", 1)
    if len(places := np.unique(corners, axis=0)) < 2:
        return USUAL_SIDE
    gaps = KDTree(places).query(places[:: len(places) // 2000 + 1], k=2, p=np.inf)[0][:, 1]
    return float(np.quantile(gaps, 0.1, method="lower"))  # each piece of tissue may have a grid of its own


def _keys(arrays: Mapping[str, Any], names: Sequence[str]) -> list[str]:
    """The keys that have these names in any letter case, in the order of the names."""
    return [key for name in names for key in arrays if str(key).lower() == name]


def _bag(arrays: Mapping[str, Any], stated: Mapping[str, Any], name: str) -> Bag:
    if not (keys := _keys(arrays, FEATURE_KEYS)):
        held = ", ".join(map(str, list(arrays)[:5])) or "nothing"
        raise WslVizError(f"{name}: it has no array called 'features'; it holds {held}.")
    stored = arrays[keys[0]]
    shape = list(stored.shape)
    if len(shape) > 2:  # a batch of one, or a CNN's pooled [N, D, 1, 1]
        shape = [length for length in shape if length != 1]
        shape = [1] * (2 - len(shape)) + shape
    if 0 in shape:
        raise WslVizError(f"{name}: the bag is empty: it has no patches.")
    if len(shape) != 2:
        raise WslVizError(f"{name}: its features have the shape {shape}, where [patches, width] is needed.")
    if shape[1] > MAX_FEATURES or shape[0] * shape[1] > MAX_FEATURE_VALUES:
        limits = f"a width of {MAX_FEATURES:,} and {MAX_FEATURE_VALUES:,} values"
        raise WslVizError(f"{name}: {shape[0]:,} x {shape[1]:,} features are past the limits of {limits}.")
    features = _tensor(stored).reshape(shape)
    if features.is_complex():
        raise WslVizError(f"{name}: its features are complex numbers, where real ones are needed.")
    features = features if features.dtype == torch.float16 else features.float()
    if not all(end.isfinite() for end in features.aminmax()):
        raise WslVizError(f"{name}: some of its features are missing or infinite.")
    if not (keys := _keys(arrays, COORDINATE_KEYS)):
        return Bag.of(features)
    corners = np.atleast_2d(_tensor(arrays[keys[0]]).double().numpy().squeeze())
    if corners.shape != (len(features), 2) or not np.isfinite(corners).all():
        raise WslVizError(
            f"{name}: its {keys[0]} are {list(corners.shape)}, and {len(features):,} patches need an x and y."
        )
    stated = {key: np.asarray(arrays[key]) for key in SIZE_KEYS if key in arrays} | dict(stated)
    return Bag(features, Coordinates(corners, patch_side(stated, corners)))


def _tensor(stored: Any) -> torch.Tensor:
    if isinstance(stored, torch.Tensor):
        return stored.detach()
    values = np.asarray(stored)
    return torch.from_numpy(values.astype(values.dtype.newbyteorder("="), copy=False))
