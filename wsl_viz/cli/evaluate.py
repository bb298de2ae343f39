"""wsl-viz evaluate"""

import argparse
import json

from wsl_viz.cli.data_options import add_data, read_data
from wsl_viz.cli.options import add_device, add_level, add_tile
from wsl_viz.cli.terminal import TerminalProgress


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_data(parser)
    parser.add_argument("--model", required=True, metavar="M", help="a model's name or folder")
    parser.add_argument(
        "--split", metavar="S", help="the split (default: val, else test, else all); held-out is what training reserved"
    )
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.add_argument(
        "--exact", action=argparse.BooleanOptionalAction, default=True, help="compute in 32 bits; --no-exact allows 16"
    )
    parser.add_argument(
        "--points", metavar="FILE", help="for a count: a table of true points, with columns file, x and y"
    )
    parser.add_argument(
        "--tolerance",
        type=float,
        default=10.0,
        metavar="PX",
        help="how far a point may be from the true one (default: 10)",
    )
    add_level(parser)
    add_tile(parser)
    add_device(parser)


def run(args: argparse.Namespace) -> int:
    from wsl_viz.evaluation.evaluate import evaluate
    from wsl_viz.evaluation.titles import FIGURES
    from wsl_viz.models.card import score_text, score_title
    from wsl_viz.models.store import load_model

    model = load_model(args.model)
    dataset = read_data(args, quiet=args.json, model=model)
    report = evaluate(
        dataset,
        model,
        split=args.split,
        tile=args.tile,
        level=args.level,
        exact=args.exact,
        points=args.points,
        tolerance=args.tolerance,
        device=args.device,
        progress=TerminalProgress(),
    )
    if args.json:
        facts = {"model": report.model, "data": report.data, "split": report.split, "images": len(report.paths)}
        if dataset.bag_by:
            facts["bags"] = len(report.paths)
        print(json.dumps(facts | {"read_as": dataset.read_as, **report.conditions, **report.figures}))
        return 0
    print(f"{report.model} on {report.data} ({report.split}, {len(report.paths):,} {dataset.kind}s), {report.UNITS}:")
    for name, value in report.figures.items():
        print(f"{score_text(name, value):>7}  {score_title(name, FIGURES)}")
    return 0
