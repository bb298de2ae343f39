"""wsl-viz train"""

import argparse
import os
from pathlib import Path

from wsl_viz.cli.options import add_device, add_pooling
from wsl_viz.cli.reading import add_data, read_data


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_data(parser)
    parser.add_argument("--name", required=True)
    parser.add_argument("--overwrite", action="store_true", help="replace your own model of that name")
    parser.add_argument("--normal-class", metavar="NAME", help='the class that means "nothing here", such as good')
    parser.add_argument(
        "--false-alarms", type=_per_cent, metavar="PERCENT", help="at most this share of normal images raise an alarm"
    )
    parser.add_argument("--description", metavar="TEXT", help="for the model's card")
    parser.add_argument("--split", metavar="S", help="the split to train on (default: train, else everything)")
    parser.add_argument(
        "--no-validation", dest="validation", action="store_false", help="set no images aside, and report no score"
    )
    parser.add_argument(
        "--backbone",
        metavar="B",
        help="dinov2-small (default), resnet50, or a timm, DINOv2, ViT or SigLIP model by name or folder",
    )
    parser.add_argument("--start", metavar="M", help="go on from this model, such as one made by `wsl-viz words`")
    parser.add_argument(
        "--size",
        dest="sizes",
        type=_numbers,
        metavar="PX",
        help="default: chosen from the data; 224,448 fuses a model a size",
    )
    parser.add_argument("--square", dest="keep_aspect", action="store_false", help="squeeze each image into a square")
    parser.add_argument("--layers", type=_numbers, metavar="N,N", help="join these blocks of the backbone, from 1")
    add_pooling(parser)
    parser.add_argument("--pool-first", action="store_true", help="pool before the classifier (the baseline)")
    parser.add_argument("--loss", choices=("cross-entropy", "one-vs-all", "ap"))
    parser.add_argument("--epochs", type=int, metavar="N")
    parser.add_argument("--learning-rate", type=float, metavar="R")
    parser.add_argument("--batch-size", type=int, metavar="N")
    parser.add_argument("--fine-tune", action="store_true", help="train the backbone too")
    parser.add_argument(
        "--method", dest="solver", type=str.lower, choices=("symil", "mantra", "lssvm"), help="a latent SVM on windows"
    )
    parser.add_argument(
        "--region-scale",
        dest="region_scales",
        type=_numbers,
        metavar="PERCENT",
        help="the windows' side (default: 50); 30,60,90 fuses",
    )
    parser.add_argument("--crops", action="store_true", help="a backbone pass for each window; wants a GPU")
    parser.add_argument("--svm-c", type=float, metavar="C")
    parser.add_argument(
        "--no-patches", dest="patches", action="store_false", help="store no pieces of the training images"
    )
    parser.add_argument("--seed", type=int)
    parser.add_argument("--checkpoints", type=Path, metavar="DIR", help="keep checkpoints there, and resume from them")
    add_device(parser)


def run(args: argparse.Namespace) -> int:
    from wsl_viz.training.settings import TrainSettings, train_settings

    options = {name: getattr(args, name) for name in TrainSettings.model_fields}
    train_settings(**options)  # refuses a bad setting before the seconds that importing torch takes

    from wsl_viz.cli.terminal import TerminalProgress
    from wsl_viz.models.card import score_line
    from wsl_viz.models.catalog import check_new_name
    from wsl_viz.training.train import train

    check_new_name(args.name, args.overwrite)  # before the data is read
    leads = os.environ.get("RANK", "0") == "0"
    model = train(
        read_data(args, quiet=not leads),
        args.name,
        overwrite=args.overwrite,
        device=args.device,
        progress=TerminalProgress(),
        workdir=args.checkpoints,
        **options,
    )
    if leads:
        print(f"Saved {model.name} in {model.folder}")
        for choice in model.config.choices:
            print(choice)
        if model.config.scores:
            print(score_line(model.config))
    return 0


def _per_cent(text: str) -> float:
    try:
        value = float(text.strip(" %"))
    except ValueError as error:
        raise argparse.ArgumentTypeError(f"{text!r} is not a share such as 5%") from error
    if 0 < value < 1 and "%" not in text:
        raise argparse.ArgumentTypeError(f"{text} could mean {100 * value:g}% or {text}%: write one of those")
    return value


def _numbers(text: str) -> tuple[int, ...]:
    try:
        return tuple(int(part.strip(" %")) for part in text.split(","))
    except ValueError as error:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number, or several with commas between") from error
