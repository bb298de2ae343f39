"""Explore's mask at the level `sam`. It is made beside the page's runs, so that no slider waits for it."""

from dataclasses import dataclass
from functools import partial
from itertools import count

import streamlit as st

from wsl_viz.encoders.sam import has_sam, load_sam
from wsl_viz.errors import WslVizError, is_out_of_memory
from wsl_viz.evidence.evidence import Evidence
from wsl_viz.masks.foreground import uses_peaks
from wsl_viz.masks.levels import SAM, SAM_MEGABYTES
from wsl_viz.masks.sam.clicks import Click, clicked
from wsl_viz.masks.segmentation import Segmentation, segment
from wsl_viz.progress import Progress
from wsl_viz.ui.common.access import classroom, page_text
from wsl_viz.ui.common.executor import LatestCall
from wsl_viz.viewer import payload
from wsl_viz.viewer.view import View

NOT_HERE = "This server does not have SAM, and visitors cannot download it."
SHARPENING = "Sharpening the mask…"
POLL_SECONDS = 0.4


@dataclass(frozen=True)
class _Result:
    unclicked: Segmentation
    clicks: tuple[Click, ...]
    mask: Segmentation
    sent: payload.Payload


def _make_mask(shown: Evidence, view: View, earlier: _Result | None, progress: Progress) -> _Result:
    unclicked = earlier.unclicked if earlier else segment(shown, SAM, view.threshold, progress=progress)
    mask, done = unclicked, 0
    if earlier and earlier.clicks == view.clicks[: len(earlier.clicks)]:
        mask, done = earlier.mask, len(earlier.clicks)
    for click in view.clicks[done:]:
        mask = clicked(load_sam(shown.model.device, progress), mask, click)
    return _Result(unclicked, view.clicks, mask, payload.sam_mask(mask, view))


class SamMask:
    """One tab's. It keeps the latest mask for as long as the maps, the present classes and the threshold stay."""

    def __init__(self) -> None:
        self.mask: Segmentation | None = None  # on screen
        self._recipe: object = None
        self._call = LatestCall[_Result]("masks")
        self._clicks: object = None
        self._latest: _Result | None = None
        self._may_download = False

    def retry(self) -> None:
        """After a press of "Download it" or "Try again"."""
        self._may_download = not classroom()
        if self._call.future and self._call.future.done():
            self._call.stop()

    def data(self, scene: str, shown: Evidence, view: View) -> payload.Payload:
        """`samMask` is the mask once there is one, and `sam` says how things stand."""
        recipe, here = (scene, payload.mask_recipe(shown, view) | {"level": None}), has_sam()
        if recipe != self._recipe or view.clicks != self._clicks:
            self._call.stop()
        if recipe != self._recipe:
            self._recipe, self._latest = recipe, None
        self._clicks = view.clicks
        status: payload.Payload = {"offered": here and not classroom() and not uses_peaks(shown)}
        if view.level == SAM:
            status |= self._advance(shown, view, here)
        latest = self._latest if view.level == SAM else None
        self.mask = latest.mask if latest else None
        return {"sam": status, "samMask": latest and latest.sent}

    def watch(self, said: str) -> None:
        """Run the page again when there is more to say, and no sooner: each run drops a download that is on its way."""

        looks = count()

        @st.fragment(run_every=POLL_SECONDS)
        def look() -> None:
            is_later = next(looks)  # the first look is part of the page's own run, which must finish
            work = self._call.future
            if is_later and work and (work.done() or (work.status or SHARPENING) != said):
                st.rerun()

        look()

    def _advance(self, shown: Evidence, view: View, here: bool) -> payload.Payload:
        if not (work := self._call.future):
            if not (here or self._may_download):
                return {"errorText": NOT_HERE} if classroom() else {"megabytes": SAM_MEGABYTES}
            if view.tab != "mask":  # the small mask is not worth seconds of every photo
                return {}
            work = self._call.submit(None, partial(_make_mask, shown, view, self._latest))
            self._may_download &= not here
        if not work.done():
            return {"activity": work.status or SHARPENING}
        try:
            self._latest = work.result()
        except Exception as error:
            if not (isinstance(error, WslVizError | OSError) or is_out_of_memory(error)):
                raise
            self._may_download = False
            return {"errorText": page_text(str(error)), "again": True}
        return {}
