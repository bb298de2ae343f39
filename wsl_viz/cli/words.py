"""wsl-viz words"""

import argparse
import sys
from typing import TYPE_CHECKING

from wsl_viz.errors import WslVizError
from wsl_viz.words.phrases import read_phrases

if TYPE_CHECKING:
    from wsl_viz.models.model import Model

EXAMPLE = 'any names, such as "coffee cup, wolf, not snow"'


def add_consent(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--yes", action="store_true", help="allow the 1.5 GB download that words need the first time")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("classes", nargs="+", metavar="CLASSES", help=EXAMPLE)
    parser.add_argument("--name", required=True, help="the new model's name")
    parser.add_argument("--overwrite", action="store_true", help="replace your own model of that name")
    add_consent(parser)


def run(args: argparse.Namespace) -> int:
    from wsl_viz.models.catalog import check_new_name

    check_new_name(args.name, args.overwrite)  # before any download

    from wsl_viz.models.store import save_model

    model = save_model(typed_model(args.classes, args.yes), args.name, overwrite=args.overwrite)
    print(f"Saved {model.name} in {model.folder}, with the classes: {'; '.join(model.classes)}")
    return 0


def typed_model(classes: str | list[str], agreed: bool, device: str | None = None, fast: bool = False) -> "Model":
    """A download that was not `agreed` to is asked about on a terminal, and refused elsewhere."""
    read_phrases(classes)  # refuses a bad name before the seconds that loading takes

    from wsl_viz.words.typed import download_notice, from_words, words_encoder

    encoder = words_encoder(device, fast)
    if not agreed and (notice := download_notice(encoder)) and not _agrees(f"{notice} Download it now?"):
        raise WslVizError(f"{notice} Allow it with --yes.")
    return from_words(classes, encoder, download=True)


def _agrees(question: str) -> bool:
    if not sys.stdin.isatty():
        return False
    print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")
