"""The data set of a command, and the options that overrule how it is read."""

import argparse
from dataclasses import fields
from typing import TYPE_CHECKING

from wsl_viz.cli.terminal import TerminalProgress
from wsl_viz.data.options import LAYOUTS, TARGETS, UNLABELLED, Reading

if TYPE_CHECKING:
    from wsl_viz.data.dataset import Dataset
    from wsl_viz.models.model import Model


def add_data(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "data",
        metavar="DATA",
        help="class folders, a zip, a table of labels, VOC, COCO or YOLO; or a built-in data set: shapes, faults, "
        "beetles, bursts or seeds",
    )
    group = parser.add_argument_group("how to read DATA (inferred from the data by default)")
    files = group.add_mutually_exclusive_group()
    files.add_argument(
        "--features", metavar="DIR", help="a folder with one .h5, .pt or .npz feature file per row of the table"
    )
    files.add_argument("--slides", metavar="DIR", help="a folder with one whole slide per row of the table")
    files.add_argument(
        "--bag-by", metavar="folder|COLUMN", help="group images into bags with one label, by folder or by a column"
    )
    group.add_argument("--layout", type=str.lower, choices=LAYOUTS, help="which kind of labels to read")
    group.add_argument("--target", type=str.lower, choices=TARGETS, help="whether labels are classes or numbers")
    group.add_argument("--file-column", metavar="COLUMN", help="the column of file names, by title or number from 1")
    group.add_argument(
        "--label-columns",
        action="append",
        default=[],
        metavar="COLUMNS",
        help="the columns of labels, separated by commas",
    )
    group.add_argument(
        "--separator", metavar="TEXT", help="what separates labels in a cell: a character, space or none"
    )
    count = group.add_mutually_exclusive_group()
    count.add_argument("--multi-label", action="store_true", default=None, help="an image has any number of classes")
    count.add_argument(
        "--single-label", dest="multi_label", action="store_false", default=None, help="an image has exactly one class"
    )
    group.add_argument("--unlabelled", choices=UNLABELLED, help="an image with no label shows no class, or is skipped")
    group.add_argument("--encoding", help="the encoding of text files, such as cp1252, gbk or utf-16")
    group.add_argument("--name-encoding", metavar="ENCODING", help="the encoding of file names, such as cp866 or gbk")


def read_data(args: argparse.Namespace, *, quiet: bool = False, model: "Model | None" = None) -> "Dataset":
    """Read the data set, and describe it on standard output, so that standard error holds only failures.

    `model` is the one that the data is for. Whoever works on the data set passes on its warnings.
    """
    from wsl_viz.data.image_bags import as_trained
    from wsl_viz.data.reading import read_dataset

    reading = Reading(**{one.name: getattr(args, one.name) for one in fields(Reading) if one.name in args})
    if model:
        from wsl_viz.evaluation.class_map import read_for  # it brings PyTorch, which a model has loaded already

        dataset = read_for(model, args.data, TerminalProgress(), reading)
        dataset = as_trained(dataset, model.config.bag_by, TerminalProgress(), normal_class=model.config.normal_class)
    else:
        dataset = read_dataset(args.data, TerminalProgress(), reading)
    if not quiet:
        print(f"Read {dataset.name} as {dataset.read_as}: {dataset.summary}.", flush=True)
    return dataset
