"""The evidence that `explain` returns for an image or a slide, with its masks, pictures and files as methods."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from PIL import Image

from wsl_viz.evidence import evidence as core
from wsl_viz.evidence import slide
from wsl_viz.evidence.clip import Clip
from wsl_viz.evidence.external import Picture, evidence_of_maps
from wsl_viz.exports.explanation import FILES, evidence_files, write_evidence
from wsl_viz.exports.slide import slide_files
from wsl_viz.masks.levels import DEFAULT_LEVEL
from wsl_viz.masks.segmentation import Segmentation, segment
from wsl_viz.pooling.adjustment import Adjustment
from wsl_viz.pooling.settings import Count, Pooling
from wsl_viz.storage import saving_files
from wsl_viz.viewer.standalone import notebook_frame, standalone_page

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


class Evidence(core.Evidence):
    """What a model sees in one image, as `explain` gives it. Immutable.

    `evidence["cat"]` is a class's ClassEvidence. As the value of a notebook's cell, it shows the live viewer.

    Attributes
    ----------
    model : Model
        The model that was asked.
    photo : Photo
        The upright image: its `name`, `width` and `height`, and `pixels`, a working copy as a Pillow image.
    prediction : Prediction
        What `Model.predict` gave.
    modality_count : int
        M, the number of parts that `modality_maps` splits a map into.
    changes : tuple of dict
        What was altered, as by `without_modalities`: each has a `kind` and a `text`. Files and figures repeat them.
    reduced_maps : dict
        By class index, the modality maps of which `without_modalities` has set some to zero.
    """

    @classmethod
    def from_maps(cls, image: Picture, maps: Any, classes: Sequence[str] | None = None) -> Self:
        """Take any method's maps, to pool, view and plot as a model's are.

        Parameters
        ----------
        image : path, bytes, Pillow image, array or tensor
            The image that was explained.
        maps : array or tensor [C, rows, columns]
            A map for each class, covering the whole image. One of more than 64 regions a side is averaged down.
        classes : list of str, optional
            The C names. By default "map 0", "map 1" and so on.

        Returns
        -------
        Evidence
            Under WILDCAT's pooling. Its probabilities are only the sigmoid of the scores.
        """
        return cls.of(evidence_of_maps(image, maps, classes))

    def with_settings(
        self,
        *,
        k_plus: Count | None = None,
        k_minus: Count | None = None,
        alpha: float | None = None,
        maps: int | None = None,
        pooling: str | Pooling | None = None,
        beta: float | None = None,
    ) -> Self:
        """Pool the same maps another way, without running the model. A setting left out stays as it is.

        Parameters
        ----------
        k_plus : int or str, optional
            How many of a class's highest regions are averaged into h+: a count (3) or a percentage ("20%").
        k_minus : int or str, optional
            Likewise for its lowest regions and h-. 0 turns negative evidence off.
        alpha : float, optional
            The weight of h- in the score.
        maps : int, optional
            M, the number of modalities, from 1 to 16.
        pooling : str or Pooling, optional
            One of PRESETS by name, or a whole setting, which the other arguments then adjust.
        beta : float, optional
            Pool smoothly over all regions instead, with this sharpness.

        Returns
        -------
        Evidence
            With new scores, probabilities, h+ and h-.
        """
        return self.adjusted(Adjustment(pooling, k_plus, k_minus, alpha, beta, maps))

    def segment(
        self, level: str = DEFAULT_LEVEL, threshold: float | None = None, hidden: Collection[str | int] = ()
    ) -> Segmentation:
        """Outline the classes that are present.

        Parameters
        ----------
        level : str, default="refined"
            How finely: "argmax", "crf", "refined" or "sam". docs/masks.md describes each.
        threshold : float, optional
            How strong the background is, from 0 to 1, where a class's peak is 1. For a model that learned from normal
            images, and on a tiled image, it is the score that an object must reach. By default the level's own, or the
            model's.
        hidden : list of str or int, optional
            Classes to leave out.

        Returns
        -------
        Segmentation
            The mask, and the objects in it.
        """
        return segment(self, level, threshold, hidden)

    def figure(self, name: str | int | None = None, segmentation: Segmentation | None = None) -> "Figure":
        """Draw a class's evidence, its modalities, the mask and the ranking, as in the figure.png of `save`.

        Parameters
        ----------
        name : str or int, optional
            A class, by name or by index. By default, the best.
        segmentation : Segmentation, optional
            The mask to show. By default, that of `segment()`.

        Returns
        -------
        matplotlib.figure.Figure
            Not known to pyplot: call its `savefig`.
        """
        from wsl_viz.figures.figure import draw_figure

        return draw_figure(self, label_or_best(self, name), segmentation or self.segment())

    def plot(self, name: str | int | None = None, *, ax: "Axes | None" = None) -> "Axes":
        """Draw a class's map, h+, h- and peak over the photo.

        Parameters
        ----------
        name : str or int, optional
            A class, by name or by index. By default, the best.
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, on a new pyplot figure.

        Returns
        -------
        matplotlib.axes.Axes
            Whose coordinates are the photo's pixels.
        """
        from wsl_viz.figures.plots import plot

        label = label_or_best(self, name)
        if ax is None:
            from matplotlib import pyplot

            ax = pyplot.figure().add_subplot()
        plot(self, label, ax)
        return ax

    def overlay(self, name: str | int | None = None) -> Image.Image:
        """Paint a class's map over the photo: orange for the class, and blue against.

        Parameters
        ----------
        name : str or int, optional
            A class, by name or by index. By default, the best.

        Returns
        -------
        PIL.Image.Image
            Of the original's size.
        """
        from wsl_viz.figures.layout import overlay

        return overlay(self, label_or_best(self, name), self.photo.pixels.resize((self.photo.width, self.photo.height)))

    def save(self, folder: str | Path, *, top: int = 20, figure: bool = True, mask: bool = True) -> None:
        """Write the files of `wsl-viz explain`, which docs/formats.md describes.

        Parameters
        ----------
        folder : str or Path
            Where evidence.json and maps.npz go. It is made if need be. A file of yours in their way is moved aside.
        top : int, default=20
            How many of the best classes they hold.
        figure : bool, default=True
            Write figure.png too.
        mask : bool, default=True
            Write mask.png too.
        """
        files = evidence_files(self, top, figure=figure, mask=mask)
        with saving_files(Path(folder), FILES) as draft:
            write_evidence(draft, files)

    def to_html(self) -> str:
        """Make the live viewer as one page.

        Returns
        -------
        str
            HTML that holds the photo and the maps, and needs no network.
        """
        return standalone_page(self)

    def _repr_html_(self) -> str:
        return notebook_frame(self)


class SlideEvidence(slide.SlideEvidence):
    """Evidence whose regions are a slide's patches. `class_maps` are [C, patches], and `boxes` place them."""

    def save(self, folder: str | Path, *, top: int = 20, figure: bool = True) -> None:
        """Write the files of `wsl-viz explain`: evidence.json, evidence.geojson, maps.npz and figure.png."""
        files = slide_files(self, self.objects(), top, figure)
        with saving_files(Path(folder), FILES) as draft:
            write_evidence(draft, files)


def label_or_best(seen: core.Evidence | Clip, name: str | int | None) -> int:
    return seen.ranking[0] if name is None else seen.model.label(name)
