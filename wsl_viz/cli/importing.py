"""wsl-viz import"""

import argparse
from pathlib import Path

from wsl_viz.cli.options import add_pooling


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE")
    parser.add_argument("--name", required=True)
    parser.add_argument("--classes", type=Path, metavar="TXT", help="a checkpoint's class names, one a line")
    parser.add_argument("--size", type=int, default=448, metavar="PX", help="a checkpoint's input size (default: 448)")
    add_pooling(parser)


def run(args: argparse.Namespace) -> int:
    from wsl_viz.models.importing import import_model

    classes = args.classes.read_text(encoding="utf-8-sig", errors="replace").splitlines() if args.classes else None
    settings = {name: getattr(args, name) for name in ("pooling", "k_plus", "k_minus", "alpha", "beta", "maps", "size")}
    model = import_model(args.file, args.name, classes=classes, **settings)
    print(f"Imported {model.name}: {model.config.method}, {len(model.classes)} classes, in {model.folder}")
    return 0
