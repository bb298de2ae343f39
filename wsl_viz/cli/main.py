"""The entry point. Commands import what they need when they run, so that `--help` is instant."""

import argparse
import io
import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

from wsl_viz.cli.terminal import say
from wsl_viz.errors import WslVizError, is_out_of_memory

COMMANDS = {
    "app": "open the app in a browser",
    "explain": "apply a model to images, videos or slides, and write its scores, maps, masks and figures",
    "label": "apply a model to images, and write a model-labelled data set (VOC, COCO, YOLO and tables)",
    "train": "train a model on image-level labels",
    "suggest": "pick the unlabelled images that are most worth labelling next",
    "words": "make a model from the names of its classes, with no training",
    "evaluate": "measure a model's accuracy and other metrics on a labelled data set",
    "audit": "find the concepts that a model relies on, the labels that look wrong, and duplicate images",
    "correct": "make a new model that ignores some of the concepts that an audit found",
    "bags": "cross-validate SyMIL, MANTRA and their baselines on a table of bags",
    "reproduce": "rerun a table of the thesis, and show its figures beside ours",
    "models": "list the models",
    "import": "add a PyTorch or Hugging Face classifier, a wildcat.pytorch checkpoint, or a model's zip",
    "export": "write a model as one ONNX file, as a web site that runs in the browser, or as a zip",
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
        module = import_module(f"wsl_viz.cli.{'import_model' if name == 'import' else name}")
        command = commands.add_parser(name, help=purpose, description=purpose)
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    args, unknown = parser.parse_known_args(argv)
    if unknown and args.command != "app":
        parser.error(f"unrecognized arguments: {' '.join(unknown)}")
    args.streamlit_options = unknown
    # SIGTERM unwinds as Ctrl+C does, so that results are committed and temporary files removed.
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        return int(args.run(args))
    except KeyboardInterrupt:
        return 130
    except Exception as error:
        if not (isinstance(error, WslVizError | OSError) or is_out_of_memory(error)):
            raise
        say(f"wsl-viz: {_cause(error)}")
        return 1
    finally:
        signal.signal(signal.SIGTERM, before)


def _write_any_name() -> None:
    """Let the output streams write any file name. Windows would use a code page, and Linux allows invalid UTF-8."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="backslashreplace")


def _cause(error: Exception) -> object:
    if isinstance(error, OSError):
        return f"{error.filename}: {error.strerror}." if error.filename else error
    return error if isinstance(error, WslVizError) else "out of memory."
