"""Links to a view. The browser keeps the address up to date, so Python reads it only on arrival."""

from collections.abc import Container

import streamlit as st
from xxhash import xxh32_hexdigest

from wsl_viz.data.files import storable
from wsl_viz.evidence.evidence import Evidence
from wsl_viz.examples import EXAMPLES, FIRST_EXAMPLE
from wsl_viz.ui.common.gallery import gallery, upload_token
from wsl_viz.ui.common.page import arriving
from wsl_viz.ui.explore.address import ALWAYS_WRITTEN, FIELDS, TOO_MANY, view_fields, with_field
from wsl_viz.ui.explore.session import ExploreState, Link, view_donors
from wsl_viz.words.typed import phrases_of

MODEL_COOKIE = "wsl_viz_model"
NO_PHOTO = "This view was of an uploaded photo, which is not here: a link holds no photo."


def model_cookie(state: ExploreState) -> str | None:
    """It tells a reload from somebody else's link, whose model does not become the visitor's choice."""
    return state.chosen_model and f"{MODEL_COOKIE}={_model_token(state.chosen_model)}"


def _model_token(name: str) -> str:
    return xxh32_hexdigest(storable(name).encode())


def update_evidence(state: ExploreState, models: list[str]) -> Evidence:
    """Bring the evidence in line with a link, a new upload, and the models that there are now."""
    address, photos = st.query_params.to_dict(), gallery()
    if arriving() and address.keys() & {"example", "upload", "model", "class", "scale", *FIELDS}:
        state.link = None if address == state.address else address  # Back, from another page, changes nothing
    if photos.arrived:
        state.choose_photo(photos.arrived)
        state.notices, photos.arrived = [], None
        if any(map(photos.find, state.missing_uploads)):
            state.link = state.link_to_upload
    state.forget_missing(models)
    evidence = state.refresh() if state.link is None else _follow(state, state.link, models)
    state.link, state.address = None, _link_to(state, evidence)
    return evidence


def _follow(state: ExploreState, link: Link, models: list[str]) -> Evidence:
    def refuse(name: str) -> None:
        error = (
            "were too many for an address" if link[name] == TOO_MANY else f"(“{link[name][:60]}”) cannot be used here"
        )
        state.notices.append(f"The link's {name} {error}, so the default is shown.")

    def known(name: str, choices: Container[str]) -> bool:
        if name in link and link[name] not in choices:
            refuse(name)
        return name in link and link[name] in choices

    state.reset_view()
    # A link from before `upload` was written has every other field.
    of_upload = "upload" in link or ("example" not in link and link.keys() >= {"model", "class", *ALWAYS_WRITTEN})
    upload = gallery().find(link.get("upload", ""))
    state.link_to_upload = link
    if of_upload and not upload:
        state.notices.append(NO_PHOTO + " Upload the same file to see it again." * ("upload" in link))
        link = {name: link[name] for name in ("model", "scale", "beta", *ALWAYS_WRITTEN) if name in link}
    photo = upload or (link["example"] if known("example", EXAMPLES) else FIRST_EXAMPLE)
    state.linked_model = None
    state.choose_photo(photo)
    # Only a listed name: an address must not be able to point at a folder of the server's.
    if known("model", models):
        # A link to a model alone is for the visitor's photos. So is a reload under the model that they chose.
        is_reload = st.context.cookies.get(MODEL_COOKIE) == _model_token(link["model"])
        if is_reload or not (of_upload or "example" in link):
            state.chosen_model = link["model"]
        elif photo in EXAMPLES and link["model"] != EXAMPLES[photo].model:
            state.linked_model = link["model"]
        state.model = link["model"]
    state.scale = None
    state.view = state.view.model_copy(update={"tile": {"True": True, "False": False}.get(link.get("tile", ""))})
    evidence = state.refresh()
    if known("scale", [str(scale) for scale in range(len(evidence.model.config.scales))]):
        state.scale = int(link["scale"])
        evidence = state.refresh()
    view = state.view
    for name in (name for name in FIELDS if name in link):
        try:
            view = with_field(view, name, link[name], evidence, models)
        except ValueError:
            refuse(name)
    classes = evidence.model.classes
    label = classes.index(link["class"]) if known("class", classes) else view.pooled(evidence).ranking[0]
    state.view, state.edits[photo] = view.model_copy(update={"label": label}), view.edits
    needed = [state.link_to_upload.get("upload", ""), *view_donors(view)]
    state.missing_uploads = [token for token in needed if token and not gallery().find(token)]
    # The link's sliders are for its model: they are not the visitor's own, to be carried to another.
    state.opened_with = {name: getattr(view, name) for name in state.opened_with}
    return evidence


def _link_to(state: ExploreState, evidence: Evidence) -> Link:
    view, config = state.view, evidence.model.config
    link = {"example": view.photo} if view.photo in EXAMPLES else {"upload": upload_token(gallery()[view.photo])}
    link |= {"model": state.model, "class": config.classes[view.label]}
    if not evidence.model.folder and (phrases := phrases_of(evidence.model)):
        link["words"] = ",".join(map(str, phrases))
    if len(config.scales) > 1:
        link["scale"] = str(evidence.scale)
    return link | view_fields(view, evidence)
