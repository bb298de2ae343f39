import pytest
from pydantic import ValidationError

from wsl_viz import WslVizError
from wsl_viz.ui.explore.clicks.session import ClickState
from wsl_viz.viewer.clicks import Board, Draft, Point

DOG = Draft(name="dog", clicks=(Point(photo="dogs", x=0.4, y=0.2, shows=True),))


def test_a_visitor_who_asks_to_save_is_refused(monkeypatch, home):
    monkeypatch.setenv("WSL_VIZ_CLASSROOM", "1")
    with pytest.raises(WslVizError, match="classroom mode"):
        ClickState(board=Board(drafts=(DOG,))).save("mine")
    assert not home.exists()


@pytest.mark.parametrize("wrong", [{"chosen": 1}, {"drafts": []}, {"drafts": [{"name": "x" * 61}]}])
def test_a_board_that_makes_no_sense_is_refused(wrong):
    state, report = ClickState(), {"moves": 0, "turn": 1}
    state.on_report(report | {"board": {"drafts": [DOG.model_dump()]}})
    with pytest.raises(ValidationError):
        state.on_report(report | {"board": {"drafts": [{}]} | wrong})
    assert state.board.drafts == (DOG,)
