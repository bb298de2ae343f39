import numpy as np
import pytest
from PIL import ExifTags, Image

from tests.data.making import image_bytes
from wsl_viz.data.images import FORMATS, check_image, is_image, read_photo
from wsl_viz.errors import WslVizError

COLOURS = np.array([[[250, 0, 0], [0, 250, 0]], [[0, 0, 250], [250, 250, 250]]], dtype=np.uint8)
UPRIGHT = Image.fromarray(COLOURS).resize((96, 64), Image.Resampling.NEAREST)
TURN = Image.Transpose
# How a camera stores the scene under each EXIF orientation.
STORED = {
    2: TURN.FLIP_LEFT_RIGHT,
    3: TURN.ROTATE_180,
    4: TURN.FLIP_TOP_BOTTOM,
    5: TURN.TRANSPOSE,
    6: TURN.ROTATE_90,
    7: TURN.TRANSVERSE,
    8: TURN.ROTATE_270,
}


def quadrants(photo):
    return np.asarray(photo.pixels.resize((2, 2), Image.Resampling.NEAREST), dtype=int)


def turned(image, orientation, format):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    return image_bytes(image.transpose(STORED[orientation]), format, exif=exif.tobytes())


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "TIFF", "AVIF", "HEIF"])
def test_every_orientation_comes_out_upright(format, tmp_path):
    for orientation in STORED:
        (tmp_path / "photo").write_bytes(data := turned(UPRIGHT, orientation, format))
        for source in (data, tmp_path / "photo", Image.open(tmp_path / "photo")):
            photo = read_photo(source)
            assert (photo.width, photo.height) == photo.pixels.size == (96, 64), (orientation, source)
            assert np.abs(quadrants(photo) - COLOURS).max() < 30, (orientation, source)


def test_a_large_photo_is_shrunk_but_reports_its_own_upright_size():
    data = turned(UPRIGHT.resize((2400, 1600)), 6, "JPEG")
    photo = read_photo(data)
    assert (photo.width, photo.height, photo.pixels.size) == (2400, 1600, (1200, 800))
    assert photo.within(300).size == (300, 200)
    assert read_photo(data, full_size=True).pixels.size == (2400, 1600)


@pytest.mark.parametrize("format", ["PNG", "TIFF"])
@pytest.mark.parametrize("bits", [12, 16])
def test_deep_greys_are_scaled_and_not_clipped(format, bits):
    ramp = np.array([[0, 2 ** (bits - 2), 2**bits - 1]], dtype=np.uint16)
    assert np.asarray(read_photo(image_bytes(Image.fromarray(ramp), format)).pixels)[0, :, 0].tolist() == [0, 64, 255]


@pytest.mark.parametrize("format", ["JPEG", "TIFF"])
def test_cmyk_keeps_its_colours(format):
    assert np.abs(quadrants(read_photo(image_bytes(UPRIGHT.convert("CMYK"), format))) - COLOURS).max() < 10


@pytest.mark.parametrize(
    "data",
    [
        image_bytes(Image.new("RGBA", (4, 4)), "PNG"),
        image_bytes(Image.new("LA", (4, 4)), "PNG"),
        image_bytes(Image.new("P", (4, 4)), "GIF", transparency=0, optimize=False),
    ],
    ids=["RGBA", "LA", "P"],
)
def test_transparency_is_white(data):
    assert read_photo(data).pixels.getpixel((0, 0)) == (255, 255, 255)


@pytest.mark.parametrize(
    "convert", [lambda a: a, lambda a: a / 255, lambda a: a.astype(int), lambda a: a * np.uint16(257)]
)
def test_arrays_of_any_number_type(convert):
    assert np.array_equal(read_photo(convert(COLOURS)).pixels, COLOURS)


@pytest.mark.parametrize("shape", [(3, 8, 8), (8,), (0, 8, 3)])
def test_an_array_of_the_wrong_shape_is_refused(shape):
    with pytest.raises(WslVizError, match="an array must be"):
        read_photo(np.zeros(shape))


@pytest.mark.parametrize("format", FORMATS)
def test_a_file_cut_short_is_refused_by_name(format, tmp_path):
    data = image_bytes(format=format)
    (tmp_path / "cut").write_bytes(data[: len(data) * 3 // 4])
    for read in (read_photo, check_image):
        with pytest.raises(WslVizError, match=r"^holiday: .*damaged"):
            read(tmp_path / "cut", "holiday")


def test_other_files_are_refused_by_name(tmp_path):
    (tmp_path / "notes").write_text("hello")
    assert not is_image(tmp_path / "notes")
    with pytest.raises(WslVizError, match="notes: not a JPEG"):
        read_photo(tmp_path / "notes")
    with pytest.raises(WslVizError, match=r"gone\.jpg: No such file"):
        read_photo(tmp_path / "gone.jpg")


def test_files_from_real_encoders(shared_data):
    photos = {path.name: read_photo(path) for path in (shared_data / "formats").iterdir()}
    for name, photo in photos.items():
        check_image(shared_data / "formats" / name, name)
        assert photo.pixels.mode == "RGB"
        assert photo.width / photo.height == pytest.approx(photo.pixels.width / photo.pixels.height, rel=0.01)
    for first, second in [("Landscape_1.jpg", f"Landscape_{turn}.jpg") for turn in (3, 6)] + [
        *(("hopper.png", f"hopper.{suffix}") for suffix in ("avif", "bmp", "gif", "webp")),
        ("pil_sample_rgb.jpg", "pil_sample_cmyk.jpg"),
    ]:
        one, other = (np.asarray(photos[name].within(64), dtype=int) for name in (first, second))
        assert np.abs(one - other).mean() < 6, second
