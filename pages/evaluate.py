"""Score a model on labelled data, and rerun the thesis's analyses on it."""

import streamlit as st

from wsl_viz.ui.common.jobs_panel import jobs_panel
from wsl_viz.ui.common.page import showing_errors, start_page, stop_for_visitors
from wsl_viz.ui.evaluate.example import example_report
from wsl_viz.ui.evaluate.form import evaluation_form
from wsl_viz.ui.evaluate.galleries import return_to_bookmark
from wsl_viz.ui.evaluate.results import show_evaluation, show_example
from wsl_viz.ui.evaluate.study import show_study

start_page("Evaluate", "How often is a model right on images whose answers you know, and where does it go wrong?")
stop_for_visitors()

example_split = None
with st.container(gap="xsmall"), showing_errors():
    example_split = evaluation_form()
if example_split:
    with showing_errors():
        show_example(example_report(example_split))
else:
    jobs_panel(
        ["evaluate", "study"],
        lambda job: show_study(job) if job.kind == "study" else show_evaluation(job),
        warnings_shown=1,
    )
return_to_bookmark()
