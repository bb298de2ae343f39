"""Classes from words in Explore: what the class search may offer, the download's question, and saving."""

import streamlit as st
from xxhash import xxh3_64_hexdigest

from wsl_viz.errors import WslVizError
from wsl_viz.limits import MAX_EXPLORED_NAMES
from wsl_viz.models.catalog import list_models
from wsl_viz.models.model import Model
from wsl_viz.models.store import save_model
from wsl_viz.ui.access import classroom, require_owner
from wsl_viz.ui.bar import Bar
from wsl_viz.ui.explore.session import Explorer
from wsl_viz.ui.explore.wishes import Wish, Wishes
from wsl_viz.ui.models.names import check_not_promised, free_name
from wsl_viz.ui.page import plain, showing_errors
from wsl_viz.viewer.payload import Payload
from wsl_viz.words.phrases import Phrase, joined, read_phrases
from wsl_viz.words.typed import download_notice, from_words, is_ready, phrases_of, words_encoder

NOT_HERE = "This server does not have the model that turns words into classes, and visitors cannot download it."


def catalog() -> Payload:
    """Every installed model's classes, and whether new ones can be made."""
    models = {entry.name: entry.config.classes for entry in list_models() if entry.config}
    content = {"models": models, "words": not classroom() or is_ready(words_encoder())}
    return content | {"id": xxh3_64_hexdigest(repr(content).encode())}


def follow_wishes(state: Explorer) -> None:
    """Choose the model that a link or the class search asked for. A fault is a notice, and the view stays as it was."""
    pending = state.wishes.pending
    try:
        _follow_link(state)
        while pending and (pending[0].model or _may_download(state.wishes)):
            wish = pending[0]
            if not wish.model:
                _open_words(state, wish)
            elif wish.model in state.models():
                state.choose_model(wish.model)
                state.wanted_class = wish.name
            pending.remove(wish)
    except (WslVizError, OSError) as error:
        pending.clear()
        state.wishes.agreed, state.notices = False, [str(error)]


def words_menu(state: Explorer, model: Model) -> None:
    """For a model of typed classes that is not stored."""
    if model.folder or not (phrases := phrases_of(model)):
        return
    typed = ", ".join(map(str, phrases))
    with st.popover("Words", icon=":material/edit_note:"), showing_errors():
        key = f"typed-{typed}"
        st.text_input(
            "Classes", typed, key=key, help="Commas part them. “wolf, not snow” counts snow against wolf.",
            on_change=lambda: state.wishes.pending.append(Wish(words=st.session_state[key], afresh=True)),
        )  # fmt: skip
        if classroom():
            st.caption("In a classroom, your classes live in this tab and cannot be saved.")
            return
        with st.form("words-save", border=False):
            name = st.text_input("Name of the model").strip()
            if st.form_submit_button("Save as a model", type="primary"):
                _save(state, model, name or free_name(" and ".join(model.classes)))


def _follow_link(state: Explorer) -> None:
    """A link never starts a download."""
    words = st.query_params.get("words") if st.session_state.get("arriving") else None
    if words and words != state.address.get("words") and is_ready(words_encoder()):
        state.unsaved = _model_of(read_phrases(words))


def _may_download(wishes: Wishes) -> bool:
    """True too if nothing is missing. Otherwise the owner is asked."""
    encoder = words_encoder()
    if classroom() and not is_ready(encoder):
        raise WslVizError(NOT_HERE)
    if wishes.agreed or not (notice := download_notice(encoder)):
        return True

    @st.dialog("Classes from words", on_dismiss=wishes.pending.clear)
    def question() -> None:
        st.write(plain(f"{notice} It is downloaded once. Your photos and words stay on this machine."))
        with st.container(horizontal=True):
            wishes.agreed = st.button("Download it", type="primary", icon=":material/download:")
            st.button("Not now", on_click=wishes.pending.clear)
        if wishes.agreed or not wishes.pending:
            st.rerun()

    question()
    return False


def _open_words(state: Explorer, wish: Wish) -> None:
    """New names join the typed classes that are on screen, or else those that this tab typed last."""
    models = () if wish.afresh else (state.evidence and state.evidence.model, state.unsaved)
    earlier = next((phrases for model in models if model and (phrases := phrases_of(model))), [])
    # "not snow" alone is about the class that is chosen.
    chosen = state.evidence and phrases_of(state.evidence.model) and not wish.afresh
    added = read_phrases(wish.words, earlier[state.view.label] if chosen else None)
    phrases = joined(earlier, added)
    state.unsaved = model = _model_of(phrases)
    if state.model != model.name:
        state.choose_model(model.name)
    if len(earlier) == 1 < len(phrases):  # a lone class could only be compared with its own settings
        state.view = state.view.model_copy(update={"compare": "class"})
    state.notices, state.wanted_class = [], None if wish.afresh else model.classes[phrases.index(added[0])]


def _model_of(phrases: list[Phrase]) -> Model:
    if sum(1 + len(phrase.unlike) for phrase in phrases) > MAX_EXPLORED_NAMES:
        raise WslVizError(f"Explore holds up to {MAX_EXPLORED_NAMES} typed names: take some away, under Words.")
    bar = Bar()
    with st.spinner("Reading the words…"):
        model = from_words(list(map(str, phrases)), download=True, progress=bar)
    bar.slot.empty()
    return model


def _save(state: Explorer, model: Model, name: str) -> None:
    require_owner()
    check_not_promised(name)
    saved, state.unsaved = save_model(model, name), None
    state.choose_model(saved.name)
    st.toast(plain(f"Saved as the model “{saved.name}”."), icon=":material/check:")
    st.rerun()
