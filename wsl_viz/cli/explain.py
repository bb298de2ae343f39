"""wsl-viz explain"""

import argparse
import errno
from pathlib import Path

from wsl_viz.cli.options import ImageBatch, add_images, positive
from wsl_viz.cli.videos import add_video_options, explain_videos
from wsl_viz.errors import WslVizError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_images(parser, "an image or a video")
    parser.add_argument("--top", type=positive, default=20, metavar="N", help="classes to write (default: 20)")
    parser.add_argument("--no-figure", dest="figure", action="store_false")
    parser.add_argument("--no-mask", dest="mask", action="store_false")
    parser.add_argument("--html", action="store_true", help="also write the live viewer as viewer.html")
    add_video_options(parser)


def run(args: argparse.Namespace) -> int:
    batch, tabled = ImageBatch(args), len(args.paths) > 1 or args.paths[0].is_dir()

    from wsl_viz.data.videos import is_video
    from wsl_viz.evidence.evidence import Evidence
    from wsl_viz.exports.explanation import write_evidence
    from wsl_viz.exports.results import ImageResult, image_result, write_tables
    from wsl_viz.masks.segmentation import segment, uses_peaks
    from wsl_viz.storage import write_file

    def write(name: Path, evidence: Evidence) -> tuple[str, ImageResult] | WslVizError:
        folder = args.out / name
        is_wanted = args.figure or args.mask or (tabled and uses_peaks(evidence))  # for the table's counts
        segmentation = segment(evidence, args.level, args.threshold) if is_wanted else None
        try:
            write_evidence(evidence, folder, args.top, figure=args.figure, mask=args.mask, segmentation=segmentation)
            if args.html:
                from wsl_viz.viewer.standalone import standalone_page

                write_file(folder / "viewer.html", standalone_page(evidence).encode(errors="replace"), sync=False)
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EDQUOT):  # which every later image would meet too
                raise
            return WslVizError(f"{folder}: cannot write the results there ({error.strerror}).")
        return name.as_posix(), image_result(evidence, segmentation)

    args.out.mkdir(parents=True, exist_ok=True)
    images = batch.find(videos=True)
    videos = {path: images.pop(path) for path in list(images) if is_video(path)}
    results: dict[str, ImageResult] = {}
    try:
        results.update(batch.each(write, images))
    finally:  # the images that were done before an interruption keep their rows
        if tabled and results:
            write_tables(args.out, batch.model.classes, results)
    explain_videos(batch, videos)
    return batch.status
