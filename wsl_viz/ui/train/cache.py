"""The feature cache's size, and a way to clear it."""

import streamlit as st

from wsl_viz.encoders.cache import cache_bytes, cache_limit, clear_cache
from wsl_viz.errors import WslVizError
from wsl_viz.jobs import list_jobs
from wsl_viz.ui.access import require_owner


def cache_controls() -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        size = st.empty()
        cleared = st.button("Clear", icon=":material/delete_sweep:", size="small", type="tertiary")
    try:
        if cleared:
            require_owner()
            if any(job.active for job in list_jobs(["train", "evaluate", "study"])):
                raise WslVizError("A job is using the cache: clear it once the job has ended.")
            clear_cache()
    finally:
        size.caption(
            f"Feature cache: {cache_bytes() / 2**20:,.0f} MB of {cache_limit() / 2**30:g} GB",
            help="With an image's features kept, training again with another k, α or M takes seconds.",
            width="content",
        )
