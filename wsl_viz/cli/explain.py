"""wsl-viz explain"""

import argparse
import math
from dataclasses import fields

from wsl_viz.cli.options import Failures, add_images, positive, read_batch
from wsl_viz.errors import WslVizError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_images(parser, "an image, a video, a slide or a feature file")
    parser.add_argument("--top", type=positive, default=20, metavar="N", help="how many classes to write (default: 20)")
    parser.add_argument("--no-figure", dest="figure", action="store_false", help="do not write figure.png")
    parser.add_argument("--no-mask", dest="mask", action="store_false", help="do not write mask.png")
    parser.add_argument("--html", action="store_true", help="also write the interactive viewer as viewer.html")
    group = parser.add_argument_group("videos")
    group.add_argument("--fps", type=_rate, metavar="F", help="frames to sample per second (default: 2)")
    group.add_argument("--show", metavar="CLASS", help="the class to overlay (default: the clip's best)")
    group.add_argument("--no-overlay", dest="overlay", action="store_false", help="do not write overlay.mp4")


def run(args: argparse.Namespace) -> int:
    if any(args.out.resolve() == (path.parent if path.is_file() else path).resolve() for path in args.paths):
        raise WslVizError(
            f"{args.out}: the images lie there, and each one's results need a folder of its name. "
            f"Choose another folder, such as {args.out / 'results'} (--out)."
        )
    batch = read_batch(args, failures := Failures())

    from wsl_viz.exports.explanation_set import ExplainOptions, explain_files

    options = ExplainOptions(**{field.name: getattr(args, field.name) for field in fields(ExplainOptions)})
    explain_files(batch, args.paths, args.out, options)
    return failures.status


def _rate(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise argparse.ArgumentTypeError(f"{text} is not a number above 0")
    return float(text)
