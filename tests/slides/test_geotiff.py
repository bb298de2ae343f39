import json
from dataclasses import replace

import numpy as np
import pytest
import rasterio
import shapely

import wsl_viz
from tests.slides.synthetic import RED, UTM, run, write_geotiff
from tests.viewer.node import in_node
from wsl_viz.data.dataset import Sample
from wsl_viz.data.frames import has_frames
from wsl_viz.data.images import read_photo
from wsl_viz.encoders.feature_store import StoredEncodings
from wsl_viz.viewer import payload

SQUARE = 96, 40, 144, 88
# Near a central meridian, at 36.1447 degrees north, from the WGS 84 radii of curvature and UTM's scale of 0.9996.
CORNER, METRES_A_DEGREE = np.array([-117, 36.144718]), np.array([89_963, -110_917])


def scene(blank=0):
    pixels = np.random.default_rng(0).integers(120, 136, (120, 160, 3), dtype=np.uint8)
    pixels[SQUARE[1] : SQUARE[3], SQUARE[0] : SQUARE[2]] = RED
    pixels[:, :blank] = 0
    return pixels


def in_pixels(file):
    features = json.loads(file.read_text())["features"]
    shapes = [shapely.geometry.shape(one["geometry"]) for one in features]
    assert all(shape.is_valid and part.exterior.is_ccw for shape in shapes for part in shapely.get_parts(shape))
    shapes = shapely.transform(shapes, lambda points: (points - CORNER) * METRES_A_DEGREE / UTM.a)
    return [one["properties"] | {"shape": shape} for one, shape in zip(features, shapes, strict=True)]


def test_a_geotiffs_evidence_is_in_longitude_and_latitude(colour_model, tmp_path):
    image = write_geotiff(tmp_path / "plot.tif", scene())
    assert run("explain", image, "--model", colour_model, "--out", tmp_path / "out", "--no-figure", "--no-mask") == 0
    features, evidence = in_pixels(tmp_path / "out/plot.tif/evidence.geojson"), wsl_viz.explain(image, colour_model)
    assert {one["kind"] for one in features} == {"object", "h_plus", "h_minus"}
    [found] = [one for one in features if one["kind"] == "object"]
    assert found["class"] == "red"
    assert found["shape"].intersection(square := shapely.box(*SQUARE)).area > 0.6 * found["shape"].union(square).area
    best = [one for one in features if (one["kind"], one["class"]) == ("h_plus", "red")]
    assert np.allclose([one["shape"].bounds for one in best], evidence["red"].h_plus, atol=0.5)
    assert np.mean([one["score"] for one in best]) == pytest.approx(evidence["red"].top, abs=1e-4)
    with rasterio.open(tmp_path / "out/plot.tif/class_maps.tif") as maps, rasterio.open(image) as original:
        assert (maps.crs, maps.descriptions) == (original.crs, evidence.model.classes)
        assert np.allclose(maps.bounds, original.bounds, rtol=0, atol=1e-6)
        assert np.allclose(maps.read(), evidence.class_maps, atol=1e-5)


@pytest.mark.parametrize(
    ("crs", "transform", "spans"),
    [
        ("EPSG:4326", rasterio.Affine(0.01, 0, 200, 0, -0.01, 20), [(-159.04, -158.56)]),  # longitudes from 0 to 360
        ("EPSG:3857", rasterio.Affine(1113.2, 0, 19_903_925, 0, -1113.2, 0), [(-180, -179.76), (179.76, 180)]),
    ],
)
def test_longitudes_stay_within_180_degrees(colour_model, tmp_path, crs, transform, spans):
    image = write_geotiff(tmp_path / "plot.tif", scene(), crs=crs, transform=transform)
    assert run("explain", image, "--model", colour_model, "--out", tmp_path / "out", "--no-figure") == 0
    features = json.loads((tmp_path / "out/plot.tif/evidence.geojson").read_text())["features"]
    shapes = [shapely.geometry.shape(one["geometry"]) for one in features]
    assert all(one.is_valid and 0 < one.area < 1 and max(np.abs(one.bounds)) <= 180 for one in shapes)
    assert np.allclose(sorted(part.bounds[::2] for part in shapely.get_parts(shapes[0])), spans, atol=0.1)
    assert shapes[0].distance(shapely.Point(features[0]["properties"]["x"], features[0]["properties"]["y"])) < 0.05


@pytest.mark.parametrize(
    "profile", [{"crs": "EPSG:4326"}, {"crs": "IAU_2015:49910"}, {"transform": rasterio.Affine(1, 0, 5e9, 0, -1, 0)}]
)
def test_coordinates_that_are_not_on_the_earth_are_left_out(tmp_path, profile):
    photo = read_photo(write_geotiff(tmp_path / "plot.tif", scene(), **profile))
    assert photo.georeference is None and "not all on the Earth" in photo.warnings[0]


