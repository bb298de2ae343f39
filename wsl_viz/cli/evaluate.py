"""wsl-viz evaluate"""

import argparse
import json

from wsl_viz.cli.options import add_device, add_level, add_tile
from wsl_viz.cli.reading import add_data, read_data


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_data(parser)
    parser.add_argument("--model", required=True, metavar="M", help="a name or a model's folder")
    parser.add_argument(
        "--split", metavar="S", help="default: val, else test, else all; held-out is what training set aside"
    )
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.add_argument("--exact", action="store_true", help="keep the backbone in 32 bits")
    add_level(parser)
    add_tile(parser)
    add_device(parser)


def run(args: argparse.Namespace) -> int:
    from wsl_viz.cli.terminal import TerminalProgress
    from wsl_viz.evaluation.evaluate import evaluate
    from wsl_viz.evaluation.titles import FIGURES

    dataset = read_data(args, quiet=args.json)
    report = evaluate(
        dataset,
        args.model,
        split=args.split,
        tile=args.tile,
        level=args.level,
        exact=args.exact,
        device=args.device,
        progress=TerminalProgress(),
    )
    if args.json:
        facts = {"model": report.model, "data": report.data, "split": report.split, "images": len(report.paths)}
        print(json.dumps(facts | {"read_as": dataset.read_as, "level": report.level} | report.figures))
        return 0
    print(f"{report.model} on {report.data} ({report.split}, {len(report.paths):,} images), in per cent:")
    for name, value in report.figures.items():
        print(f"{value:7.1f}  {FIGURES[name]}")
    return 0
