"""See what a model learned from a whole set, and correct it by pointing."""

import streamlit as st

from wsl_viz.ui.access import classroom
from wsl_viz.ui.audit.choosing import chooser
from wsl_viz.ui.audit.downloads import downloads, save_button
from wsl_viz.ui.audit.naming import naming_button
from wsl_viz.ui.audit.session import audit_desk
from wsl_viz.ui.audit.showing import caption, leave_for_explore, show_audit
from wsl_viz.ui.audit.working import catch_up, follow_job
from wsl_viz.ui.bar import Bar
from wsl_viz.ui.page import plain, showing_errors, start_page

start_page("Audit", heading=False)
desk = audit_desk()

toolbar = st.container(horizontal=True, vertical_alignment="center", gap="xsmall", key="toolbar")
toolbar.title("Audit", anchor=False, width="content")

with st.container(key="messages"):
    with showing_errors():
        desk.follow_link()
    with toolbar:
        caption(desk)
        if not classroom():
            chooser(desk)
    with showing_errors():
        if desk.work:
            leave_for_explore(desk, desk.work)
    with st.container(key="waiting"):
        bar = Bar()
        catch_up(desk, bar)
        bar.slot.empty()
    if desk.fault:
        st.error(plain(desk.fault), icon=":material/error:")
    if desk.job:
        follow_job(desk)

if desk.work:
    show_audit(desk, desk.work)
    if not classroom():
        with toolbar:
            naming_button(desk.work)
            downloads(desk.work)
            save_button(desk.work, desk.work.audit.corrections == desk.wish.corrections)
