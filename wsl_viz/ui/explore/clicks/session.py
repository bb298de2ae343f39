"""The classes that one browser tab is clicking. The browser leads, and Python follows with the maps."""

from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from pydantic import BaseModel

from wsl_viz.clicks.model import clicked_model, default_encoder, marks_at
from wsl_viz.clicks.regression import ClickedRegions
from wsl_viz.encoders.encoding import Encoding
from wsl_viz.errors import WslVizError
from wsl_viz.examples import EXAMPLES, example_photo
from wsl_viz.models.model import Model
from wsl_viz.models.store import save_model
from wsl_viz.ui.common.access import require_owner
from wsl_viz.ui.common.executor import submit
from wsl_viz.ui.common.gallery import gallery, tab_state
from wsl_viz.viewer.clicks import Board, Draft

QUEUED_PHOTOS = 2  # at a time, so that one tab's many photos do not hold up another's one


class BrowserState(BaseModel):
    moves: int
    turn: int  # how often the browser has changed the board
    board: Board
    save_as: str | None = None


@dataclass
class ClickState:
    open: bool = False
    board: Board = field(default_factory=Board)
    moves: int = 0  # how often Python has changed the board; the browser goes along when it changes
    turn: int = 0
    save_as: str | None = None
    notice: str = ""
    memo: dict[str, Any] = field(default_factory=dict)
    _encodings: dict[str, Future[Encoding]] = field(default_factory=dict)  # by photo

    def move(self, **changes: Any) -> None:
        self.board, self.moves = self.board.model_copy(update=changes), self.moves + 1

    def on_report(self, state: dict[str, Any]) -> None:
        """Take the browser's board, unless it was sent before Python's last move."""
        report = BrowserState.model_validate(state)
        if report.moves == self.moves:
            if report.board != self.board:
                self.notice = ""
            self.board, self.turn, self.save_as = report.board, report.turn, report.save_as

    def follow_gallery(self) -> None:
        """Show a photo that has just arrived, and let go of those that the gallery has dropped."""
        photos, drafts = gallery(), self.board.drafts
        photos.in_use |= {click.photo for draft in drafts for click in draft.clicks}
        if photos.arrived or self.board.photo not in photos:
            self.move(photo=photos.arrived or next(iter(EXAMPLES)))
            photos.arrived = None
        kept = tuple(Draft(name=one.name, clicks=tuple(c for c in one.clicks if c.photo in photos)) for one in drafts)
        if kept != drafts:
            self.move(drafts=kept)
            self.notice = "The oldest photos made room for the new ones, and their clicks went with them."
        self._encodings = {photo: work for photo, work in self._encodings.items() if photo in photos}

    def encodings(self) -> dict[str, Encoding]:
        """Those of the open photos that are ready. It never waits, and puts the next ones in the queue."""
        clicked = (click.photo for draft in self.board.drafts for click in draft.clicks)
        for photo in dict.fromkeys([self.board.photo, *clicked, *EXAMPLES, *reversed(gallery().uploads)]):
            if photo not in self._encodings and sum(not w.done() for w in self._encodings.values()) < QUEUED_PHOTOS:
                self._encodings[photo] = _encode(photo)
        try:
            return {photo: work.result() for photo, work in self._encodings.items() if work.done()}
        except Exception:
            self._encodings.clear()  # a download that failed may succeed next time
            _encode_example.cache_clear()
            raise

    def save(self, name: str) -> Model:
        """Store the classes that have clicks, as a model."""
        require_owner()
        drafts = [draft for draft in self.board.drafts if draft.clicks]
        names = [" ".join(draft.name.split()) for draft in drafts]
        if not drafts or not all(names):
            raise WslVizError("Give each class a name and a click before you save.")
        if len(set(names)) < len(names):
            raise WslVizError("Two classes have the same name: change one before you save.")
        photos = {click.photo for draft in drafts for click in draft.clicks}
        encodings = {photo: (self._encodings.get(photo) or _encode(photo)).result() for photo in photos}
        classes = {name: marks(draft, encodings) for name, draft in zip(names, drafts, strict=True)}
        return save_model(clicked_model(classes, default_encoder()), name.strip() or " and ".join(names))


def click_state() -> ClickState:
    return tab_state(ClickState)


def marks(draft: Draft, encodings: dict[str, Encoding]) -> dict[str, ClickedRegions]:
    """By photo, for those that have clicks."""
    return {
        photo: marks_at(encodings[photo], [(c.x, c.y, c.shows) for c in draft.clicks if c.photo == photo])
        for photo in dict.fromkeys(click.photo for click in draft.clicks)
    }


def _encode(photo: str) -> Future[Encoding]:
    return _encode_example(photo) if photo in EXAMPLES else submit(default_encoder().encode, gallery()[photo])


@lru_cache(maxsize=len(EXAMPLES))
def _encode_example(name: str) -> Future[Encoding]:
    """Shared by all tabs."""
    return submit(default_encoder().encode, example_photo(name))
