import io

import numpy as np
import pytest
import tifffile
from PIL import Image

from tests.data.synthetic import image_bytes, said, write
from wsl_viz.data import images
from wsl_viz.data.images import measure, read_photo
from wsl_viz.data.intensity import IntensityWindow
from wsl_viz.data.reading import read_dataset
from wsl_viz.data.window_selection import fit_window
from wsl_viz.errors import WslVizError

RAMP = np.tile(np.linspace(0, 1, 64), (48, 1))
DOWN = np.tile(np.linspace(0, 1, 48)[:, None], (1, 64))
COLOURS = np.dstack([RAMP, DOWN, 1 - RAMP])
FIVE = np.uint16(3000 * np.dstack([COLOURS, 1 - DOWN, RAMP * DOWN]))


def tiff(values, photometric="minisblack", nodata=None, **options):
    file = io.BytesIO()
    tags = [(42113, "s", 0, nodata)] if nodata else options.pop("extratags", [])
    tifffile.imwrite(file, values, photometric=photometric, extratags=tags, **options)
    return file.getvalue()


def error(source, wanted):
    """The largest difference from values of 0 to 1, in levels of 255."""
    photo = source if isinstance(source, images.Photo) else read_photo(source)
    return np.abs(np.asarray(photo.pixels) - 255 * np.atleast_3d(wanted)).max()


def window(low, high, bands=(0, 0, 0), band_count=1):
    return IntensityWindow(bands=bands, low=[low] * 3, high=[high] * 3, band_count=band_count)


@pytest.mark.parametrize(
    ("dtype", "low", "high"),
    [
        ("f4", -25, -3),
        ("u2", 29315, 30315),
        ("i2", -1000, 2000),
        ("f8", 0.001, 0.02),
        ("f4", 20, 30),
        ("u4", 10**6, 10**7),
        ("f2", 0, 1),
        ("u2", 0, 65535),
    ],
)
@pytest.mark.parametrize("options", [{}, {"byteorder": ">", "compression": "lzw"}, {"tile": (16, 16), "bigtiff": True}])
def test_any_range_of_values_is_seen(dtype, low, high, options):
    assert error(tiff((low + (high - low) * RAMP).astype(dtype), **options), RAMP) <= 1


def test_a_little_more_light_never_makes_a_jump():
    means = [np.mean(read_photo(np.uint16(peak * RAMP[:4])).pixels) for peak in np.geomspace(100, 65535, 330)]
    assert np.abs(np.diff(np.log(means))).max() < 0.1  # for each 2% more


