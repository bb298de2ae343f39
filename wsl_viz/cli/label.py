"""wsl-viz label"""

import argparse

from wsl_viz.cli.options import ImageBatch, add_images

add_arguments = add_images


def run(args: argparse.Namespace) -> int:
    batch = ImageBatch(args)

    from wsl_viz.exports.labelling import write_labels

    counts = write_labels(batch.model, batch, args.out, args.level, args.threshold)
    print(f"Model-labelled {counts['images']} images, with {counts['objects']} objects, in {args.out}")
    return batch.status
