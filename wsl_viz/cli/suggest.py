"""wsl-viz suggest"""

import argparse
from pathlib import Path

from wsl_viz.cli.options import Failures, add_device, add_tile, positive
from wsl_viz.cli.terminal import TerminalProgress


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("pool", type=Path, metavar="POOL", help="a folder of unlabelled images")
    parser.add_argument("--model", required=True, metavar="M", help="a model's name or folder")
    parser.add_argument("-n", type=positive, default=20, metavar="N", help="how many to pick (default: %(default)s)")
    parser.add_argument("--out", type=Path, required=True, metavar="FILE.csv", help="the table to write")
    add_tile(parser)
    add_device(parser)


def run(args: argparse.Namespace) -> int:
    from wsl_viz.active.picks import check_replaceable, picks_table, suggest
    from wsl_viz.models.store import load_model
    from wsl_viz.storage import write_file

    check_replaceable(args.out)
    model = load_model(args.model, device=args.device).tiled(args.tile)
    picks = suggest(model, args.pool, args.n, TerminalProgress(), failures := Failures())
    write_file(args.out, picks_table(picks, args.pool).encode("utf-8-sig"))
    print(f"Picked {len(picks):,} of the pool's images, in {args.out}")
    print("Fill in its column 'label', and give it to `wsl-viz train` with --add.")
    return failures.status
