"""Explore's mask at the level `sam`. It is made beside the page's runs, so that no slider waits for it."""

from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from dataclasses import dataclass
from itertools import count

import streamlit as st

from wsl_viz.encoders.sam import has_sam, load_sam
from wsl_viz.errors import WslVizError, is_out_of_memory
from wsl_viz.evidence.evidence import Evidence
from wsl_viz.masks.levels import SAM, SAM_MEGABYTES
from wsl_viz.masks.sam.clicks import Click, clicked
from wsl_viz.masks.segmentation import Segmentation, segment, uses_peaks
from wsl_viz.progress import Progress
from wsl_viz.ui.access import classroom, without_paths
from wsl_viz.viewer import payload
from wsl_viz.viewer.view import View

NOT_HERE = "This server does not have SAM, and visitors cannot download it."
SHARPENING = "Sharpening the mask…"
POLL_SECONDS = 0.4

_queue = ThreadPoolExecutor(1)  # not the photos' queue: the next photo must not wait for this one's mask


@dataclass(frozen=True)
class _Result:
    unclicked: Segmentation
    clicks: tuple[Click, ...]
    mask: Segmentation
    sent: payload.Payload


class _Work(Progress):
    def __init__(self, shown: Evidence, view: View, earlier: _Result | None) -> None:
        self.clicks, self.wanted, self.doing = view.clicks, True, SHARPENING
        self.result: Future[_Result] = _queue.submit(self._make, shown, view, earlier)

    def step(self, stage: str, done: int, total: int) -> None:
        if not self.wanted:
            raise CancelledError
        self.doing = f"{stage} · {done:,} of {total:,}" if done < total else SHARPENING

    def _make(self, shown: Evidence, view: View, earlier: _Result | None) -> _Result:
        self.step("", 0, 0)
        unclicked = earlier.unclicked if earlier else segment(shown, SAM, view.threshold, progress=self)
        mask, done = unclicked, 0
        if earlier and earlier.clicks == view.clicks[: len(earlier.clicks)]:
            mask, done = earlier.mask, len(earlier.clicks)
        for click in view.clicks[done:]:
            mask = clicked(load_sam(shown.model.device, self), mask, click)
        return _Result(unclicked, view.clicks, mask, payload.sharp(mask, view))


class Sharpener:
    """One tab's. It keeps the latest mask for as long as the maps, the present classes and the threshold stay."""

    def __init__(self) -> None:
        self.mask: Segmentation | None = None  # on screen
        self._recipe: object = None
        self._work: _Work | None = None
        self._latest: _Result | None = None
        self._request: object = None
        self._may_download = False

    def hear(self, request: object) -> None:
        """Each press of "Download it" or "Try again" has a number of its own, which later reports repeat."""
        if request is not None and request != self._request:
            self._request, self._may_download = request, not classroom()
            if self._work and self._work.result.done():
                self._work = None

    def data(self, scene: str, shown: Evidence, view: View) -> payload.Payload:
        """`sharp` is the mask once there is one, and `sam` says how things stand."""
        recipe, here = (scene, payload.mask_recipe(shown, view) | {"level": None}), has_sam()
        if recipe != self._recipe or (self._work and self._work.clicks != view.clicks):
            self._drop_work()
        if recipe != self._recipe:
            self._recipe, self._latest = recipe, None
        status: payload.Payload = {"offered": here and not classroom() and not uses_peaks(shown)}
        if view.level == SAM:
            status |= self._advance(shown, view, here)
        latest = self._latest if view.level == SAM else None
        self.mask = latest.mask if latest else None
        return {"sam": status, "sharp": latest and latest.sent}

    def watch(self, said: str) -> None:
        """Run the page again when there is more to say, and no sooner: each run drops a download that is on its way."""

        looks = count()

        @st.fragment(run_every=POLL_SECONDS)
        def look() -> None:
            is_later = next(looks)  # the first look is part of the page's own run, which must finish
            if is_later and self._work and (self._work.result.done() or self._work.doing != said):
                st.rerun()

        look()

    def _advance(self, shown: Evidence, view: View, here: bool) -> payload.Payload:
        if not self._work:
            if not (here or self._may_download):
                return {"fault": NOT_HERE} if classroom() else {"megabytes": SAM_MEGABYTES}
            if view.tab != "mask":  # the small mask is not worth seconds of every photo
                return {}
            self._work, self._may_download = _Work(shown, view, self._latest), self._may_download and not here
        if not self._work.result.done():
            return {"doing": self._work.doing}
        try:
            self._latest = self._work.result.result()
        except Exception as error:
            if not (isinstance(error, WslVizError | OSError) or is_out_of_memory(error)):
                raise
            self._may_download = False
            return {"fault": without_paths(str(error)), "again": True}
        return {}

    def _drop_work(self) -> None:
        if self._work:
            self._work.wanted, self._work = False, None
