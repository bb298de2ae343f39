"""The data set of a command, and the options that overrule how it is read."""

import argparse
from dataclasses import fields
from typing import TYPE_CHECKING

from wsl_viz.data.options import LAYOUTS, UNLABELLED, Reading

if TYPE_CHECKING:
    from wsl_viz.data.dataset import Dataset


def add_data(parser: argparse.ArgumentParser) -> None:
    """What `read_data` reads."""
    parser.add_argument(
        "data", metavar="DATA", help="class folders, a zip, a label table, VOC, COCO, YOLO, 'shapes' or 'faults'"
    )
    group = parser.add_argument_group("reading DATA (each is worked out from the data if left out)")
    group.add_argument("--layout", type=str.lower, choices=LAYOUTS)
    group.add_argument("--file-column", metavar="COLUMN", help="the one that names images: a title, or a number from 1")
    group.add_argument("--label-columns", action="append", default=[], metavar="COLUMNS", help="with commas between")
    group.add_argument("--separator", metavar="TEXT", help="between several labels in a cell; 'space', or 'none'")
    count = group.add_mutually_exclusive_group()
    count.add_argument("--multi-label", action="store_true", default=None, help="an image has any number of classes")
    count.add_argument(
        "--single-label", dest="multi_label", action="store_false", default=None, help="an image has exactly one"
    )
    group.add_argument("--unlabelled", choices=UNLABELLED, help="an empty cell, or an image with no row or label file")
    group.add_argument("--encoding", help="of text files, such as cp1252, gbk or utf-16")
    group.add_argument("--name-encoding", metavar="ENCODING", help="of a zip's names, such as cp866, gbk or cp932")


def read_data(args: argparse.Namespace, *, quiet: bool = False) -> "Dataset":
    """Says what was read on standard output, which leaves a failure alone on standard error.

    Whoever works on the data set passes on its warnings.
    """
    from wsl_viz.cli.terminal import TerminalProgress
    from wsl_viz.data.reading import read_dataset

    reading = Reading(**{field.name: getattr(args, field.name) for field in fields(Reading)})
    dataset = read_dataset(args.data, TerminalProgress(), reading)
    if not quiet:
        print(f"Read {dataset.name} as {dataset.read_as}: {dataset.summary}.", flush=True)
    return dataset
