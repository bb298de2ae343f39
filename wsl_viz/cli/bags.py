"""`wsl-viz bags`: cross-validate on a file of bags, or apply a saved model to one."""

import argparse
import json
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from wsl_viz.cli.terminal import TerminalProgress, say
from wsl_viz.errors import WslVizError

if TYPE_CHECKING:
    from wsl_viz.bags import BagSet, Columns

METHODS = (
    "symil, symil-thesis, symil-primal, symil-bag-only, symil-proportion, mantra, mantra-ap, lsvm, lssvm, "
    "mi-svm, MI-SVM"
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", type=Path, metavar="FILE", help="a table with a row for each instance, or a C4.5 or MATLAB file")
    add("--method", action="append", help=f"{METHODS} (default: symil); name several to compare them")
    add(
        "--kernel",
        choices=["auto", "linear", "rbf", "multi-rbf"],
        default="auto",
        type=str.lower,
        help="with auto, the default, symil chooses linear or multi-rbf in each fold, and other methods are linear",
    )
    add("--folds", type=int, metavar="N", help="cross-validation folds (default: 10, or the smallest class's size)")
    add("--repeats", type=int, default=1, metavar="N", help="times to repeat the cross-validation (default: 1)")
    add("--seed", type=int, default=0, metavar="N", help="the random seed of the folds (default: 0)")
    add("--C", "-C", type=float, help="fix the SVM's C, instead of trying the method's own values")
    add("--lam", type=float, help="fix SyMIL's lambda")
    add("--bag-column", metavar="COLUMN", help="the column of bag ids, by title or number from 1 (default: inferred)")
    add("--label-column", metavar="COLUMN", help="the column of labels (default: inferred)")
    add("--ignore-column", action="append", default=[], metavar="COLUMN", help="leave a column out; can be repeated")
    add(
        "--keep-column",
        action="append",
        default=[],
        metavar="COLUMN",
        help="use a column that was left out as an id or a copy of the label; or 'all'",
    )
    add("--positive", metavar="LABEL", help="the label of the positive bags (default: inferred)")
    add("--predictions", type=Path, metavar="CSV", help="write each bag's prediction")
    add("--save", type=Path, metavar="MODEL", help="also train the first method on all the bags, and save it")
    add("--model", type=Path, help="apply this saved model, instead of cross-validating")
    add("--json", action="store_true", help="print one JSON object")


def run(args: argparse.Namespace) -> int:
    for output in filter(None, (args.predictions, args.save)):
        if output.is_dir() or output.resolve() in [path.resolve() for path in (args.file, args.model) if path]:
            raise WslVizError(f"{output}: this is a folder or an input; choose another file to write.")
    if args.model and (args.save or args.method):
        raise WslVizError("--model applies a saved model, so it goes with neither --method nor --save.")
    return _apply(args) if args.model else _cross_validate(args)


def _cross_validate(args: argparse.Namespace) -> int:
    from wsl_viz.bags import Recipe, cross_validate, read_bags, save_model, train_model
    from wsl_viz.bags.recipes import method_name
    from wsl_viz.bags.validation import chosen_kernels, make_folds, prediction_rows, reporting_warnings

    names = [method_name(name.strip()) for given in args.method or ["symil"] for name in given.split(",")]
    recipes = [Recipe(name, args.kernel, args.C, args.lam) for name in dict.fromkeys(names)]
    for recipe in recipes:
        recipe.check()
    data = read_bags(args.file, None, _columns(args), args.positive)
    make_folds(data, recipes, args.folds, args.repeats, args.seed)  # so that a refusal is the only line
    _introduce(data, aside=args.json)
    progress = TerminalProgress()
    results = cross_validate(data, recipes, args.folds, args.repeats, args.seed, progress)
    _write(args.predictions, prediction_rows(results))
    if args.save:
        with reporting_warnings(progress):
            save_model(train_model(data, recipes[0], args.seed), args.save)

    figures = [result.figures() for result in results]
    if args.json:
        sizes = {"bags": len(data.bags), "instances": data.n_instances, "features": data.n_features}
        others = {"methods": figures} if len(figures) > 1 else {}
        reading = {"classes": data.classes, "reading": data.reading, "warnings": data.warnings}
        print(json.dumps(figures[0] | sizes | reading | others))
        return 0
    print(f"Accuracy over {args.repeats} x {figures[0]['folds']} folds, mean +/- standard deviation:")
    for recipe, one in zip(recipes, figures, strict=True):
        print(f"  {one['accuracy']:5.1f}% +/- {one['std']:4.1f}  {recipe.title}")
    for sentence in filter(None, map(chosen_kernels, figures)):
        print(sentence)
    return 0


def _apply(args: argparse.Namespace) -> int:
    from wsl_viz.bags import load_model
    from wsl_viz.bags.model import accuracy, applied_rows
    from wsl_viz.data.tables import csv_text

    model = load_model(args.model)
    data = model.read(args.file, None, _columns(args), args.positive)
    predictions = model.predict(data)
    correct, doubts = accuracy(model.description.classes, data, [one.label for one in predictions], args.positive)
    _introduce(data, aside=True, doubts=doubts)
    header, *rows = applied_rows(data, predictions)
    _write(args.predictions, [header, *rows])
    if args.json:
        scored = {"warnings": [*data.warnings, *doubts]} | ({} if correct is None else {"accuracy": correct})
        print(json.dumps(scored | {"predictions": [dict(zip(header, row, strict=True)) for row in rows]}))
    elif not args.predictions:
        print(csv_text([header, *rows]).replace("\r\n", "\n"), end="")
    return 0


def _columns(args: argparse.Namespace) -> "Columns":
    from wsl_viz.bags import Columns

    return Columns(args.bag_column, args.label_column, args.ignore_column, args.keep_column)


def _introduce(data: "BagSet", aside: bool, doubts: Iterable[str] = ()) -> None:
    """Say how the file was read. `aside` keeps standard output clear for JSON or CSV."""
    if aside:
        say(data.summary())
    else:
        print(data.summary(), flush=True)
    for warning in (*data.warnings, *doubts):
        say(f"warning: {warning}")
    if any(column.feature is not None for column in data.left_out):
        say("--keep-column puts a column back.")


def _write(path: Path | None, rows: Iterable[Iterable[object]]) -> None:
    from wsl_viz.data.tables import csv_text
    from wsl_viz.storage import write_file

    if path:
        write_file(path, csv_text(rows).encode())
