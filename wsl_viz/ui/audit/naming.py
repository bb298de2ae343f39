"""The box whose words name an audit's concepts."""

import streamlit as st

from wsl_viz.ui.access import require_owner
from wsl_viz.ui.audit.session import Work
from wsl_viz.ui.bar import Bar
from wsl_viz.ui.page import plain, showing_errors
from wsl_viz.words.typed import download_notice, from_words, words_encoder


def naming_button(work: Work) -> None:
    with st.popover("Name concepts", icon=":material/label:"), showing_errors():
        with st.form("audit-naming", border=False):
            words = st.text_input("Each takes the word that fits it, if one does", placeholder="snow, grass, sky, dog")
            if notice := download_notice(words_encoder()):
                st.caption(plain(notice))
            pressed = st.form_submit_button("Download it, and name them" if notice else "Name them", type="primary")
        if pressed:
            require_owner()
            bar = Bar()
            with st.spinner("Reading the words…"):
                work.audit = work.audit.first.named(from_words(words, download=True, progress=bar), bar)
            work.audits.clear()  # the corrections are made again, on the audit that has the names
            st.rerun()
        if work.audit.names is not None:
            st.caption(f"{len(work.audit.names)} of {len(work.audit.concepts.ids)} concepts fit a word.")
