"""Links into and out of the course. The browser keeps the address up to date, so Python reads it only on arrival."""

from collections.abc import Mapping

import streamlit as st

from wsl_viz.examples import EXAMPLES
from wsl_viz.lessons.course import SCREENS
from wsl_viz.ui.explore.links import follow_in_explore
from wsl_viz.ui.gallery import gallery
from wsl_viz.ui.learn.session import Learner, Place
from wsl_viz.ui.page import page


def read_address(link: Mapping[str, str]) -> tuple[Place, list[str]]:
    """The place that an address names, and a notice for each value that had to be replaced."""
    notices = []

    def chosen(name: str, choices: list[str]) -> str | None:
        if name in link and link[name] not in choices:
            notices.append(f"There is no {name} “{link[name][:60]}”, so the default is shown.")
            return None
        return link.get(name)

    lesson = chosen("lesson", [str(screen.lesson) for screen in SCREENS]) or "1"
    parts = {str(screen.part): i for i, screen in enumerate(SCREENS) if str(screen.lesson) == lesson}
    screen, photo = parts[chosen("part", list(parts)) or "1"], chosen("example", list(EXAMPLES))
    return Place(screen=screen, photo=photo, presenting=link.get("present") == "1"), notices


def arrive(state: Learner) -> None:
    """Go where the address says or, if it says nothing, to where this tab left off."""
    if "learn-component" in st.session_state:  # Streamlit forgets a component when its page is left
        return
    link, last, state.notices = st.query_params.to_dict(), state.place, []
    if link:
        place, state.notices = read_address(link)
        if place.screen == last.screen and place.photo is None and last.photo in gallery().uploads:
            place = place.model_copy(update={"photo": last.photo})  # an address cannot name an upload
    else:
        place = last.model_copy(update={"presenting": False})
    state.move(place)


def leave(state: Learner) -> None:
    """Follow a link that the learner has chosen. Staying in the session lets an uploaded photo come along."""
    wanted, state.exit = state.exit, None
    if wanted is None:
        return
    if wanted.page == "Explore":
        follow_in_explore(wanted.query, state.place.photo)
    st.switch_page(page(wanted.page))
