"""The videos of `wsl-viz explain`."""

import argparse
import math
from pathlib import Path

from wsl_viz.cli.options import ImageBatch
from wsl_viz.errors import WslVizError


def add_video_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("videos")
    group.add_argument("--fps", type=_rate, metavar="F", help="frames that the model reads each second (default: 2)")
    group.add_argument("--show", metavar="CLASS", help="the class to overlay (default: the clip's best)")
    group.add_argument("--no-overlay", dest="overlay", action="store_false")


def explain_videos(batch: ImageBatch, names: dict[Path, Path]) -> None:
    """Each in turn. One that cannot be read does not stop the rest."""
    from wsl_viz.cli.terminal import TerminalProgress
    from wsl_viz.data.videos import Video
    from wsl_viz.evidence.clip import explain_video
    from wsl_viz.exports.clip import write_clip

    args, progress = batch.args, TerminalProgress()
    asked = None if args.show is None else batch.model.label(args.show)
    if args.html and names:
        progress.warn("--html writes no viewer for a video: open it in the app's Explore page.")
    for path, name in names.items():
        try:
            clip = explain_video(Video(path), batch.model, batch.adjustment, args.fps, args.scale, progress)
            shown, folder = clip.ranking[0] if asked is None else asked, args.out / name
            write_clip(clip, folder, args.top, shown, figure=args.figure, overlay=args.overlay, progress=progress)
        except WslVizError as error:
            batch.fail(str(error))
            continue
        for warning in clip.video.warnings:
            progress.warn(warning)


def _rate(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise argparse.ArgumentTypeError(f"{text} is not a number above 0")
    return float(text)
