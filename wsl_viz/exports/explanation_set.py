"""What `wsl-viz explain` writes: a folder of files for each image or video, and the tables."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from wsl_viz.data.videos import Video, is_video
from wsl_viz.errors import WslVizError
from wsl_viz.evidence.batch import Outcome
from wsl_viz.evidence.clip import explain_video
from wsl_viz.evidence.evidence import Evidence
from wsl_viz.evidence.slide import SlideEvidence, SlideObject
from wsl_viz.exports import clip, explanation
from wsl_viz.exports.bag_results import BAGS
from wsl_viz.exports.formats import ImageResult
from wsl_viz.exports.output_folder import OutputFolder, open_output
from wsl_viz.exports.results import OBJECTS, RESULTS, Batch, Record, ResultWriter
from wsl_viz.exports.slide import each_slide, slide_files, split_slides

_VIEWER = "viewer.html"


@dataclass(frozen=True)
class ExplainOptions:
    """Which files are written. The fields are the command's options."""

    top: int = 20
    figure: bool = True
    mask: bool = True
    html: bool = False
    fps: float | None = None
    show: str | None = None
    overlay: bool = True


class _Explained(NamedTuple):
    files: Mapping[str, bytes | Path]
    result: ImageResult | None = None


def explain_files(batch: Batch, paths: Sequence[Path], out: Path, options: ExplainOptions) -> None:
    if options.show is not None:
        batch.model.label(options.show)
    names = _distinct(batch.find(paths, out, videos=True))
    slides, others = split_slides(batch, names)
    videos = {path: name for path, name in others.items() if is_video(path)}
    images = {path: name for path, name in others.items() if path not in videos}
    if options.fps and not videos:
        why = (
            "a model of bags samples a video as it did in training"
            if batch.model.config.bag_by
            else "there is no video"
        )
        batch.progress.warn(f"--fps has no effect: {why}.")
    if options.html and (videos or slides):
        batch.progress.warn("--html writes no viewer for a video or a slide: open it in the app's Explore page.")

    def finish(evidence: Evidence) -> _Explained:
        is_wanted = options.figure or options.mask or (writer.tabled and batch.format.needs_objects(evidence))
        segmentation = batch.segment(evidence) if is_wanted or evidence.photo.georeference else None
        files = explanation.evidence_files(
            evidence, options.top, figure=options.figure, mask=options.mask, segmentation=segmentation
        )
        if options.html:
            from wsl_viz.viewer.standalone import standalone_page

            files[_VIEWER] = standalone_page(evidence).encode(errors="replace")
        objects = segmentation.objects if segmentation and writer.tabled else None
        return _Explained(files, batch.format.image_result(evidence, objects) if writer.tabled else None)

    def finish_slide(evidence: SlideEvidence, objects: list[SlideObject]) -> _Explained:
        files = slide_files(evidence, objects, options.top, options.figure)
        return _Explained(files, batch.format.slide_result(evidence, objects) if writer.tabled else None)

    with open_output(out, names, False, batch.progress) as folder:
        writer = _ExplanationWriter(
            batch, folder, images | slides, max(len(paths), len(names)) > 1 or paths[0].is_dir()
        )
        names = writer.named(images | slides)
        images, slides = ({path: names[path] for path in own} for own in (images, slides))
        clips = _clips(batch, videos, folder.work / "clip", options)
        writer.write(chain(batch.each(images, finish), each_slide(batch, slides, finish_slide), clips))
        writer.discard_replaced()


class _ExplanationWriter(ResultWriter[_Explained]):
    SECTION = "explain"

    def __init__(self, batch: Batch, folder: OutputFolder, images: Mapping[Path, Path], several: bool) -> None:
        records = folder.state.get(self.SECTION, {}).get("images", {})
        listed = {name: one for name, one in records.items() if one["result"]}
        # A single image starts no table, but a row that it has already must not go out of date.
        super().__init__(batch, folder, any(several or name.as_posix() in listed for name in images.values()))
        self._tables_kept = False
        self._replaced: dict[str, Record] = listed if self.is_new else {}
        files = [file for one in self._replaced.values() for file in one["files"]]
        files += [RESULTS, OBJECTS, BAGS] * bool(self._replaced)
        self._checksums = {file: folder.checksums[file] for file in files if file in folder.checksums}
        folder.set_aside(self._checksums)
        for name, record in list(self.records.items()):
            if name in self._replaced or not any(map(folder.current, record["files"])):
                del self.records[name]

    def add(self, outcome: Outcome[_Explained], value: _Explained) -> None:
        name, source = outcome.name.as_posix(), self.source_of(outcome.source)
        files = {f"{name}/{file}": content for file, content in value.files.items()}
        record = Record(source=source, digest=outcome.digest, files=list(files), result=value.result)
        if (old := self.records.get(name)) and not _is_same_image(old, record):
            self.folder.set_aside(old["files"])
            if old["result"] and not self._tables_kept:  # they alone have its row
                self.folder.set_aside(filter(self.folder.current, (RESULTS, OBJECTS, BAGS)))
                self._tables_kept = True
        self.folder.stage(files)
        self.folder.remove({f"{name}/{file}" for file in (*explanation.FILES, *clip.FILES, _VIEWER)} - files.keys())
        self.records[name] = record

    def discard_replaced(self) -> None:
        """Results under other settings are kept until every one of them has been made again."""
        if all(
            name in self.records and _is_same_image(old, self.records[name]) for name, old in self._replaced.items()
        ):
            self.folder.discard_earlier(self._checksums)


def _is_same_image(first: Record, second: Record) -> bool:
    return first["source"] == second["source"] or first["digest"] == second["digest"] != ""


def _distinct(names: Mapping[Path, Path]) -> dict[Path, Path]:
    seen: Counter[str] = Counter()
    result = {}
    for source, name in names.items():
        seen[key := str(name).casefold()] += 1
        result[source] = name if seen[key] == 1 else name.with_name(f"{name.name} ({seen[key]})")
    return result


def _clips(
    batch: Batch, names: Mapping[Path, Path], draft: Path, options: ExplainOptions
) -> Iterator[Outcome[_Explained]]:
    model, progress = batch.model, batch.progress
    for path, name in names.items():
        try:
            found = explain_video(Video(path), model, batch.adjustment, options.fps, batch.scale, progress)
            shown = found.ranking[0] if options.show is None else model.label(options.show)
            clip.write_clip(
                found, draft, options.top, shown, figure=options.figure, overlay=options.overlay, progress=progress
            )
        except WslVizError as error:
            yield Outcome(path, name, error=str(error))
            continue
        for warning in found.video.warnings:
            progress.warn(warning)
        yield Outcome(path, name, value=_Explained({file.name: file for file in draft.iterdir()}))
