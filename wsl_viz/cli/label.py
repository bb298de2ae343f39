"""wsl-viz label"""

import argparse
import signal
from functools import partial

from wsl_viz.cli.options import ImageBatch, add_images


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_images(parser)
    parser.add_argument("--with-images", action="store_true", help="copy the images into DIR/images, as YOLO wants")


def run(args: argparse.Namespace) -> int:
    batch = ImageBatch(args)

    from wsl_viz.cli.terminal import TerminalProgress
    from wsl_viz.exports.labelling import label_image, write_labels

    results = batch.each(partial(label_image, level=args.level, threshold=args.threshold))
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the set is closed, as on Ctrl+C
    try:
        counts = write_labels(batch.model, results, args.out, args.level, TerminalProgress(), args.with_images)
    finally:
        signal.signal(signal.SIGTERM, before)
    print(f"Model-labelled {counts['images']} images, with {counts['objects']} objects, in {args.out}")
    return batch.status
