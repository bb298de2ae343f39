"""wsl-viz export"""

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a name or a model's folder")
    parser.add_argument("--out", type=Path, required=True, metavar="FILE.onnx")


def run(args: argparse.Namespace) -> int:
    from wsl_viz.cli.terminal import TerminalProgress, say
    from wsl_viz.exports.onnx_file import export_onnx
    from wsl_viz.models.store import load_model

    model = load_model(args.model, device="cpu")
    model.backbone(TerminalProgress())
    export_onnx(model, args.out)
    print(f"Exported {model.name} to {args.out} ({args.out.stat().st_size / 2**20:,.1f} MB)")
    if tile := model.encoders[0].tile:
        say(f"warning: {model.name} reads a large image in tiles, and the file does not: give it pieces of {tile} px.")
    return 0
