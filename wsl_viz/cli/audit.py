"""wsl-viz audit"""

import argparse
from pathlib import Path

from wsl_viz.cli.options import add_device
from wsl_viz.cli.reading import add_data, read_data
from wsl_viz.cli.words import add_consent, typed_model

SHOWN_CLASSES = 10


def add_subject(parser: argparse.ArgumentParser) -> None:
    """What `audit` and `correct` must agree on for a concept's id to mean the same."""
    add_data(parser)
    parser.add_argument("--model", required=True, metavar="M", help="a name or a model's folder")
    parser.add_argument("--split", metavar="S", help="default: the training split, its held-out part included")
    add_device(parser)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_subject(parser)
    parser.add_argument(
        "--out", required=True, type=Path, metavar="DIR", help="for report.html, images.csv, audit.json"
    )
    parser.add_argument("--against", metavar="M", help="a second model, to set beside the first")
    parser.add_argument("--classes", metavar="WORDS", help='names for the concepts, such as "snow, grass, dog"')
    add_consent(parser)


def run(args: argparse.Namespace) -> int:
    from wsl_viz.api.audit import audit
    from wsl_viz.cli.terminal import TerminalProgress
    from wsl_viz.models.card import SCORE_TITLES
    from wsl_viz.models.store import load_model

    model, against, progress = load_model(args.model), args.against and load_model(args.against), TerminalProgress()
    namer = None if args.classes is None else typed_model(args.classes, args.yes, args.device, fast=True)
    dataset = read_data(args)
    args.out.mkdir(parents=True, exist_ok=True)  # so that a bad folder is refused before the work
    found = audit(dataset, model, split=args.split, device=args.device, progress=progress)
    found = found.named(namer, progress) if namer else found
    found.save(args.out, against=against, progress=progress)
    survey = found.survey
    print(f"{SCORE_TITLES[survey.figure]}: {', '.join(f'{name} {one:.1f}' for name, one in survey.figures.items())}")
    for label in survey.shown_classes[:SHOWN_CLASSES]:
        leading = (f"{share:.0%} concept {concept}" for concept, share in survey.leading(survey.plus[label])[:3])
        print(f"Evidence for {model.classes[label]}: {', '.join(leading)}")
    if namer:
        names = ", ".join(f"{concept} {name}" for concept, name in (found.names or {}).items())
        print(f"Concepts that fit a word: {names or 'none'}")
    doubted = sum(suspect.doubt > 0.5 for suspect in found.suspects)
    print(f"Suspect labels: {doubted:,} of {len(found.suspects):,}. Near-duplicate pairs: {len(found.duplicates):,}.")
    print(f"Wrote {args.out / 'report.html'}")
    return 0
