"""The ablation ladder and Table 6.3 as Markdown: python -m benchmarks.ablation DATA --backbone B"""

import argparse
import tempfile
from collections.abc import Sequence
from pathlib import Path

from wsl_viz.cli.terminal import TerminalProgress
from wsl_viz.errors import WslVizError
from wsl_viz.evaluation import study_job
from wsl_viz.evaluation.study import PARTS, SYMBOLS, Variant, load_study
from wsl_viz.evaluation.titles import FIGURES


def table(variants: Sequence[Variant]) -> str:
    names = list(dict.fromkeys(name for variant in variants for name in variant.figures))
    rows = [["Head", *(FIGURES[name] for name in names)], ["---"] * (1 + len(names))]
    for variant in variants:
        place = "" if variant.value is None else f"{SYMBOLS[variant.part]} = {variant.value:g}, "
        cells = {name: f"{value:.{4 if name == 'map_correlation' else 1}f}" for name, value in variant.figures.items()}
        rows.append([place + variant.title, *(cells.get(name, "") for name in names)])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", metavar="DATA")
    parser.add_argument("--backbone", required=True, metavar="B")
    parser.add_argument("--parts", default="ladder,maps", help=f"any of {','.join(PARTS)} (default: %(default)s)")
    parser.add_argument("--size", type=int, default=448, metavar="PX")
    parser.add_argument("--k", help="the k that the heads vary around (default: WILDCAT's)")
    parser.add_argument("--epochs", type=int)
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep study.json there, and resume from it")
    args = parser.parse_args()
    options = {"backbone": args.backbone, "sizes": [args.size], "k_plus": args.k, "epochs": args.epochs}
    options["keep_aspect"] = False  # as the shipped models are, whose cached features then serve
    parts = args.parts.split(",")
    with tempfile.TemporaryDirectory() as scratch:
        folder = args.keep or Path(scratch)
        try:
            study_job.run({"data": args.data, "parts": parts, "options": options}, folder, TerminalProgress())
        except WslVizError as error:
            parser.exit(1, f"{error}\n")
        if study := load_study(folder):
            print(f"{study.description}.")
            for part in parts:
                print(f"\n### {PARTS[part]}\n\n{table(study.finished(part))}")


if __name__ == "__main__":
    main()
