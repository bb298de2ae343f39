"""Following a fit: a point of its curves, and a few validation images under their evidence, after each epoch."""

from collections.abc import Iterable
from pathlib import Path

from wsl_viz.metrics import headline
from wsl_viz.models.head import Head
from wsl_viz.progress import Progress
from wsl_viz.training.images import TrainingImages, photo_if_sound
from wsl_viz.training.previews import SIDE, choose_previews, write_preview, write_shown
from wsl_viz.training.problem import Problem, Step


class Watcher:
    def __init__(self, images: TrainingImages, progress: Progress, workdir: Path | None) -> None:
        self.progress, self.folder = progress, workdir and workdir / "previews"
        chosen = choose_previews(images.validation) if workdir else []
        photos = {place: photo_if_sound(images.validation[place]) for place in chosen}
        self.thumbnails = {place: photo.pixels.resize((SIDE, SIDE)) for place, photo in photos.items() if photo}
        if self.folder:
            write_shown(self.folder, [images.validation[place] for place in self.thumbnails], images.dataset.classes)

    def follow(self, steps: Iterable[Step], validation: Problem, scale: str) -> Head:
        """The last head. A step numbered 0 has no loss, so it gets a preview alone."""
        for epoch, loss, head in steps:
            if epoch:
                figures = (
                    [headline(validation.scores(head).numpy(), validation.targets, validation.multi_label)]
                    if len(validation)
                    else []
                )
                self.progress.record(epoch=epoch, scale=scale, loss=loss, **dict(figures))
            self.preview(epoch, head, validation)
        return head

    def preview(self, epoch: int, head: Head, validation: Problem) -> None:
        if self.folder and self.thumbnails and (epoch or not any(self.folder.glob("*.webp"))):
            tiles = []
            for place, thumbnail in self.thumbnails.items():
                encoding, label = validation.encodings[place], int(validation.targets[place].argmax())
                tiles.append((thumbnail, encoding.grid.upsample(head.maps(encoding)[label].numpy(), SIDE, SIDE)))
            write_preview(self.folder / f"{epoch:04}.webp", tiles)
