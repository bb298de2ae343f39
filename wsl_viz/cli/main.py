"""The entry point. Commands import what they need when they run, so that `--help` is instant."""

import argparse
import io
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

from wsl_viz.errors import WslVizError, is_out_of_memory

COMMANDS = {
    "app": "open the app in a browser",
    "explain": "write the evidence, maps, mask and figure of each image, or the timeline of a video",
    "label": "turn a folder of images into a model-labelled data set (VOC, COCO, YOLO and tables)",
    "train": "train a model on image-level labels",
    "words": "make a model from the names of its classes, with no training",
    "evaluate": "score a model on a labelled data set",
    "audit": "show what a model learned from a whole set: its concepts, suspect labels and duplicates",
    "correct": "refit a model with some of an audit's concepts set aside, as a new model",
    "bags": "cross-validate SyMIL, MANTRA and their baselines on a table of bags",
    "models": "list the models",
    "import": "add a classifier of your own or from the hub, a wildcat.pytorch checkpoint or a wsl-viz zip",
    "export": "write a model as one ONNX file, which needs no PyTorch",
    "cache": "show or clear the feature cache",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}\n")


def main(argv: Sequence[str] | None = None) -> int:
    _write_any_name()
    parser = _Parser(prog="wsl-viz", description="See why an image model says yes, and why it says no.")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, purpose in COMMANDS.items():
        module = import_module(f"wsl_viz.cli.{'importing' if name == 'import' else name}")
        command = commands.add_parser(name, help=purpose, description=purpose)
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    args, unknown = parser.parse_known_args(argv)
    if unknown and args.command != "app":
        parser.error(f"unrecognized arguments: {' '.join(unknown)}")
    args.streamlit_options = unknown
    try:
        return int(args.run(args))
    except KeyboardInterrupt:
        return 130
    except Exception as error:
        if not (isinstance(error, WslVizError | OSError) or is_out_of_memory(error)):
            raise
        from wsl_viz.cli.terminal import say

        say(f"wsl-viz: {_cause(error)}")
        return 1


def _write_any_name() -> None:
    """Windows gives a redirected output its local code page, and a file's name on Linux may be no text at all."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="backslashreplace")


def _cause(error: Exception) -> object:
    if isinstance(error, OSError):
        return f"{error.filename}: {error.strerror}." if error.filename else error
    return error if isinstance(error, WslVizError) else "out of memory."
