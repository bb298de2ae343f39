"""wsl-viz correct"""

import argparse

from wsl_viz.cli.audit import add_subject
from wsl_viz.cli.data_options import read_data


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_subject(parser)
    parser.add_argument(
        "--mute",
        required=True,
        nargs="+",
        action="extend",
        type=int,
        metavar="ID",
        help="the concepts to ignore, by their numbers in the audit",
    )
    parser.add_argument("--name", required=True, metavar="NEW", help="the new model's name; the original is kept")


def run(args: argparse.Namespace) -> int:
    from wsl_viz.api.audit import correct
    from wsl_viz.cli.terminal import TerminalProgress
    from wsl_viz.models.card import score_line
    from wsl_viz.models.catalog import check_new_name
    from wsl_viz.models.store import load_model

    check_new_name(args.name)  # before the data is read
    model, options = load_model(args.model), {"split": args.split, "device": args.device}
    corrected = correct(
        read_data(args, model=model), model, args.name, mute=args.mute, progress=TerminalProgress(), **options
    )
    print(f"Saved {corrected.name} in {corrected.folder}")
    if corrected.config.scores:
        print(score_line(corrected.config))
    return 0