def test_a_file_without_a_coordinate_system_keeps_its_no_data(tmp_path):
    photo = read_photo(write_geotiff(tmp_path / "plot.tif", scene(blank=40), crs=None, nodata=0))
    assert photo.valid.mean() == 0.75 and "names no coordinate system" in photo.warnings[0]


def test_a_geotiffs_mask_is_not_a_second_page(tmp_path):
    with rasterio.open(image := write_geotiff(tmp_path / "plot.tif", scene()), "r+") as tiff:
        tiff.write_mask(scene(blank=40).any(axis=2))
    photo = read_photo(image)
    assert (has_frames(image), photo.warnings, photo.valid.mean()) == (False, (), 0.75)


@pytest.mark.parametrize(("options", "is_float"), [([], False), (["--tile", 80], False), (["--k-plus", "100%"], True)])
def test_no_data_holds_no_evidence(colour_model, tmp_path, options, is_float):
    pixels = scene(blank=70)
    pixels = np.where(pixels, pixels / 255, np.nan).astype(np.float32) if is_float else pixels
    image = write_geotiff(tmp_path / "plot.tif", pixels, nodata=None if is_float else 0)
    assert run("explain", image, "--model", colour_model, "--out", tmp_path / "out", "--no-figure", *options) == 0
    out = tmp_path / "out" / "plot.tif"
    assert min(one["shape"].bounds[0] for one in in_pixels(out / "evidence.geojson")) > 68
    with rasterio.open(out / "class_maps.tif") as tiff:
        maps, names = tiff.read(masked=True), tiff.descriptions
    assert maps.mask[..., : maps.shape[2] * 70 // 160].all()
    assert not maps.mask[..., -1].any()
    document = json.loads((out / "evidence.json").read_text())
    for one in document["classes"]:
        values = np.sort(maps[names.index(one["name"])].compressed())
        assert one["top"] == pytest.approx(values[-document["pooling"]["k_plus"] :].mean(), abs=1e-4)
        assert one["low"] == pytest.approx(values[: document["pooling"]["k_minus"]].mean(), abs=1e-4)


@pytest.mark.parametrize("options", [{}, {"tile": 80}, {"region_scale": 0.3}], ids=str)
def test_training_and_audits_leave_out_the_same_regions(colour_model, tmp_path, options):
    image = write_geotiff(tmp_path / "plot.tif", scene(blank=70), nodata=0)
    encoder = replace(wsl_viz.load_model(colour_model).encoders[0], **options)
    expected, samples = encoder.encode(image).grid.valid, [Sample(image, (0,), digest=read_photo(image).digest)]
    assert 0 < expected.mean() < 1
    for _ in ("computed", "read from the disk"):
        assert np.array_equal(StoredEncodings(encoder, samples)[0].grid.valid, expected)


def test_the_viewer_pools_the_same_regions(colour_model, tmp_path):
    seen = wsl_viz.explain(write_geotiff(tmp_path / "plot.tif", scene(blank=70), nodata=0), colour_model, k_plus="90%")
    [(scores, regions)] = in_node(
        "core/scene.js",
        "([one, at]) => [new Scene(one)].flatMap((s) => [s.rank(at).byLabel.map((c) => c.score), s.maps[0].order])",
        [[payload.scene(seen, 32), vars(seen.pooling)]],
    )
    assert np.allclose(scores, seen.scores, atol=1e-4)
    assert sorted(regions) == np.flatnonzero(seen.grid.valid).tolist()


def test_label_writes_the_same_files(colour_model, tmp_path):
    image = write_geotiff(tmp_path / "plot.tif", scene())
    for command in ("explain", "label", "label"):
        assert run(command, image, "--model", colour_model, "--out", tmp_path / command) == 0
    for file in ("evidence.geojson", "class_maps.tif"):
        written = tmp_path / "label/evidence/plot.tif" / file
        assert written.read_bytes() == (tmp_path / "explain/plot.tif" / file).read_bytes()


def test_a_geotiff_with_no_place_or_no_data_is_named(colour_model, tmp_path, capsys):
    write_geotiff(tmp_path / "local.tif", scene(), crs='LOCAL_CS["site",UNIT["metre",1]]')
    write_geotiff(tmp_path / "void.tif", scene(blank=160), nodata=0)
    assert run("explain", tmp_path, "--model", colour_model, "--out", tmp_path / "out", "--no-figure") == 1
    said = capsys.readouterr().err
    assert "void.tif: every pixel is marked as no data" in said
    assert "local.tif: The file names no coordinate system" in said
    assert not list(tmp_path.rglob("*.geojson"))


def test_a_real_geotiff_lies_in_its_town(shared_data):
    from wsl_viz.data.images import read_photo

    photo = read_photo(shared_data / "large" / "claremont_2020_0.tif")
    corners = photo.georeference.to_degrees(np.array([[0, 0], [photo.width, photo.height]]))
    assert photo.valid is None  # its near infrared is no alpha
    assert np.allclose(corners, [-117.72, 34.11], atol=0.05)  # Claremont, California
