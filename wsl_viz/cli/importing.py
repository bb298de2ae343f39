"""wsl-viz import"""

import argparse
from pathlib import Path

from wsl_viz.cli.options import add_pooling, positive
from wsl_viz.errors import WslVizError

_SETTINGS = "pooling", "k_plus", "k_minus", "alpha", "beta", "maps", "size", "resize", "architecture", "multi_label"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE|FOLDER|HUB_NAME")
    parser.add_argument("--name", required=True)
    parser.add_argument("--classes", type=Path, metavar="TXT", help="the class names, one a line")
    parser.add_argument("--encoding", help="of the class names, if it is not UTF-8: such as cp1252, gbk or utf-16")
    parser.add_argument("--multi-label", action="store_true", default=None, help="a classifier's outputs are sigmoids")
    group = parser.add_argument_group("what a checkpoint does not store")
    group.add_argument("--architecture", metavar="A", help="of timm or torchvision, or the hub name it was tuned from")
    group.add_argument("--size", type=int, metavar="PX", help="its input's side (default: the architecture's own)")
    group.add_argument("--resize", type=positive, metavar="PX", help="the shorter side before the centre is cropped")
    add_pooling(parser)


def run(args: argparse.Namespace) -> int:
    classes = _class_names(args.classes, args.encoding) if args.classes else None

    from wsl_viz.cli.terminal import TerminalProgress, say
    from wsl_viz.models.card import APPROXIMATE
    from wsl_viz.models.importing import import_model

    settings = {name: getattr(args, name) for name in _SETTINGS}
    model = import_model(args.file, args.name, classes=classes, progress=TerminalProgress(), **settings)
    print(f"Imported {model.name}: {model.config.method}, {len(model.classes)} classes, in {model.folder}")
    for caution in (*model.config.cautions, *[APPROXIMATE] * model.config.approximate):
        say(caution)
    return 0


def _class_names(file: Path, encoding: str | None) -> list[str]:
    from wsl_viz.data.files import undecodable

    content = file.read_bytes()
    marked = "utf-16" if content[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8"
    try:
        names = content.decode(encoding or marked).removeprefix("\ufeff").splitlines()
    except UnicodeError as error:
        raise undecodable(file, encoding) from error
    except LookupError as error:
        raise WslVizError(f"There is no encoding called {encoding!r}.") from error
    if not any(map(str.strip, names)):
        raise WslVizError(f"{file}: it holds no class names.")
    return names
