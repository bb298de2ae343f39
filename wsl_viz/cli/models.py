"""wsl-viz models"""

import argparse

from wsl_viz.cli.terminal import say


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--paths", action="store_true", help="show each model's folder too")


def run(args: argparse.Namespace) -> int:
    from wsl_viz.models.card import describe_scores
    from wsl_viz.models.catalog import list_models

    rows = []
    for entry in list_models():
        if (config := entry.config) is None:
            say(f"warning: {entry.error}")
            continue
        row = [
            entry.name,
            config.method,
            config.backbone,
            config.outputs,
            describe_scores(config.scores),
        ]
        rows.append(row + [str(entry.folder)] * args.paths)
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())
    return 0
