from wsl_viz.ui.learn.session import CoursePosition, ExitLink, LearnState


def test_a_report_from_before_the_last_move_keeps_its_link_and_loses_its_place():
    state = LearnState()
    state.move(CoursePosition(screen=3))
    state.on_report({"moves": 0, "place": {"screen": 1}, "drawn": True, "exit": {"page": "Bags"}})
    assert (state.place.screen, state.drawn, state.exit) == (3, False, ExitLink(page="Bags"))
