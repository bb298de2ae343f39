"""wsl-viz export"""

import argparse
from pathlib import Path

from wsl_viz.cli.terminal import TerminalProgress
from wsl_viz.errors import WslVizError

FORMAT_OF_OPTION = {"with_patches": "zip", "lessons": "web", "example": "web", "runtime": "web"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a model's name or folder")
    parser.add_argument("--out", type=Path, required=True, metavar="FILE|DIR", help="the file or folder to write")
    parser.add_argument("--format", choices=("onnx", "zip", "web"), help="default: zip for a FILE.zip, else onnx")
    parser.add_argument("--with-patches", action="store_true", help="include crops of the training photos in the zip")
    site = parser.add_argument_group("a web site")
    site.add_argument("--lessons", action="store_true", help="add the course and its presenter view")
    site.add_argument(
        "--example",
        type=Path,
        nargs="+",
        action="extend",
        metavar="IMAGE",
        help="example images to publish; the site opens on the first",
    )
    site.add_argument("--runtime", type=Path, metavar="FILE.tgz", help="a local copy of onnxruntime-web's npm package")


def run(args: argparse.Namespace) -> int:
    kind = args.format or ("zip" if args.out.suffix.lower() == ".zip" else "onnx")
    for option, own in FORMAT_OF_OPTION.items():
        if getattr(args, option) and kind != own:
            raise WslVizError(f"--{option.replace('_', '-')} is for --format {own}, and this export is {kind}.")

    from wsl_viz import export_onnx, export_web, load_model
    from wsl_viz.models.archive import write_archive
    from wsl_viz.models.catalog import model_folder
    from wsl_viz.storage import replacing

    model, progress = load_model(args.model, device="cpu"), TerminalProgress()
    if kind == "zip":
        with replacing(args.out) as draft:
            write_archive(model_folder(args.model), draft, args.with_patches)
    elif kind == "onnx":
        model.backbone(progress)
        export_onnx(model, args.out)
    else:
        options = {"examples": args.example or (), "lessons": args.lessons, "runtime": args.runtime}
        export_web(model, args.out, progress=progress, **options)
    files = [*args.out.glob("[!.]*"), *args.out.glob("assets/*")] if kind == "web" else [args.out]
    size = sum(file.stat().st_size for file in files) / 2**20
    print(f"Exported {model.name} to {args.out} ({kind}, {size:,.1f} MB)")
    if kind == "web":
        print("To try it, run `python -m http.server` in that folder and open http://localhost:8000")
    return 0
