import struct

import cv2
import numpy as np
import pillow_heif
import pytest
from PIL import ExifTags, Image, ImageOps, PngImagePlugin

from tests.data.synthetic import image_bytes
from wsl_viz.data import images, intensity
from wsl_viz.data.images import check_image, content_digest, is_image, read_photo
from wsl_viz.errors import WslVizError

pillow_heif.register_heif_opener()  # to write the tests' files

NOISE = np.random.default_rng(0).integers(0, 256, (47, 61, 4), dtype=np.uint8)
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


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "AVIF", "HEIF"])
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


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "P", "L", "1"])
def test_strips_give_what_the_whole_image_would(mode, monkeypatch):
    monkeypatch.setattr(images, "STRIP_PIXELS", 400)
    monkeypatch.setattr(images, "WORKING_SIDE", 15)
    for orientation in STORED:
        image = Image.fromarray(NOISE).convert(mode)
        whole = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA")).convert("RGB")
        assert np.array_equal(read_photo(turned(image, orientation, "PNG")).pixels, whole.reduce(3)), orientation


def test_an_exif_tag_of_the_wrong_type_spoils_nothing(tmp_path):
    tags = struct.pack(">HHIHH", 0x0112, 3, 1, 6, 0) + struct.pack(">HHI4s", 0x011A, 2, 3, b"72")  # a ratio, as text
    exif = b"Exif\0\0MM\0*" + struct.pack(">IH", 8, 2) + tags + bytes(4)
    (path := tmp_path / "portrait.jpg").write_bytes(image_bytes(UPRIGHT.transpose(STORED[6]), exif=exif))
    with pytest.raises((TypeError, struct.error)):
        ImageOps.exif_transpose(Image.open(path))
    photo = read_photo(path)
    assert np.abs(quadrants(photo) - COLOURS).max() < 30
    assert check_image(path, "portrait").digest == photo.digest == content_digest(path.read_bytes())
    assert read_photo(image_bytes(UPRIGHT, "PNG", exif=b"Exif\0\0nonsense")).pixels.size == UPRIGHT.size


@pytest.mark.parametrize("white", [1, 255])
def test_floats_a_little_above_white(white):
    values = NOISE[..., 0] * np.float32(white / 255)
    values[:9, :9] = white * 1.01
    for source in (values, image_bytes(Image.fromarray(values), "TIFF")):
        assert np.array_equal(np.asarray(read_photo(source).pixels)[9:, :, 0], NOISE[9:, :, 0])


@pytest.mark.parametrize("suffix", [".png", ".tiff"])
@pytest.mark.parametrize("channels", [1, 3, 4])
def test_twelve_bits_in_sixteen_with_hot_pixels(suffix, channels, monkeypatch):
    monkeypatch.setattr(intensity, "STRIP_PIXELS", 1800)
    values = (NOISE * (4095 / 255)).round().astype(np.uint16)
    values[0, 0] = values[0, 30] = values[..., 3] = 65535
    pixels = np.asarray(read_photo(cv2.imencode(suffix, values[..., :channels])[1].tobytes()).pixels)
    assert np.abs(pixels[1:].astype(int) - NOISE[1:, :, [0, 0, 0] if channels == 1 else [2, 1, 0]]).max() <= 2
    assert pixels[0, 0].tolist() == [255] * 3


def test_a_png_with_a_large_profile_and_text():
    text = PngImagePlugin.PngInfo()
    text.add_text("history", "x" * 2_000_000, zip=True)
    assert np.array_equal(
        read_photo(image_bytes(UPRIGHT, "PNG", icc_profile=bytes(1_400_000), pnginfo=text)).pixels, UPRIGHT
    )


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF", "BMP"])
def test_the_limit_is_ours_and_pillow_keeps_its_own(format, monkeypatch):
    assert Image.MAX_IMAGE_PIXELS
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 2000)
    monkeypatch.setattr(images, "STRIP_PIXELS", 1000)
    data = image_bytes(UPRIGHT, format)
    assert read_photo(data).pixels.size == (96, 64)
    with pytest.raises(WslVizError, match=r"96 x 64 pixels is past the limit of 0\.006 megapixels"):
        read_photo(data, max_pixels=6000)


def test_other_kinds_of_image_are_refused_by_name(tmp_path):
    UPRIGHT.save(tmp_path / "scan.PPM")
    assert is_image(tmp_path / "scan.PPM")
    with pytest.raises(WslVizError, match="PPM images are not read"):
        read_photo(tmp_path / "scan.PPM")


def test_an_image_that_exhausts_memory_is_named(monkeypatch):
    monkeypatch.setattr(images, "load", lambda image: bytearray(2**60))
    with pytest.raises(WslVizError, match=r"^slide: there is not enough memory"):
        read_photo(image_bytes(), "slide")
