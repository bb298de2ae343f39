"""`wsl-viz bags`: cross-validate on a file of bags, or apply a saved model to one."""

import argparse
import json
from collections.abc import Iterable
from pathlib import Path

from wsl_viz.errors import WslVizError

METHODS = "symil, symil-primal, symil-bag-only, symil-proportion, mantra, mantra-ap, lsvm, lssvm, mi-svm, MI-SVM"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", type=Path, metavar="FILE", help="a table with a row for each instance, or a C4.5 or MATLAB file")
    add("--method", action="append", help=f"{METHODS} (default: symil); name several to compare them")
    add("--kernel", choices=["linear", "rbf"], default="linear", type=str.lower)
    add("--folds", type=int, metavar="N", help="default: 10, or the size of the smallest class")
    add("--repeats", type=int, default=1, metavar="N", help="of the whole cross-validation (default: 1)")
    add("--seed", type=int, default=0, metavar="N", help="of the folds (default: 0)")
    add("--C", "-C", type=float, help="use this C, instead of searching inside each fold")
    add("--lam", type=float, help="likewise, SyMIL's lambda")
    add("--bag-column", metavar="COLUMN", help="a title, or a number from 1 (default: found from the table)")
    add("--label-column", metavar="COLUMN")
    add("--ignore-column", action="append", default=[], metavar="COLUMN", help="may be given several times")
    add("--positive", metavar="LABEL", help="the label of the positive bags, which matters to lsvm, mi-svm and MI-SVM")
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
    from wsl_viz.bags import Columns, Recipe, cross_validate, read_bags, save_model, train_model
    from wsl_viz.bags.recipes import method_name
    from wsl_viz.bags.validation import prediction_rows, reporting_warnings
    from wsl_viz.cli.terminal import TerminalProgress

    names = [method_name(name.strip()) for given in args.method or ["symil"] for name in given.split(",")]
    recipes = [Recipe(name, args.kernel, args.C, args.lam) for name in dict.fromkeys(names)]
    data = read_bags(args.file, None, Columns(args.bag_column, args.label_column, args.ignore_column), args.positive)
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
        print(json.dumps(figures[0] | sizes | {"classes": data.classes, "reading": data.reading} | others))
        return 0
    print(data.summary())
    print(f"Accuracy over {args.repeats} x {figures[0]['folds']} folds, mean +/- standard deviation:")
    for recipe, one in zip(recipes, figures, strict=True):
        print(f"  {one['accuracy']:5.1f}% +/- {one['std']:4.1f}  {recipe.title}")
    return 0


def _apply(args: argparse.Namespace) -> int:
    from wsl_viz.bags import Columns, load_model, read_bags
    from wsl_viz.bags.model import accuracy, applied_rows
    from wsl_viz.data.tables import csv_text

    model = load_model(args.model)
    columns = Columns(args.bag_column, args.label_column, args.ignore_column)
    data = read_bags(args.file, None, columns, n_features=model.n_features)
    predictions = model.predict(data)
    header, *rows = applied_rows(data, predictions)
    _write(args.predictions, [header, *rows])
    if args.json:
        scored = {"accuracy": accuracy(data, predictions)} if data.classes else {}
        print(json.dumps(scored | {"predictions": [dict(zip(header, row, strict=True)) for row in rows]}))
    elif not args.predictions:
        print(csv_text([header, *rows]).replace("\r\n", "\n"), end="")
    return 0


def _write(path: Path | None, rows: Iterable[Iterable[object]]) -> None:
    from wsl_viz.data.tables import csv_text
    from wsl_viz.storage import replacing

    if path:
        with replacing(path) as temporary:
            temporary.write_bytes(csv_text(rows).encode())
