"""wsl-viz train"""

import argparse
import json
import os
from pathlib import Path
from typing import TYPE_CHECKING

from wsl_viz.cli.data_options import add_data, read_data
from wsl_viz.cli.options import add_device, add_mpp, add_pooling

if TYPE_CHECKING:
    from wsl_viz.models.model import Model


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_data(parser)
    parser.add_argument("--name", required=True, help="the new model's name")
    parser.add_argument("--overwrite", action="store_true", help="replace your own model of that name")
    parser.add_argument("--json", action="store_true", help="print the score and its interval as one JSON object")
    parser.add_argument(
        "--group-by", metavar="COLUMN|REGEX", help="keep images with the same value in one fold (default: inferred)"
    )
    normal = parser.add_mutually_exclusive_group()
    normal.add_argument(
        "--normal-class", metavar="NAME", help="the class for empty images (default: one named good, ok, ...)"
    )
    normal.add_argument(
        "--no-normal-class", dest="normal_class", action="store_const", const="", help="treat every class as an object"
    )
    parser.add_argument(
        "--false-alarms", type=_per_cent, metavar="PERCENT", help="flag at most this percentage of normal images"
    )
    parser.add_argument(
        "--marks",
        metavar="FILE|own|none",
        help="a table of points and boxes (file,class,x,y[,x1,y1]), or own for the data's boxes or masks",
    )
    parser.add_argument(
        "--add",
        action="append",
        metavar="FILE",
        help="also train on a table from `wsl-viz suggest`, with its labels filled in",
    )
    parser.add_argument("--description", metavar="TEXT", help="a sentence for the model's card")
    parser.add_argument("--split", metavar="S", help="the split to train on (default: train, else everything)")
    parser.add_argument(
        "--no-validation", dest="validation", action="store_false", help="reserve no images, and report no score"
    )
    parser.add_argument(
        "--backbone",
        metavar="B",
        help="dinov2-small (default), resnet50, or a timm, DINOv2, ViT or SigLIP model by name or folder",
    )
    parser.add_argument("--start", metavar="M", help="continue from this model, such as one made by `wsl-viz words`")
    parser.add_argument(
        "--size",
        dest="sizes",
        type=_numbers,
        metavar="PX",
        help="the input size (default: chosen from the data); several, such as 224,448, are fused",
    )
    parser.add_argument("--square", dest="keep_aspect", action="store_false", help="resize each image to a square")
    parser.add_argument("--layers", type=_numbers, metavar="N,N", help="concatenate these backbone blocks, from 1")
    add_mpp(parser, "0.5")
    add_pooling(parser)
    parser.add_argument("--pool-first", action="store_true", help="pool the features, then classify them")
    parser.add_argument(
        "--loss",
        choices=("cross-entropy", "one-vs-all", "ap"),
        help="default: cross-entropy for one label per image, else one-vs-all",
    )
    parser.add_argument("--epochs", type=int, metavar="N", help="rounds of the solver, or epochs of gradient descent")
    parser.add_argument("--learning-rate", type=float, metavar="R", help="use gradient descent, at this learning rate")
    parser.add_argument("--batch-size", type=int, metavar="N", help="use gradient descent, with this batch size")
    parser.add_argument("--fine-tune", action="store_true", help="train the backbone too")
    parser.add_argument(
        "--method", dest="solver", type=str.lower, choices=("symil", "mantra", "lssvm"), help="train this latent SVM"
    )
    parser.add_argument(
        "--region-scale",
        dest="region_scales",
        type=_numbers,
        metavar="PERCENT",
        help="for an SVM: a window's side as a percentage of the image's (default: 50); several are fused",
    )
    parser.add_argument("--crops", action="store_true", help="for an SVM: run the backbone on each window (slow)")
    parser.add_argument("--svm-c", type=float, metavar="C", help="for an SVM: its C (default: 100)")
    parser.add_argument(
        "--no-patches", dest="patches", action="store_false", help="store no crops of the training images"
    )
    parser.add_argument("--seed", type=int, help="the random seed (default: 0)")
    parser.add_argument("--checkpoints", type=Path, metavar="DIR", help="save checkpoints here, and resume from them")
    parser.add_argument("--fast", action="store_true", help="compute in 16 bits where the processor can")
    add_device(parser)


def run(args: argparse.Namespace) -> int:
    from wsl_viz.training.settings import TrainSettings, train_settings

    options = {name: getattr(args, name) for name in TrainSettings.model_fields}
    train_settings(**options)  # refuses a bad setting before the seconds that importing torch takes

    from wsl_viz.cli.terminal import TerminalProgress
    from wsl_viz.models.catalog import check_new_name, free_name
    from wsl_viz.models.store import save_model
    from wsl_viz.training.train import train

    check_new_name(args.name, args.overwrite)  # before the data is read
    leads, drafts = os.environ.get("RANK", "0") == "0", list["Model"]()
    dataset = read_data(args, quiet=args.json or not leads)
    try:
        model = train(
            dataset, args.name, overwrite=args.overwrite, device=args.device, progress=TerminalProgress(),
            workdir=args.checkpoints, on_draft=drafts.append, **options,
        )  # fmt: skip
    except KeyboardInterrupt:
        if not drafts:
            raise
        # Under a name of its own, so that it replaces nothing and the same command can be run again.
        _report(
            save_model(drafts[-1], free_name(f"{args.name}-draft")), args.json, "Stopped, and kept the model so far as"
        )
        return 130
    if leads:
        _report(model, args.json, "Saved")
    return 0


def _report(model: "Model", as_json: bool, verb: str) -> None:
    from wsl_viz.models.card import score_line

    config = model.config
    if as_json:
        metric, score = next(iter(config.scores.items()), (None, None))
        facts = {
            "scores",
            "interval",
            "scored_on",
            "baseline",
            "groups",
            "normal_class",
            "suspects",
            "choices",
            "cautions",
        }
        print(json.dumps({"model": model.name, "metric": metric, "score": score} | config.model_dump(include=facts)))
        return
    normal = f'The normal class is {config.normal_class!r}: it means "nothing here", and gets no map.'
    lines = [f"{verb} {model.name} in {model.folder}", normal * bool(config.normal_class), *config.choices]
    lines += [f"It learned from marks: {config.marks}."] * bool(model.marks)
    lines += [f"Suspect normal image: {file}" for file in config.suspects]
    print(*filter(None, [*lines, config.groups, score_line(config)]), sep="\n")


def _per_cent(text: str) -> float:
    try:
        value = float(text.strip(" %"))
    except ValueError as error:
        raise argparse.ArgumentTypeError(f"{text!r} is not a percentage such as 5%") from error
    if 0 < value < 1 and "%" not in text:
        raise argparse.ArgumentTypeError(f"{text} could mean {100 * value:g}% or {text}%: write one of those")
    return value


def _numbers(text: str) -> tuple[int, ...]:
    try:
        return tuple(int(part.strip(" %")) for part in text.split(","))
    except ValueError as error:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number, or several with commas between") from error
