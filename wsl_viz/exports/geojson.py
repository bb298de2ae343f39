"""Evidence where other programs open it: GeoJSON for QuPath or a GIS, and class maps as a GeoTIFF."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from pydantic_core import to_json

from wsl_viz.colours import AGAINST, FOR, class_colour, to_rgb
from wsl_viz.errors import optional
from wsl_viz.evidence.evidence import Evidence
from wsl_viz.evidence.slide import SlideEvidence, SlideObject
from wsl_viz.exports.formats import format_of
from wsl_viz.masks.objects import FoundObject
from wsl_viz.masks.segmentation import Segmentation

FORMAT = 1
GEOJSON, CLASS_MAPS = FILES = "evidence.geojson", "class_maps.tif"
_SIDES = {"h_plus": ("h+", FOR), "h_minus": ("h-", AGAINST)}
_DEGREE_DIGITS = 9  # a tenth of a millimetre


def slide_geojson(evidence: SlideEvidence, objects: Sequence[SlideObject], top: int = 20) -> bytes:
    """GeoJSON in full-resolution pixels, which QuPath counts from the corner of the scanned area."""
    origin = evidence.slide.origin if evidence.slide else (0, 0)
    outlined = [(one, one.outline) for one in objects]
    transform = optional("shapely", evidence.photo.name).transform
    project = partial(transform, transformation=lambda points: (points - origin).round(2))
    return _collection(evidence, outlined, top, project, for_qupath=True)


def geotiff_files(segmentation: Segmentation, top: int = 20) -> dict[str, bytes]:
    """The GeoJSON and the class maps, by file name, if the image is georeferenced."""
    if segmentation.evidence.photo.georeference is None:
        return {}
    return {GEOJSON: geotiff_geojson(segmentation, top), CLASS_MAPS: class_maps_tiff(segmentation.evidence, top)}


def geotiff_geojson(segmentation: Segmentation, top: int = 20) -> bytes:
    """GeoJSON in longitude and latitude, as RFC 7946 requires."""
    evidence = segmentation.evidence
    name = evidence.photo.name
    point = optional("shapely", name).Point
    have_area = "area" in format_of(evidence.model.task).object_columns
    outlined = [(one, _outline(one, name) if have_area else point(one.point)) for one in segmentation.objects]
    return _collection(evidence, outlined, top, partial(_in_degrees, place=evidence.photo.georeference, name=name))


def class_maps_tiff(evidence: Evidence, top: int = 20) -> bytes:
    """A float32 band for each of the best classes, in the model's order. A pixel is a region, and NaN is no data."""
    photo, grid, labels = evidence.photo, evidence.grid, sorted(evidence.ranking[:top])
    place: Any = photo.georeference
    rasterio, maps = optional("rasterio", photo.name), evidence.class_maps[labels]
    step = grid.step * (photo.width, photo.height)
    left, upper = grid.centres(np.array(0)) - step / 2
    transform = rasterio.Affine(*(place.transform @ [[step[0], 0, left], [0, step[1], upper], [0, 0, 1]]).flat[:6])
    profile = {"driver": "GTiff", "dtype": "float32", "nodata": np.nan, "compress": "deflate", "crs": place.crs}
    with rasterio.MemoryFile() as file:
        with file.open(width=grid.columns, height=grid.rows, count=len(labels), transform=transform, **profile) as tiff:
            tiff.write(maps if grid.valid is None else np.where(grid.valid.reshape(grid.shape), maps, np.nan))
            tiff.descriptions = [evidence.model.classes[label] for label in labels]
        return bytes(file.read())


def _in_degrees(geometries: Sequence[Any], place: Any, name: str) -> np.ndarray:
    """A geometry that crosses the antimeridian is cut in two there (RFC 7946, section 3.1.9)."""
    shapely = optional("shapely", name)

    def shifted(geometry: Any, east: int) -> Any:
        return shapely.transform(geometry, lambda points: np.add(points, (east, 0)).round(_DEGREE_DIGITS))

    found: np.ndarray = shifted(shapely.transform(geometries, place.to_degrees), 0)
    for index in np.flatnonzero(np.abs(shapely.bounds(found)).max(axis=1) > 180):
        sides = [shapely.clip_by_rect(shifted(found[index], east), -180, -90, 180, 90) for east in (-360, 0, 360)]
        parts = shapely.get_parts([side for side in sides if not side.is_empty])
        found[index] = parts[0] if len(parts) == 1 else shapely.MultiPolygon(list(parts))
    return found


def _outline(found: FoundObject, name: str) -> Any:
    """An object's polygon along the edges of its pixels, in the original image's coordinates."""
    shapely, inside = optional("shapely", name), found.patch.astype(np.uint8)
    pieces = [shapely.geometry.shape(one) for one, _ in optional("rasterio.features", name).shapes(inside, inside)]
    outline = pieces[0] if len(pieces) == 1 else shapely.MultiPolygon(pieces)
    return shapely.transform(outline, lambda points: (points + found.corner) * found.zoom)


def _collection(
    evidence: Evidence,
    objects: Sequence[tuple[FoundObject | SlideObject, Any]],
    top: int,
    project: Callable[[Sequence[Any]], np.ndarray],  # of Shapely geometries
    for_qupath: bool = False,
) -> bytes:
    shapely, model = optional("shapely", evidence.photo.name), evidence.model

    def found() -> Iterator[tuple[Any, dict[str, Any]]]:
        points = project([shapely.Point(one.point) for one, _ in objects]) if objects else None
        for (one, outline), (x, y) in zip(objects, shapely.get_coordinates(points).tolist(), strict=True):
            yield outline, {"kind": "object", "class": one.name, "score": round(one.score, 6), "x": x, "y": y}
        for label in format_of(model.task).outlined_classes(evidence, top):
            for kind, regions in zip(_SIDES, evidence.regions(label), strict=True):
                scores = evidence.class_maps[label].ravel()[regions].astype(float).round(6).tolist()
                for box, score in zip(shapely.box(*evidence.grid.boxes(regions).T), scores, strict=True):
                    yield box, {"kind": kind, "class": model.classes[label], "score": score}

    def qupath(kind: str, name: str, score: float) -> dict[str, Any]:
        """QuPath keeps one colour for a class, so h+ and h- are sub-classes. It draws many detections quickly."""
        side, colour = _SIDES.get(kind) or ("", class_colour(model.label(name)))
        return {
            "objectType": "detection" if side else "annotation",
            "classification": {"name": f"{name}: {side}" if side else name, "color": to_rgb(colour)},
            "measurements": {"score": score},
        }

    outlines, properties = list(zip(*found(), strict=True)) or ((), ())
    geometries = outlines and shapely.orient_polygons(project(outlines))  # rings run anticlockwise
    features = [
        {
            "type": "Feature",
            "geometry": geometry.__geo_interface__,
            "properties": one | (qupath(one["kind"], one["class"], one["score"]) if for_qupath else {}),
        }
        for geometry, one in zip(geometries, properties, strict=True)
    ]
    return to_json({"type": "FeatureCollection", "format": FORMAT, "features": features}, ensure_ascii=True)
