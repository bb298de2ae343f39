"""Memory and time of the commands on generated slides: python -m benchmarks.slides pyramid|features [--bags N]

The data is written to a temporary folder, which needs 25 GB for `features`, and is deleted afterwards.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import h5py
import numpy as np
import tifffile
from imagecodecs import jpeg8_encode

WIDTH, HEIGHT, TILE = 51_200, 40_960, 256
PATCHES, DEPTH, WITNESSES = 20_000, 1_024, 400
MAKE_MODEL = """
import sys, torch, transformers, wsl_viz
from wsl_viz.models.head import Head
config = transformers.Dinov2Config(hidden_size=384, num_hidden_layers=1, num_attention_heads=6, mlp_ratio=1)
transformers.Dinov2Model(config).save_pretrained(sys.argv[1])
head = Head(torch.randn(2, 1, 384), torch.zeros(2, 1))
wsl_viz.save_model(wsl_viz.Model.of(wsl_viz.Encoder(sys.argv[1], 224), head, ["a", "b"]), "tiny")
"""


def write_pyramid(path: Path) -> None:
    """JPEG tiles at 0.25 microns a pixel: a disc of tissue on glass."""
    random = np.random.default_rng(0)
    glass, *tissue = (
        jpeg8_encode((colour + random.integers(-8, 9, (TILE, TILE, 1))).astype(np.uint8), 70)
        for colour in [(243, 242, 244), *np.add((225, 160, 200), random.integers(-15, 16, (7, 3)))]
    )

    def tiles(rows: int, columns: int) -> Iterator[bytes]:
        for row, column in np.ndindex(rows, columns):
            inside = np.hypot((row + 0.5) / rows - 0.5, (column + 0.5) / columns - 0.5) < 0.4
            yield bytes(tissue[random.integers(len(tissue))] if inside else glass)

    with tifffile.TiffWriter(path, bigtiff=True) as tiff:
        for shrink in (1, 4, 16):
            height, width = HEIGHT // shrink, WIDTH // shrink
            tiff.write(
                tiles(height // TILE, -(-width // TILE)), shape=(height, width, 3), dtype=np.uint8, tile=(TILE, TILE),
                compression="jpeg", photometric="rgb", description="Aperio Image Library\n|MPP = 0.25", metadata=None,
            )  # fmt: skip


def write_features(folder: Path, count: int) -> Path:
    """Each bag is a random draw from one pool of Gaussian patches. In every other bag, 2% of them are shifted."""
    random, rows = np.random.default_rng(0), ["case_id,slide_id,label"]
    pool = random.standard_normal((3 * PATCHES, DEPTH), np.float32)
    coords = 256 * np.stack(np.divmod(np.arange(PATCHES), 160), axis=1)
    for index in range(count):
        features = pool[random.integers(len(pool), size=PATCHES)]
        features[: WITNESSES * (index % 2), :64] += 1
        with h5py.File(folder / f"slide_{index}.h5", "w") as file:
            file["features"], file["coords"] = features, coords
        rows.append(f"case_{index},slide_{index},{('benign', 'tumour')[index % 2]}")
    (folder / "labels.csv").write_text("\n".join(rows))
    return folder / "labels.csv"


def measure(title: str, *arguments: object) -> None:
    start = time.perf_counter()
    _, status, usage = os.wait4(subprocess.Popen([sys.executable, "-m", "wsl_viz", *map(str, arguments)]).pid, 0)
    figures = {
        "status": os.waitstatus_to_exitcode(status),
        "peak GB": round(usage.ru_maxrss / 1e6, 2),  # Linux counts kilobytes
        "processor seconds": round(usage.ru_utime + usage.ru_stime),
        "seconds": round(time.perf_counter() - start),
    }
    print(title, json.dumps(figures), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=("pyramid", "features"))
    parser.add_argument("--bags", type=int, default=200)
    parser.add_argument("--methods", nargs="+", default=["default"], choices=("default", "symil", "mantra"))
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        os.environ["WSL_VIZ_HOME"] = str(folder / ".home")
        if args.part == "pyramid":
            write_pyramid(slide := folder / "slide.svs")
            subprocess.run([sys.executable, "-c", MAKE_MODEL, folder / "backbone"], check=True)
            for title in ("first", "cached"):
                measure(title, "explain", slide, "--model", "tiny", "--mpp", 0.5, "--out", folder / title)
            return
        table = write_features(folder, args.bags)
        for method in args.methods:
            solver = [] if method == "default" else ["--method", method]
            measure(method, "train", table, "--features", folder, "--name", method, *solver)


if __name__ == "__main__":
    main()
