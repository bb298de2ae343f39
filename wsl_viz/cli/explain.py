"""wsl-viz explain"""

import argparse

from wsl_viz.cli.options import ImageBatch, add_images, positive


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_images(parser)
    parser.add_argument("--top", type=positive, default=20, metavar="N", help="classes to write (default: 20)")
    parser.add_argument("--no-figure", dest="figure", action="store_false")
    parser.add_argument("--no-mask", dest="mask", action="store_false")
    parser.add_argument("--html", action="store_true", help="also write the live viewer as viewer.html")


def run(args: argparse.Namespace) -> int:
    batch = ImageBatch(args)

    from wsl_viz.exports.explanation import write_evidence
    from wsl_viz.masks.segmentation import segment
    from wsl_viz.viewer.standalone import standalone_page

    args.out.mkdir(parents=True, exist_ok=True)
    for name, evidence in batch:
        segmentation = segment(evidence, args.level, args.threshold) if args.figure or args.mask else None
        try:
            write_evidence(
                evidence, args.out / name, args.top, figure=args.figure, mask=args.mask, segmentation=segmentation
            )
            if args.html:
                (args.out / name / "viewer.html").write_text(standalone_page(evidence), encoding="utf-8")
        except OSError as error:
            batch.fail(f"{args.out / name}: cannot write the results there ({error.strerror}).")
    return batch.status
