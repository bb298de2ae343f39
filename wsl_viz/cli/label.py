"""wsl-viz label"""

import argparse

from wsl_viz.cli.options import Failures, add_images, read_batch


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_images(parser)
    parser.add_argument("--with-images", action="store_true", help="copy the images into DIR/images, as YOLO expects")


def run(args: argparse.Namespace) -> int:
    batch = read_batch(args, failures := Failures())

    from wsl_viz.exports.label_set import label_files

    counts = label_files(batch, args.paths, args.out, args.with_images)
    slides = counts.get("slides", 0)
    kinds = {"image": counts["images"] - slides, "slide": slides}
    labelled = " and ".join(_counted(count, kind) for kind, count in kinds.items() if count) or "nothing"
    print(f"Model-labelled {labelled}, with {_counted(counts['objects'], 'object')}, in {args.out}")
    return failures.status


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
