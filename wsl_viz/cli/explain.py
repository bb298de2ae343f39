"""wsl-viz explain"""

import argparse
import errno
from pathlib import Path

from wsl_viz.cli.options import ImageBatch, add_images, positive
from wsl_viz.errors import WslVizError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_images(parser)
    parser.add_argument("--top", type=positive, default=20, metavar="N", help="classes to write (default: 20)")
    parser.add_argument("--no-figure", dest="figure", action="store_false")
    parser.add_argument("--no-mask", dest="mask", action="store_false")
    parser.add_argument("--html", action="store_true", help="also write the live viewer as viewer.html")


def run(args: argparse.Namespace) -> int:
    batch = ImageBatch(args)

    from wsl_viz.evidence.evidence import Evidence
    from wsl_viz.exports.explanation import write_evidence
    from wsl_viz.masks.segmentation import segment
    from wsl_viz.storage import write_file

    def write(name: Path, evidence: Evidence) -> Path | WslVizError:
        folder = args.out / name
        segmentation = segment(evidence, args.level, args.threshold) if args.figure or args.mask else None
        try:
            write_evidence(evidence, folder, args.top, figure=args.figure, mask=args.mask, segmentation=segmentation)
            if args.html:
                from wsl_viz.viewer.standalone import standalone_page

                write_file(folder / "viewer.html", standalone_page(evidence).encode(errors="replace"), sync=False)
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EDQUOT):  # which every later image would meet too
                raise
            return WslVizError(f"{folder}: cannot write the results there ({error.strerror}).")
        return folder

    args.out.mkdir(parents=True, exist_ok=True)
    for _ in batch.each(write):
        pass
    return batch.status
