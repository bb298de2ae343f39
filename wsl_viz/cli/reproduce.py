"""`wsl-viz reproduce`: list the thesis's experiments, or rerun one."""

import argparse
import json
from pathlib import Path

from wsl_viz.cli.options import add_device, positive
from wsl_viz.cli.terminal import TerminalProgress, say
from wsl_viz.errors import WslVizError
from wsl_viz.reproduce.experiments import EXPERIMENTS, SEEDS, Options, find_experiment


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("table", nargs="?", metavar="TABLE", help=f"one of {', '.join(EXPERIMENTS)}; without it, they are listed")
    add("--data", type=Path, metavar="DIR", help="the data set's folder, or a folder above it")
    add(
        "--out",
        type=Path,
        default=Path("thesis-results"),
        metavar="DIR",
        help="where a new folder of results is made (default: %(default)s)",
    )
    add("--seeds", type=positive, default=SEEDS, metavar="N", help="how many seeds to run (default: %(default)s)")
    add("--json", action="store_true", help="print one JSON object")
    add("--refit", action="store_true", help="fit every model again, even those that an earlier run finished")
    add("--backbone", metavar="B", help="the frozen network (default: resnet50 on VOC, dinov2-small on 15-Scene)")
    add("--size", type=positive, metavar="PX", help="the images' side (default: 448 on VOC, 224 on 15-Scene)")
    add("--k", metavar="K", help="on VOC: regions in h+ and in h-, as a count or a share (default: the thesis's)")
    add("--epochs", type=positive, metavar="N", help="on VOC: passes over the images (default: 5, or more if few)")
    add("--C", type=float, help="in Table 4.2: the SVMs' C (default: 1000)")
    add(
        "--method", action="append", help="in Table 3.4: add a row for a method of `wsl-viz bags`, such as symil-thesis"
    )
    add_device(parser)


def run(args: argparse.Namespace) -> int:
    if args.table is None:
        if args.data is not None:
            raise WslVizError(f"Name the table to run on this data: one of {', '.join(EXPERIMENTS)}.")
        _list(args.json)
        return 0
    experiment = find_experiment(args.table)
    if args.data is None:
        raise WslVizError(f"{experiment.needs} Give its folder with --data.")

    from wsl_viz.reproduce.run import reproduce

    methods = args.method and tuple(name.strip() for given in args.method for name in given.split(","))
    options = Options(args.backbone, args.size, args.device, args.k, args.epochs, methods, args.C)
    results = reproduce(experiment, args.data, options, args.seeds, args.refit, args.out, TerminalProgress())

    from wsl_viz.reproduce.report import describe, save_results

    if not args.json:
        print(describe(results), end="\n\n", flush=True)
    folder = save_results(results, args.out)
    if args.json:
        print(json.dumps(results.model_dump() | {"folder": str(folder)}))
    else:
        say(f"The results and their plot are in {folder}")
    return 0


def _list(as_json: bool) -> None:
    experiments = EXPERIMENTS.values()
    if as_json:
        listed = [
            {"table": one.table, "title": one.title, "data": one.data.name, "layout": one.data.layout}
            for one in experiments
        ]
        print(json.dumps({"experiments": listed}))
        return
    width = max(len(one.title) for one in experiments)
    print(f"Table  {'Experiment':{width}}  Data")
    for one in experiments:
        print(f"{one.table:5}  {one.title:{width}}  {one.data.name}")
    print()
    for data in dict.fromkeys(one.data for one in experiments):
        print(f"For {data.name}, give {data.layout}.")
    print("Nothing is downloaded but the backbone. Run an experiment with: wsl-viz reproduce TABLE --data DIR")