def test_a_photo_of_low_contrast_looks_alike_in_16_bits_and_as_floats():
    plate = np.uint8(100 + 40 * COLOURS)
    for source in (tiff(plate * np.uint16(257), "rgb"), tiff(np.float32(plate), "rgb"), plate / 255):
        assert np.array_equal(read_photo(source).pixels, plate)
    assert np.array_equal(read_photo(plate // 10 / 255).pixels, plate // 10)


@pytest.mark.parametrize(
    ("dtype", "fill", "declared"),
    [("u2", 5000, "5000"), ("u2", 65535, None), ("u2", 0, None), ("i2", -9999, None), ("f4", np.nan, "nan")]
    + [("f4", fill, None) for fill in (-3.4e38, np.inf)],
)
def test_a_border_of_no_data_takes_no_part_in_the_window(dtype, fill, declared, monkeypatch):
    data = tiff(np.pad((2000 + 400 * RAMP).astype(dtype), ((0, 12), (0, 0)), constant_values=fill), nodata=declared)
    assert np.abs(np.asarray(read_photo(data).pixels)[:48, :, 0] - 255 * RAMP).max() <= 1
    monkeypatch.setattr(images, "WORKING_SIDE", 30)
    assert np.abs(np.asarray(read_photo(data).pixels)[:24, :, 0] - 255 * RAMP[0].reshape(-1, 2).mean(1)).max() <= 1.5


@pytest.mark.parametrize("values", [np.uint16(65535 * (1 - RAMP)), np.uint16(4095 * (1 - RAMP)), np.float32(1 - RAMP)])
def test_white_is_zero(values):
    assert error(tiff(values, "miniswhite"), RAMP) <= 1


@pytest.mark.parametrize(
    "data",
    [
        tiff(FIVE, planarconfig="contig"),
        tiff(np.moveaxis(FIVE, 2, 0), planarconfig="separate", compression="zlib"),
        tiff(FIVE, "rgb", extrasamples=[0, 0]),
        tiff(np.moveaxis(FIVE, 2, 0), imagej=True, metadata={"axes": "CYX"}),
        tiff(np.moveaxis(FIVE, 2, 0), ome=True, metadata={"axes": "CYX"}),
        tiff(FIVE),
        FIVE,
    ],
    ids=["interleaved", "planes", "rgb", "imagej", "ome", "saved array", "array"],
)
def test_bands_however_they_are_stored(data):
    photo = read_photo(data)
    assert error(photo, COLOURS) <= 1
    assert photo.warnings == ("Only bands 1, 2 and 3 of 5 are read.",)
    assert error(photo.windowed(window(0, 3000, (4, 3, 0), 5)), FIVE[..., [4, 3, 0]] / 3000) <= 1


def test_infrared_is_a_band_even_if_it_is_tagged_as_alpha_and_true_alpha_is_white():
    bands = np.uint8(255 * np.dstack([COLOURS, DOWN]))
    assert error(tiff(bands, "rgb", extrasamples=[2]), COLOURS) <= 1
    bands[..., 3] = 255 * (RAMP < 0.5)
    assert error(tiff(bands, "rgb", extrasamples=[2]), np.where(RAMP[..., None] < 0.5, COLOURS, 1)) <= 1


def test_pages_that_are_left_out_are_named(tmp_path):
    stack = np.moveaxis(np.stack([FIVE[..., :3], FIVE[..., 2:]]), 3, 1)
    frames = [Image.new("L", (8, 8), level) for level in (0, 255)]
    files = {
        "a/z.tif": tiff(stack, imagej=True, metadata={"axes": "ZCYX"}),
        "a/pages.tif": image_bytes(frames[0], "TIFF", save_all=True, append_images=frames[1:]),
        "b/moving.gif": image_bytes(frames[0], "GIF", save_all=True, append_images=frames[1:]),
    }
    assert error(files["a/z.tif"], COLOURS) <= 1
    assert all("first page" in read_photo(data).warnings[0] for data in files.values())
    with tifffile.TiffWriter(write(tmp_path, files=files) / "b/pyramid.tif") as pyramid:
        pyramid.write(FIVE[..., 0], metadata=None)
        pyramid.write(FIVE[::2, ::2, 0], subfiletype=1, metadata=None)
    assert said(read_dataset(tmp_path)) == "Read only the first page or frame of: a/pages.tif, a/z.tif, b/moving.gif."


@pytest.mark.parametrize("orientation", range(2, 9))
def test_deep_images_are_turned_as_pillow_turns_others(orientation, tmp_path):
    pixels, tags = np.uint8(255 * COLOURS), [(274, "H", 1, orientation)]
    (tmp_path / "deep").write_bytes(tiff(pixels * np.uint16(257), "rgb", extratags=tags))
    plain = read_photo(tiff(pixels, "rgb", extratags=tags)).pixels
    assert np.array_equal(read_photo(tmp_path / "deep").pixels, plain)
    assert measure(tmp_path / "deep") == (*plain.size, orientation)


def test_a_deep_file_that_is_cut_short_or_too_large_is_refused():
    data = tiff(FIVE, planarconfig="contig")
    with pytest.raises(WslVizError, match=r"^scene: the image is damaged or cut short"):
        read_photo(data[:-100], "scene")
    with pytest.raises(WslVizError, match=r"limit of 0\.0028 megapixels for 5 bands"):
        read_photo(data, max_pixels=3500)


def test_one_photo_under_several_windows():
    photo = read_photo(tiff(np.uint16(1000 * RAMP)), "plate")
    dark = photo.windowed(window(0, 4000))
    assert error(dark, RAMP / 4) <= 1 and dark.digest != photo.digest and dark.warnings == ()
    assert error(dark.windowed(None), RAMP) <= 1 and dark.windowed(None).digest == photo.digest
    assert "outside the model's intensity window, 2000 to 4000" in photo.windowed(window(2000, 4000)).warnings[0]
    with pytest.raises(WslVizError, match="plate: the model was trained on 5-band images"):
        photo.windowed(window(0, 1, band_count=5))
    plain = read_photo(np.uint8(255 * RAMP))
    assert plain.windowed(window(0, 4000)) is plain
    assert "has only grey or RGB" in plain.windowed(window(0, 1, (0, 1, 4), 5)).warnings[0]


def fitted(folder, make):
    random = np.random.default_rng(0)
    files = {
        f"{'ab'[index % 2]}/{index}.tif": tiff(np.uint16(make(index, random)), planarconfig="contig")
        for index in range(60)
    }
    return fit_window(read_dataset(write(folder, files=files)).splits["all"])


def test_a_set_s_window_spans_its_images_but_for_a_stray_one(tmp_path):
    found = fitted(tmp_path, lambda index, _: (1000 + 500 * (index % 2) + 500 * COLOURS) * (9 if index == 7 else 1))
    assert found == window(1000, 2000, (0, 1, 2), 3)
    plain = write(tmp_path / "plain", "a/1.jpg", files={"b/1.tif": image_bytes(Image.new("RGBA", (8, 8)), "TIFF")})
    assert fit_window(read_dataset(plain).splits["all"]) is None


@pytest.mark.parametrize(("telling", "blank", "bands"), [(4, 9, (0, 1, 4)), (9, 9, (0, 1, 2)), (9, 0, (3, 1, 2))])
def test_a_set_s_bands_are_those_that_tell_its_classes(tmp_path, telling, blank, bands):
    def make(index, random):
        values = random.normal(1000, 50, (16, 16, 6))
        values[4:8, 4:8, telling : telling + 1] += 500 * (index % 2)
        values[..., blank : blank + 1] = 0
        return values

    assert fitted(tmp_path, make).bands == bands


def test_four_band_geotiffs(shared_data):
    path = shared_data / "large/riverside_2020_1.tif"
    photo = read_photo(path)
    assert np.array_equal(photo.pixels, tifffile.imread(path)[..., :3])
    assert photo.warnings == ("Only bands 1, 2 and 3 of 4 are read.",)


@pytest.mark.parametrize(
    ("values", "options"),
    [
        (np.uint16(3000 * RAMP)[..., None], {}),
        (np.uint8(255 * RAMP), {"compression": "jpeg2000"}),
        (np.uint8(255 * RAMP), {"bigtiff": True, "byteorder": ">"}),
    ],
)
def test_tiff_files_that_pillow_cannot_read(values, options):
    assert error(tiff(values, None, **options), RAMP) <= 1


def test_a_tiff_of_another_kind_is_not_called_damaged():
    palette = np.zeros((3, 2**16), np.uint16)
    with pytest.raises(WslVizError, match=r"its kind of TIFF is not read \(16-bit PALETTE\)"):
        read_photo(tiff(np.uint16(3000 * RAMP), "palette", colormap=palette))


def test_an_image_of_nothing_but_missing_values_is_refused():
    for source in (np.full((40, 40), np.nan, np.float32), tiff(np.full((40, 40), np.nan, np.float32))):
        with pytest.raises(WslVizError, match=r"^void: every pixel is marked as no data"):
            read_photo(source, "void")
