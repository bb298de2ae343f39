"""Options that several commands share."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from wsl_viz.cli.words import EXAMPLE, add_consent, typed_model
from wsl_viz.errors import WslVizError
from wsl_viz.masks.levels import ALL_LEVELS, DEFAULT_LEVEL, SAM, SAM_NOTE
from wsl_viz.pooling.adjustment import Adjustment
from wsl_viz.pooling.presets import PRESETS

if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    from wsl_viz.evidence.evidence import Evidence
    from wsl_viz.models.model import Model

Result = TypeVar("Result")


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text} is not 1 or more")
    return int(text)


def add_device(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--device", help="cpu, cuda, cuda:1 or mps (default: WSL_VIZ_DEVICE, else the best there is)")


def add_tile(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--tile",
        type=str.lower,
        metavar="auto|off|PX",
        help="read large images in overlapping tiles; auto keeps the scale that the model was trained at",
    )


def add_level(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--level", choices=ALL_LEVELS, default=DEFAULT_LEVEL, help=f"the mask's (default: %(default)s). {SAM_NOTE}"
    )


def add_pooling(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--pooling", type=str.lower, choices=PRESETS, help="a preset, which the next options adjust")
    parser.add_argument("--k-plus", metavar="K", help="regions in h+: a count (3) or a share (20%%)")
    parser.add_argument("--k-minus", metavar="K", help="regions in h-; 0 turns negative evidence off")
    parser.add_argument("--alpha", type=float, metavar="A", help="the weight of negative evidence")
    parser.add_argument("--beta", type=float, metavar="B", help="pool smoothly, with this sharpness")
    parser.add_argument("--maps", type=int, metavar="M", help="modalities a class, 1 to 16")


def adjustment(args: argparse.Namespace) -> Adjustment:
    """What `add_pooling` read."""
    return Adjustment(args.pooling, args.k_plus, args.k_minus, args.alpha, args.beta, args.maps)


def add_images(parser: argparse.ArgumentParser, kinds: str = "an image") -> None:
    """What `ImageBatch` reads."""
    parser.add_argument("paths", nargs="+", type=Path, metavar="PATH", help=f"{kinds}, or a folder of them")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR")
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--model", metavar="M", help="a name or a model's folder (default: voc)")
    source.add_argument("--classes", metavar="WORDS", help=f"in place of a model: {EXAMPLE}")
    add_consent(parser)
    add_pooling(parser)
    add_tile(parser)
    parser.add_argument("--scale", type=int, metavar="N", help="which scale of a multi-scale model, from 0")
    add_level(parser)
    parser.add_argument(
        "--threshold",
        type=float,
        metavar="T",
        help="0 to 1: the mask's background, or a small thing's least score",
    )
    parser.add_argument("--fast", action="store_true", help="compute in 16 bits where the processor can")
    add_device(parser)


class ImageBatch:
    """The images that `add_images` named. Each failure is said at once, and makes `status` 1."""

    def __init__(self, args: argparse.Namespace) -> None:
        self.adjustment = adjustment(args)  # refuses a bad setting before the seconds that loading takes

        from wsl_viz.models.catalog import DEFAULT_MODEL
        from wsl_viz.models.store import load_model

        self.args, self.status = args, 0
        if args.classes is None:
            model = load_model(args.model or DEFAULT_MODEL, device=args.device, fast=args.fast)
        else:
            model = typed_model(args.classes, args.yes, args.device, args.fast)
        self.model: Model = model.tiled(args.tile)
        if args.level == SAM:
            from wsl_viz.cli.terminal import TerminalProgress
            from wsl_viz.encoders.sam import load_sam

            load_sam(model.device, TerminalProgress())

    def fail(self, message: str) -> None:
        from wsl_viz.cli.terminal import say

        say(f"wsl-viz: {message}")
        self.status = 1

    def find(self, videos: bool = False) -> dict[Path, Path]:
        """Each file with the relative name of its results."""
        from wsl_viz.evidence.batch import find_images

        return find_images(self.args.paths, self.args.out, self.fail, videos)

    def each(
        self, finish: "Callable[[Path, Evidence], Result | WslVizError]", names: dict[Path, Path] | None = None
    ) -> "Iterator[Result]":
        """`finish(relative name, evidence)` for each image, under the settings that were asked for."""
        from wsl_viz.cli.terminal import TerminalProgress
        from wsl_viz.evidence.batch import explain_all

        def adjusted(name: Path, evidence: "Evidence") -> Result | WslVizError:
            return finish(name, evidence.adjusted(self.adjustment))

        names = self.find() if names is None else names
        return explain_all(self.model, names, adjusted, TerminalProgress(), self.fail, self.args.scale)
