"""The clip that `explain` returns for a video: the core's, with its picture and files as methods."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from wsl_viz.api.evidence import Evidence, label_or_best
from wsl_viz.evidence import clip as clips
from wsl_viz.exports.clip import FILES, write_clip
from wsl_viz.pooling.adjustment import Adjustment
from wsl_viz.pooling.settings import Pooling
from wsl_viz.storage import saving_files

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Clip(clips.Clip):
    """What a model sees in a video, as `explain` gives it. Immutable.

    A clip is a bag of moments, as an image is a bag of regions. `clip["bottle"]` is a class's ClassMoments.

    Attributes
    ----------
    moments : Moments
        The maps of the frames that the model read.
    pooling : Pooling
        How a frame's regions become its score.
    """

    def with_settings(self, *, pooling: str | Pooling | None = None, **settings: Any) -> Self:
        """Pool the same maps another way, without running the model. A setting left out stays as it is.

        Parameters
        ----------
        pooling : str or Pooling, optional
            One of PRESETS by name, or a whole setting, which `settings` then adjust.
        **settings
            `k_plus`, `k_minus`, `alpha` and `beta`, as for `explain`.

        Returns
        -------
        Clip
            With new scores for every moment and for the whole.
        """
        return type(self)(self.moments, Adjustment(pooling, **settings).applied_to(self.pooling))

    def at(self, seconds: float) -> Evidence:
        """Run the model on any one frame.

        Parameters
        ----------
        seconds : float
            The frame's time from the start.

        Returns
        -------
        Evidence
            The frame's, with its pixels, so that masks and the viewer work.
        """
        return Evidence.of(self.moments.explain_at(seconds).pooled_by(self.pooling))

    def figure(self, name: str | int | None = None) -> "Figure":
        """Draw a class's timeline, and its highest and lowest moments.

        Parameters
        ----------
        name : str or int, optional
            A class, by name or by index. By default, the best.

        Returns
        -------
        matplotlib.figure.Figure
            Not known to pyplot: call its `savefig`.
        """
        from wsl_viz.figures.canvas import to_figure
        from wsl_viz.figures.video import clip_shapes

        return to_figure(clip_shapes(self, label_or_best(self, name)))

    def save(
        self,
        folder: str | Path,
        *,
        top: int = 20,
        show: str | int | None = None,
        figure: bool = True,
        overlay: bool = True,
    ) -> None:
        """Write the files that `wsl-viz explain` does for a video, which docs/video.md describes.

        Parameters
        ----------
        folder : str or Path
            Where clip.json and timeline.csv go. It is made if need be. A file of yours in their way is moved aside.
        top : int, default=20
            How many of the best classes they hold.
        show : str or int, optional
            The class of the figure and the overlay. By default, the best.
        figure : bool, default=True
            Write figure.png too.
        overlay : bool, default=True
            Write overlay.mp4 too: every frame under the class's map.
        """
        shown = label_or_best(self, show)
        with saving_files(Path(folder), FILES) as draft:
            write_clip(self, draft, top, shown, figure=figure, overlay=overlay)
