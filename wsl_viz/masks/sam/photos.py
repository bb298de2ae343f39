"""The objects of a photo: SAM's pieces where they agree with the evidence, and the refined mask where none does."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import cv2
import numpy as np
from scipy import ndimage

from wsl_viz.encoders.sam import MASK_SIDE, TOP_LEFT, Sam
from wsl_viz.evidence.evidence import Evidence
from wsl_viz.masks.objects import FoundObject, found_object, reshaped
from wsl_viz.masks.sam.pieces import Naming, Pieces, name_pieces, separate
from wsl_viz.masks.sam.predictor import Window, ask
from wsl_viz.masks.sam.prompts import class_prompts, negative_points

UNEXPLAINED = 0.7  # of a part of the refined mask, for it to stay
FALLBACK_TRUST = 0.2  # in place of SAM's certainty
REACH = 6  # SAM's pixels, within which a scrap joins an object
SPECK = 0.05  # of an object's largest connected part
PINHOLE = 0.003  # of an object's area
SHAPE = MASK_SIDE, MASK_SIDE


def photo_objects(
    sam: Sam, evidence: Evidence, parts: Sequence[FoundObject], normalised_cams: Mapping[str, np.ndarray]
) -> list[FoundObject]:
    """From the refined mask's connected `parts`, and each class's map scaled to peak at 1. No two share a pixel."""
    window, names = Window.whole(parts[0].canvas), list(dict.fromkeys(part.name for part in parts))
    maps = [evidence.grid.upsample(normalised_cams[name], *window.size) for name in names]
    prompts = [
        prompt
        for name, strength in zip(names, maps, strict=True)
        for prompt in class_prompts(
            [part for part in parts if part.name == name], strength, negative_points(evidence, name, window.size)
        )
    ]
    logits, qualities = ask(sam, evidence.photo, window, prompts)
    boxed = np.repeat([TOP_LEFT in prompt.kinds for prompt in prompts], qualities.shape[1])
    regions = evidence.grid.over(*SHAPE).region_at(np.indices(SHAPE).T + 0.5).ravel()
    features = evidence.features.flatten(0, 1).numpy()
    pieces = Pieces(logits.reshape(len(boxed), -1), qualities.ravel(), boxed, regions, features)
    owners = np.array([names.index(part.name) for part in parts])
    naming = name_pieces(pieces, _shrunk([part.pixels for part in parts]), owners, _shrunk(maps))

    objects, free = [], evidence.grid.cropped(np.ones(window.size[::-1], dtype=bool))
    for index, plane, certainty in _planes(pieces, naming):
        if (inside := (window.enlarged(plane) > 0) & free).any():
            free &= ~inside
            peak = np.array(np.unravel_index(np.where(inside, maps[index], -np.inf).argmax(), inside.shape)[::-1])
            label = evidence.model.label(names[index])
            objects.append(found_object(evidence, label, certainty, window.size, inside, np.zeros(2, int), peak))
    ground = window.enlarged(pieces.logits[naming.ground].max(axis=0, initial=-1).reshape(SHAPE)) > 0
    objects += _fallen_back(parts, {one.name for one in objects}, free, ground)
    return [one for name in names for one in _scored(evidence, [one for one in objects if one.name == name])]


def _shrunk(planes: Sequence[np.ndarray]) -> np.ndarray:
    return np.array([cv2.resize(one.astype(np.float32), SHAPE, interpolation=cv2.INTER_AREA).ravel() for one in planes])


def _planes(pieces: Pieces, naming: Naming) -> Iterator[tuple[int, np.ndarray, float]]:
    """Each object's class, a plane that is above zero on it, and SAM's certainty."""
    # SAM's logits say where, between two of its pixels, an edge lies.
    margin = np.abs(pieces.logits[naming.classes >= 0].max(axis=0, initial=-np.inf)).clip(0.1, 8).reshape(SHAPE)
    for index in np.unique(naming.pixels[naming.pixels >= 0]).tolist():
        area = naming.pixels == index
        objects, certainties = separate(pieces, np.flatnonzero(naming.classes == index), area)
        apart, nearest = ndimage.distance_transform_edt(objects.reshape(SHAPE) == 0, return_indices=True)
        objects = objects.reshape(SHAPE)[*nearest] * (area.reshape(SHAPE) & (apart <= REACH))
        for number, certainty in enumerate(certainties, 1):
            yield index, np.where(_tidied(objects == number), margin, -margin), certainty


def _tidied(inside: np.ndarray) -> np.ndarray:
    """Without specks and pinholes."""
    _, parts, stats, _ = cv2.connectedComponentsWithStats(inside.astype(np.uint8))
    areas = stats[:, cv2.CC_STAT_AREA]
    inside = inside & (areas >= SPECK * areas[1:].max())[parts]
    _, holes, stats, _ = cv2.connectedComponentsWithStats((~inside).astype(np.uint8), connectivity=4)
    return np.asarray(inside | (stats[:, cv2.CC_STAT_AREA] <= PINHOLE * inside.sum())[holes])


def _fallen_back(
    parts: Sequence[FoundObject], outlined: set[str], free: np.ndarray, ground: np.ndarray
) -> Iterator[FoundObject]:
    """What SAM leaves unexplained. A class that it has no object of keeps its largest part whatever SAM says."""
    for part in parts:
        rest = part.pixels & free
        if part.name in outlined:
            rest &= ~ground
        if rest.sum() > UNEXPLAINED * part.patch.sum() * (part.name in outlined):
            outlined = outlined | {part.name}
            yield replace(reshaped(part, rest), score=FALLBACK_TRUST)


def _scored(evidence: Evidence, objects: list[FoundObject]) -> list[FoundObject]:
    """One class's, best first: its probability, times the geometric mean of certainty and size against the largest."""
    largest = max((int(one.patch.sum()) for one in objects), default=1)

    def scored(one: FoundObject) -> FoundObject:
        probability = evidence.probabilities[evidence.model.label(one.name)]
        return replace(one, score=float(probability * np.sqrt(one.score * one.patch.sum() / largest)))

    return sorted(map(scored, objects), key=lambda one: -one.score)
