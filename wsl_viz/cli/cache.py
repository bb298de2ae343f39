"""wsl-viz cache"""

import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--clear", action="store_true", help="delete the cached features")


def run(args: argparse.Namespace) -> int:
    from wsl_viz.encoders.cache import cache_bytes, cache_folder, cache_limit, clear_cache

    if args.clear:
        clear_cache()
    print(f"{cache_bytes() / 2**30:.2f} GB of {cache_limit() / 2**30:g} GB in {cache_folder()}")
    return 0
