"""Choosing a model and a folder of images, and queueing the job that labels them."""

from pathlib import Path

import streamlit as st

from wsl_viz.errors import WslVizError
from wsl_viz.masks.levels import ALL_LEVELS, DEFAULT_LEVEL, SAM_NOTE
from wsl_viz.ui.common.access import require_owner
from wsl_viz.ui.common.data_picker import stored_upload, typed_path
from wsl_viz.ui.common.jobs_panel import start_job
from wsl_viz.ui.common.model_picker import model_configs, pick_model
from wsl_viz.ui.common.navigation import take_request
from wsl_viz.ui.common.widgets import kept, tile_switch

_MODEL = "label-model"


def apply_form() -> None:
    require_owner()
    if not (configs := model_configs()):
        raise WslVizError("There is no model to apply: train or import one.")
    if (asked := take_request("apply")) and asked["model"] in configs:
        st.session_state[_MODEL] = asked["model"]
    model = pick_model("Model", configs, **kept(_MODEL))
    path = _folder()
    tile, start = tile_switch(configs[model], "label"), st.container()
    with st.expander("Advanced", icon=":material/tune:"):
        level = st.segmented_control(
            "Mask level",
            ALL_LEVELS,
            format_func=ALL_LEVELS.__getitem__,
            default=DEFAULT_LEVEL,
            required=True,
            help=SAM_NOTE,
            **kept("label-level"),
        )
        options = {
            "level": level,
            "tile": tile,
            "with_images": st.toggle(
                "Put the images in the zip", help="YOLO then trains on the set as it is.", **kept("label-with-images")
            ),
        }
    if start.button("Label the images", type="primary", icon=":material/play_arrow:"):
        if not (path and Path(path).is_dir()):
            raise WslVizError(f"{path}: no such folder." if path else "Give a folder's path, or upload some images.")
        start_job("export", f"{Path(path).name}, by {model}", {"images": path, "model": model} | options)


def _folder() -> str:
    options = {"default": "On this computer", "required": True, **kept("label-origin")}
    if st.segmented_control("Images", ["On this computer", "Upload"], **options) != "Upload":
        title = "A folder of images on this computer"
        return typed_path(st.text_input(title, placeholder="~/Pictures/parts", **kept("label-folder")))
    if folder := stored_upload("label-upload", "Images, or one zip of them", accept_multiple_files=True):
        count = sum(path.is_file() for path in Path(folder).rglob("*"))
        st.caption(f"{count:,} file{'s' * (count != 1)} uploaded. A new upload takes their place.")
    return folder
