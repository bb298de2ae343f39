"""wsl-viz app"""

import argparse
import os

from wsl_viz.cli.options import add_device


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Any other option is passed to `streamlit run`."
    parser.add_argument("--host", help="the address to listen on (default: localhost); others turn on classroom mode")
    parser.add_argument("--port", type=int, help="the port to listen on (default: 8501)")
    parser.add_argument("--classroom", action="store_true", help="treat every user as a visitor, even on localhost")
    add_device(parser)


def run(args: argparse.Namespace) -> int:
    from streamlit.web.cli import main as streamlit

    from wsl_viz.storage import APP_ROOT

    if args.classroom:
        os.environ["WSL_VIZ_CLASSROOM"] = "1"
    if args.device:
        os.environ["WSL_VIZ_DEVICE"] = args.device
    chosen = {"address": args.host, "port": args.port}
    options = [f"--server.{name}={value}" for name, value in chosen.items() if value is not None]
    return streamlit(["run", str(APP_ROOT / "app.py"), *options, *args.streamlit_options], prog_name="wsl-viz app")
