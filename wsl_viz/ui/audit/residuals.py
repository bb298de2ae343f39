"""The Audit page for a model of numbers: the labels with the largest held-out residuals."""

import streamlit as st

from wsl_viz.data.files import storable
from wsl_viz.encoders.feature_store import decode
from wsl_viz.exports.audit_report import SHOWN, ResidualAudit
from wsl_viz.models.model import Model
from wsl_viz.ui.common.access import require_owner
from wsl_viz.ui.common.memo import memoize
from wsl_viz.ui.common.navigation import open_in_explore
from wsl_viz.ui.common.page import plain, showing_errors
from wsl_viz.ui.common.pictures import SIDE, image_card
from wsl_viz.ui.common.selection import Selection
from wsl_viz.ui.common.widgets import ProgressBar, download_button


def show_residuals(selection: Selection, model: Model) -> None:
    require_owner()

    def compute() -> ResidualAudit:
        with ProgressBar() as bar:
            return ResidualAudit.of(selection.read(bar), model, selection.split, bar)

    audit = memoize(st.session_state, "audit-residuals", (selection, model.config.weights_sha256), compute)
    suspects = [one for one in audit.suspects[:SHOWN] if one.residual]
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(
            "**Suspect labels.** These differ most from the prediction of a model that was not trained on them. "
            "Correct a wrong one in your table, and train again."
            if suspects
            else "**No label is suspect.** Each equals the prediction of a model that was not trained on it.",
            width="stretch",
        )
        download_button("CSV", audit.to_csv, f"{model.name}-images.csv")
    st.space("xsmall")
    grid = st.grid(6, min_column_width=150, gap="small")
    for place, one in enumerate(suspects):
        with grid.cell(), showing_errors():
            file = storable(audit.file(one))
            caption = f"{plain(one.target)}: **{one.label:g}**, estimated {plain(one.estimate)}  \n{plain(file)}"
            if image_card(decode(one.sample).within(SIDE), f"suspect-{place}", file, caption):
                open_in_explore(model.name, [image.path for image in one.sample.members] or one.path, one.target)
