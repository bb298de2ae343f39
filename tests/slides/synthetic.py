"""Small slides, feature files and GeoTIFFs whose contents are known."""

import h5py
import numpy as np
import pytest
import rasterio
import tifffile

from tests.training import tiny
from wsl_viz.cli.main import main

GLASS, PINK, RED = (243, 242, 244), (225, 160, 200), tiny.COLOURS["red"]
WIDTH, HEIGHT = 1024, 768
TISSUE, LESION = (128, 128, 896, 640), (512, 256, 768, 512)  # x0, y0, x1, y1
PATCH, WITNESSES = 256, [7, 8, 17, 18]  # a square of two by two patches, ten to a row
UTM = rasterio.Affine(0.5, 0, 500_000, 0, -0.5, 4_000_000)  # zone 11, on its central meridian of 117 degrees west


def run(*arguments):
    return main(list(map(str, arguments)))


def write_slide(path, lesion=RED, mpp=0.25, seed=0, tissue=PINK):
    """A tiled pyramid of two levels: glass, a rectangle of tissue, and a lesion in that."""
    pixels = np.full((HEIGHT, WIDTH, 3), GLASS)
    for (x0, y0, x1, y1), colour in [(TISSUE, tissue), (LESION, lesion or tissue)]:
        pixels[y0:y1, x0:x1] = colour
    pixels = (pixels + np.random.default_rng(seed).integers(-2, 3, (HEIGHT, WIDTH, 1))).astype(np.uint8)
    path.parent.mkdir(parents=True, exist_ok=True)
    with tifffile.TiffWriter(path) as tiff:
        described = "Aperio Image Library\n" + (f"|MPP = {mpp}" if mpp else "")
        for level in (pixels, pixels[::4, ::4]):
            tiff.write(level, tile=(128, 128), description=described, metadata=None)
    return path


def patches(positive, seed, width=16, count=60):
    random = np.random.default_rng(seed)
    features = random.normal(size=(count, width)).astype(np.float32)
    features[WITNESSES if positive else [], :4] += 6
    return features, PATCH * np.stack(np.divmod(np.arange(count), 10)[::-1], axis=1) + (1000, 2000)


def write_h5(path, features, coords, **attributes):
    path.parent.mkdir(parents=True, exist_ok=True)
    with h5py.File(path, "w") as file:
        file["features"], file["coords"] = features, coords
        file["coords"].attrs.update(attributes)
    return path


def feature_set(folder, count=24, names=("benign", "tumour")):
    """Two slides a case. Every other case is positive."""
    rows = ["case_id,slide_id,label"]
    for index in range(count):
        write_h5(folder / "h5_files" / f"slide_{index}.h5", *patches(positive := index // 2 % 2, index))
        rows.append(f"patient_{index // 2},slide_{index},{names[positive]}")
    (folder / "labels.csv").write_text("\n".join(rows) + "\n")
    return folder / "labels.csv"


def write_geotiff(path, pixels, **profile):
    profile = {"crs": "EPSG:32611", "transform": UTM} | profile
    height, width, count = pixels.shape
    with rasterio.open(path, "w", "GTiff", width, height, count, dtype=pixels.dtype, **profile) as tiff:
        tiff.write(np.moveaxis(pixels, 2, 0))
    return path


@pytest.fixture(scope="session")
def colour_model(multi, tmp_path_factory):
    """The folder of a model of images, which finds red, green and blue."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("WSL_VIZ_HOME", str(tmp_path_factory.mktemp("colours")))
        return tiny.train(multi, "colours", k_plus="5%", k_minus="5%", patches=False).folder
