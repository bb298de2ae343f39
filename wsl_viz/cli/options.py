"""Options that several commands share."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from wsl_viz.cli.terminal import TerminalProgress, say
from wsl_viz.cli.words import EXAMPLE, add_consent, typed_model
from wsl_viz.masks.levels import ALL_LEVELS, DEFAULT_LEVEL, SAM_NOTE
from wsl_viz.pooling.adjustment import Adjustment
from wsl_viz.pooling.presets import PRESETS

if TYPE_CHECKING:
    from wsl_viz.exports.results import Batch


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text} is not 1 or more")
    return int(text)


def add_device(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--device", help="cpu, cuda, cuda:1 or mps (default: WSL_VIZ_DEVICE, else a GPU if there is one)"
    )


def add_tile(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--tile",
        type=str.lower,
        metavar="auto|off|PX",
        help="read large images in overlapping tiles; auto keeps the scale that the model was trained at",
    )


def add_mpp(parser: argparse.ArgumentParser, default: str) -> None:
    def microns(text: str) -> float:
        if not 0.05 <= float(text) <= 100:
            raise argparse.ArgumentTypeError(f"{text} is not from 0.05 to 100 microns per pixel")
        return float(text)

    parser.add_argument("--mpp", type=microns, help=f"read slides at this many microns per pixel (default: {default})")


def add_level(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--level",
        choices=ALL_LEVELS,
        default=DEFAULT_LEVEL,
        help=f"how masks are made (default: %(default)s). {SAM_NOTE}",
    )


def add_pooling(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--pooling", type=str.lower, choices=PRESETS, help="a preset for k+, k-, alpha and beta")
    parser.add_argument(
        "--k-plus", metavar="K", help="the highest regions to average into h+: a number (3) or a percentage (20%%)"
    )
    parser.add_argument(
        "--k-minus", metavar="K", help="the lowest regions to average into h-; 0 turns negative evidence off"
    )
    parser.add_argument("--alpha", type=float, metavar="A", help="the weight of h- in score = h+ + alpha * h-")
    parser.add_argument("--beta", type=float, metavar="B", help="use log-sum-exp pooling, with this sharpness")
    parser.add_argument("--maps", type=int, metavar="M", help="modalities (parts) per class, from 1 to 16")


def add_images(parser: argparse.ArgumentParser, kinds: str = "an image, a slide or a feature file") -> None:
    """Add the options of `explain` and `label`, which `read_batch` reads."""
    parser.add_argument("paths", nargs="+", type=Path, metavar="PATH", help=f"{kinds}, or a folder of them")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="the folder for the results")
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--model", metavar="M", help="a model's name or folder (default: voc)")
    source.add_argument("--classes", metavar="WORDS", help=f"instead of a model, look for {EXAMPLE}")
    add_consent(parser)
    add_pooling(parser)
    add_tile(parser)
    parser.add_argument("--scale", type=int, metavar="N", help="which of a model's scales gives the maps, from 0")
    add_level(parser)
    parser.add_argument(
        "--threshold",
        type=float,
        metavar="T",
        help="from 0 to 1; a higher one gives smaller masks and fewer objects",
    )
    add_mpp(parser, "the model's own, or else the slide's full resolution")
    parser.add_argument(
        "--slides", type=Path, metavar="DIR", help="the folder of the feature files' slides (default: nearby folders)"
    )
    parser.add_argument("--fast", action="store_true", help="compute in 16 bits where the processor can")
    add_device(parser)


class Failures:
    """Prints each failure of a batch at once, and sets the exit status to 1."""

    status = 0

    def __call__(self, message: str) -> None:
        say(f"wsl-viz: {message}")
        self.status = 1


def read_batch(args: argparse.Namespace, fail: Failures) -> "Batch":
    """The model and the settings that `add_images` read."""
    asked = Adjustment(args.pooling, args.k_plus, args.k_minus, args.alpha, args.beta, args.maps)

    # A bad setting is refused before the seconds that these take.
    from wsl_viz.exports.results import Batch
    from wsl_viz.models.catalog import DEFAULT_MODEL
    from wsl_viz.models.store import load_model

    if args.classes is None:
        model = load_model(args.model or DEFAULT_MODEL, device=args.device, fast=args.fast)
    else:
        model = typed_model(args.classes, args.yes, args.device, args.fast)
    settings = asked, args.scale, args.level, args.threshold, args.mpp, args.slides
    return Batch(model.tiled(args.tile), fail, TerminalProgress(), *settings)
