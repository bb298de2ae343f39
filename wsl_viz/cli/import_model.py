"""wsl-viz import"""

import argparse
import json
from pathlib import Path
from typing import Any

from wsl_viz.cli.options import add_pooling, positive
from wsl_viz.cli.terminal import TerminalProgress, say
from wsl_viz.errors import WslVizError

_MAX_NAMES_BYTES = 16 * 2**20
_SETTINGS = (
    "pooling",
    "k_plus",
    "k_minus",
    "alpha",
    "beta",
    "maps",
    "size",
    "resize",
    "mean",
    "std",
    "architecture",
    "multi_label",
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file", metavar="FILE|FOLDER|HUB_NAME", help="a checkpoint, a model's zip or folder, or a hub name"
    )
    parser.add_argument("--name", required=True, help="the new model's name")
    parser.add_argument("--classes", type=Path, metavar="TXT", help="a file of class names: one per line, or JSON")
    parser.add_argument("--encoding", help="that file's encoding if it is not UTF-8, such as cp1252 or gbk")
    parser.add_argument("--multi-label", action="store_true", default=None, help="each output has its own sigmoid")
    group = parser.add_argument_group("what a checkpoint does not store")
    group.add_argument("--architecture", metavar="A", help="a timm or torchvision name, or the base model's hub name")
    group.add_argument("--size", type=int, metavar="PX", help="the input size (default: the architecture's own)")
    group.add_argument(
        "--resize", type=positive, metavar="PX", help="resize the shorter side to this, then crop the centre"
    )
    for name, what in {"--mean": "mean", "--std": "standard deviation"}.items():
        group.add_argument(name, type=float, nargs="+", metavar="X", help=f"the normalisation's {what}: 1 or 3 values")
    add_pooling(parser)


def run(args: argparse.Namespace) -> int:
    classes = _class_names(args.classes, args.encoding) if args.classes else None

    from wsl_viz.models.card import APPROXIMATE
    from wsl_viz.models.importer import import_model

    settings = {name: getattr(args, name) for name in _SETTINGS}
    model = import_model(args.file, args.name, classes=classes, progress=TerminalProgress(), **settings)
    print(f"Imported {model.name}: {model.config.method}, {model.config.outputs}, in {model.folder}")
    for caution in (*model.config.cautions, *[APPROXIMATE] * model.config.approximate):
        say(caution)
    return 0


def _class_names(file: Path, encoding: str | None) -> Any:
    from wsl_viz.data.files import decode_text

    with file.open("rb") as stream:
        if len(content := stream.read(_MAX_NAMES_BYTES + 1)) > _MAX_NAMES_BYTES:
            raise WslVizError(f"{file}: past the limit of {_MAX_NAMES_BYTES >> 20} MB for class names.")
    try:
        text = decode_text(content, file, encoding)
        names = json.loads(text) if file.suffix.lower() == ".json" else [*filter(str.strip, text.splitlines())]
    except json.JSONDecodeError as error:
        raise WslVizError(f"{file}: not JSON ({error.msg}, in line {error.lineno}).") from error
    except LookupError as error:
        raise WslVizError(f"There is no encoding called {encoding!r}.") from error
    if not (names and isinstance(names, list | dict)):
        raise WslVizError(f"{file}: it holds no class names.")
    return names
