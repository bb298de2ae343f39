"""Classes from words in Explore: what the class search may offer, the download's question, and saving."""

import streamlit as st
from xxhash import xxh3_64_hexdigest

from wsl_viz.errors import WslVizError
from wsl_viz.limits import MAX_EXPLORED_NAMES
from wsl_viz.models.catalog import free_name
from wsl_viz.models.model import Model
from wsl_viz.models.store import save_model
from wsl_viz.ui.common.access import classroom, require_owner
from wsl_viz.ui.common.model_picker import model_configs
from wsl_viz.ui.common.page import plain, showing_errors
from wsl_viz.ui.common.widgets import ProgressBar
from wsl_viz.ui.explore.session import ClassRequest, ExploreState
from wsl_viz.ui.explore.toolbar import show_saved
from wsl_viz.viewer.payload import Payload
from wsl_viz.words.phrases import Phrase, joined, read_phrases
from wsl_viz.words.typed import download_notice, from_words, is_ready, phrases_of, words_encoder

NOT_HERE = "This server does not have the model that turns words into classes, and visitors cannot download it."


def catalog() -> Payload:
    """Every installed model's classes, and whether new ones can be made."""
    models = {name: config.classes for name, config in model_configs().items()}
    content = {"models": models, "words": not classroom() or is_ready(words_encoder())}
    return content | {"id": xxh3_64_hexdigest(repr(content).encode())}


def follow_class_requests(state: ExploreState) -> None:
    """Choose the model that a link or the class search asked for. An error becomes a notice, and the view stays."""
    pending = state.class_requests
    try:
        _follow_link(state)
        while pending and (pending[0].model or _may_download(state)):
            request = pending[0]
            if not request.model:
                _open_words(state, request)
            elif request.model in state.models():
                state.choose_model(request.model)
                state.wanted_class = request.name
            pending.remove(request)
    except (WslVizError, OSError) as error:
        pending.clear()
        state.may_download_words = False
        state.notices = [str(error)]


def words_menu(state: ExploreState, model: Model) -> None:
    """For a model of typed classes that is not stored."""
    if model.folder or not (phrases := phrases_of(model)):
        return
    typed = ", ".join(map(str, phrases))
    with st.popover("Words", icon=":material/edit_note:"), showing_errors():
        key = f"typed-{typed}"
        st.text_input(
            "Classes",
            typed,
            key=key,
            help="Put commas between them. “wolf, not snow” counts snow against wolf.",
            on_change=lambda: state.class_requests.append(ClassRequest(words=st.session_state[key], afresh=True)),
        )
        if classroom():
            st.caption("In a classroom, your classes live in this tab and cannot be saved.")
            return
        with st.form("words-save", border=False):
            name = st.text_input("Name of the model").strip()
            if st.form_submit_button("Save as a model", type="primary"):
                _save(state, model, name or free_name(" and ".join(model.classes)))


def _follow_link(state: ExploreState) -> None:
    """A link never starts a download."""
    words = st.query_params.get("words") if st.session_state.get("arriving") else None
    if words and words != state.address.get("words") and is_ready(words_encoder()):
        state.unsaved = _model_of(read_phrases(words))


def _may_download(state: ExploreState) -> bool:
    """True too if nothing is missing. Otherwise the owner is asked."""
    encoder = words_encoder()
    if classroom() and not is_ready(encoder):
        raise WslVizError(NOT_HERE)
    if state.may_download_words or not (notice := download_notice(encoder)):
        return True

    @st.dialog("Classes from words", on_dismiss=state.class_requests.clear)
    def question() -> None:
        st.write(plain(f"{notice} It is downloaded once. Your photos and words stay on this machine."))
        with st.container(horizontal=True):
            state.may_download_words = st.button("Download it", type="primary", icon=":material/download:")
            st.button("Not now", on_click=state.class_requests.clear)
        if state.may_download_words or not state.class_requests:
            st.rerun()

    question()
    return False


def _open_words(state: ExploreState, request: ClassRequest) -> None:
    """New names join the typed classes that are on screen, or else those that this tab typed last."""
    models = () if request.afresh else (state.evidence and state.evidence.model, state.unsaved)
    earlier = next((phrases for model in models if model and (phrases := phrases_of(model))), [])
    # "not snow" alone is about the class that is chosen.
    chosen = state.evidence and phrases_of(state.evidence.model) and not request.afresh
    added = read_phrases(request.words, earlier[state.view.label] if chosen else None)
    phrases = joined(earlier, added)
    state.unsaved = model = _model_of(phrases)
    if state.model != model.name:
        state.choose_model(model.name)
    if len(earlier) == 1 < len(phrases):  # a lone class could only be compared with its own settings
        state.view = state.view.model_copy(update={"compare": "class"})
    state.notices, state.wanted_class = [], None if request.afresh else model.classes[phrases.index(added[0])]


def _model_of(phrases: list[Phrase]) -> Model:
    if sum(1 + len(phrase.unlike) for phrase in phrases) > MAX_EXPLORED_NAMES:
        raise WslVizError(f"Explore holds up to {MAX_EXPLORED_NAMES} typed names: take some away, under Words.")
    with ProgressBar() as bar, st.spinner("Reading the words…"):
        return from_words(list(map(str, phrases)), download=True, progress=bar)


def _save(state: ExploreState, model: Model, name: str) -> None:
    require_owner()
    show_saved(state, save_model(model, name))
    state.unsaved = None
    st.rerun()
