"""wsl-viz audit"""

import argparse
from pathlib import Path

from wsl_viz.cli.data_options import add_data, read_data
from wsl_viz.cli.options import add_device
from wsl_viz.cli.terminal import TerminalProgress
from wsl_viz.cli.words import add_consent, typed_model


def add_subject(parser: argparse.ArgumentParser) -> None:
    """Add the options that `audit` and `correct` share. A concept's id depends on them."""
    add_data(parser)
    parser.add_argument("--model", required=True, metavar="M", help="a model's name or folder")
    parser.add_argument("--split", metavar="S", help="the split to examine (default: the whole training split)")
    add_device(parser)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_subject(parser)
    parser.add_argument(
        "--out", required=True, type=Path, metavar="DIR", help="the folder for report.html and the tables"
    )
    parser.add_argument("--against", metavar="M", help="a second model to compare with")
    parser.add_argument(
        "--classes", metavar="WORDS", help='words to name the concepts with, such as "snow, grass, dog"'
    )
    add_consent(parser)


def run(args: argparse.Namespace) -> int:
    from wsl_viz.api.audit import audit
    from wsl_viz.exports.output_folder import saving_in
    from wsl_viz.models.store import load_model

    model, against, progress = load_model(args.model), args.against and load_model(args.against), TerminalProgress()
    if against or args.classes:
        model.refuse_numbers("a comparison (--against)" if against else "naming concepts (--classes)")
    namer = None if args.classes is None else typed_model(args.classes, args.yes, args.device)
    dataset = read_data(args, model=model)
    args.out.mkdir(parents=True, exist_ok=True)  # so that a bad folder is refused before the work
    found = audit(dataset, model, split=args.split, device=args.device, progress=progress)
    if namer:
        found = found.named(namer, progress)
    with saving_in(args.out, "audit", progress) as draft:
        found.save(draft, against=against, progress=progress)
    print(found.summary)
    print(f"Wrote {args.out / 'report.html'}")
    return 0
