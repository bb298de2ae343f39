"""Classes from clicks that are drawn at random from a set's masks: python -m benchmarks.clicks DATA [--split val]"""

import argparse
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression
from torch.nn.functional import normalize

from benchmarks.common import print_table
from wsl_viz.clicks.model import default_encoder, marks_at, negatives_for
from wsl_viz.clicks.regression import ClickedRegions, clicked_head
from wsl_viz.clicks.suggestion import suggest
from wsl_viz.data.reading import read_dataset
from wsl_viz.encoders.encoding import Encoding
from wsl_viz.encoders.feature_store import StoredEncodings
from wsl_viz.models.head import Head

VOID = -1
# Photos, and the clicks on the class and off it in each.
PLANS = {"1 click": (1, 1, 0), "5 clicks in 1 photo": (1, 3, 2), "5 clicks in each of 3 photos": (3, 3, 2)}
FIGURES = ["Peak on the mask", "Peak on it or on void", "IoU above zero", "Found", "False alarms"]
OPEN_WITH, OPEN_WITHOUT, FURTHER_CLICKS = 3, 7, 6


@dataclass(frozen=True)
class Masked:
    encoding: Encoding
    mask: np.ndarray
    values: set[int]
    at_centres: np.ndarray  # [regions]

    @classmethod
    def of(cls, encoding: Encoding, mask: np.ndarray) -> "Masked":
        x, y = encoding.grid.centres(np.arange(encoding.grid.regions)).astype(int).T
        return cls(Encoding(encoding.features.float(), encoding.grid), mask, set(np.unique(mask).tolist()), mask[y, x])

    def clicked(self, value: int, on: int, off: int, random: np.random.Generator) -> ClickedRegions:
        (height, width), points = self.mask.shape, []
        for shows, count in ((False, off), (True, on)):
            pixels = np.argwhere(((self.mask == value) == shows) & (self.mask != VOID))
            points += [((x + 0.5) / width, (y + 0.5) / height, shows) for y, x in random.choice(pixels, count)]
        return marks_at(self.encoding, points)


def head_of(marks: Sequence[ClickedRegions]) -> Head:
    return clicked_head([[one for one in marks if one.on or one.off]], negatives_for(default_encoder()))


def figures(maps: Sequence[np.ndarray], scores: np.ndarray, photos: Sequence[Masked], value: int) -> list[float]:
    """In the order of FIGURES, from each photo's map [regions] and score."""
    has = np.array([value in photo.values for photo in photos])
    pairs = [(one, photo.at_centres) for one, photo, shows in zip(maps, photos, has, strict=True) if shows]
    peaks = np.array([truth[one.argmax()] for one, truth in pairs])
    above, truth = np.concatenate([one > 0 for one, _ in pairs]), np.concatenate([truth for _, truth in pairs])
    overlap = (above & (truth == value)).sum() / ((above & (truth != VOID)) | (truth == value)).sum()
    shares = peaks == value, np.isin(peaks, (value, VOID)), overlap, scores[has] > 0, scores[~has] > 0
    return [100 * float(np.mean(share)) for share in shares]


def scored(head: Head, photos: Sequence[Masked], value: int) -> list[float]:
    maps = [head.maps(photo.encoding).numpy().ravel() for photo in photos]
    return figures(maps, np.array([float(head.scores(photo.encoding)) for photo in photos]), photos, value)


def logistic(marks: Sequence[ClickedRegions], photos: Sequence[Masked], value: int) -> list[float]:
    """The plain way: logistic regression on the clicked regions alone, at unit length, pooled by the maximum."""
    unit = cache(lambda encoding: normalize(encoding.regions, dim=1).numpy())
    clicks = [(unit(one.encoding)[region], region in one.on) for one in marks for region in (*one.on, *one.off)]
    fitted = LogisticRegression(C=10, class_weight="balanced").fit(*zip(*clicks, strict=True))
    maps = [fitted.decision_function(unit(photo.encoding)) for photo in photos]
    return figures(maps, np.array([one.max() for one in maps]), photos, value)


def continued(
    marks: list[ClickedRegions], shown: Sequence[Masked], value: int, random: np.random.Generator | None
) -> list[ClickedRegions]:
    """The marks after further clicks, each where it is suggested or else at random. Void counts as not the class."""
    marks = marks.copy()
    for _ in range(FURTHER_CLICKS):
        if random is None:
            head = head_of(marks)
            photo, region = suggest(marks, [head.maps(one.encoding)[0].numpy() for one in marks]) or (0, 0)
        else:
            photo = int(random.integers(len(shown)))
            region = int(random.integers(len(shown[photo].at_centres)))
        old, shows = marks[photo], bool(shown[photo].at_centres[region] == value)
        marks[photo] = ClickedRegions(old.encoding, [*old.on, *[region] * shows], [*old.off, *[region] * (not shows)])
    return marks


def trial(photos: Sequence[Masked], value: int, random: np.random.Generator) -> dict[str, list[float]]:
    """Every row is scored on the same photos, none of which was clicked or open."""
    shuffled = [photos[index] for index in random.permutation(len(photos))]
    having, lacking = ([one for one in shuffled if (value in one.values) == shows] for shows in (True, False))
    shown, others = having[:OPEN_WITH] + lacking[:OPEN_WITHOUT], having[OPEN_WITH:] + lacking[OPEN_WITHOUT:]
    rows, made = {}, {}
    for title, (count, on, off) in PLANS.items():
        made[title] = [photo.clicked(value, on, off, random) for photo in shown[:count]]
        rows[title] = scored(head_of(made[title]), others, value)
    rows["The same, by plain logistic regression"] = logistic(made[title], others, value)
    start = made["1 click"] + [ClickedRegions(photo.encoding) for photo in shown[1:]]
    for title, chance in (("suggested", None), ("at random", random)):
        head = head_of(continued(start, shown, value, chance))
        rows[f"1 click, and {FURTHER_CLICKS} more {title}"] = scored(head, others, value)
    return rows


@torch.no_grad()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--split", default="val")
    parser.add_argument("--trials", type=int, default=10, help="for each class")
    args = parser.parse_args()
    dataset, random = read_dataset(args.data), np.random.default_rng(0)
    samples = [sample for sample in dataset.splits[args.split] if sample.mask]
    encodings = StoredEncodings(default_encoder(), samples)
    photos = [Masked.of(encodings[index], sample.mask()) for index, sample in enumerate(samples) if sample.mask]
    values = [v for v in range(1, len(dataset.classes) + 1) if sum(v in one.values for one in photos) > OPEN_WITH]
    trials = [trial(photos, value, random) for value in values for _ in range(args.trials)]
    print(f"{len(photos)} photos, {len(values)} classes, {args.trials} trials a class.\n")
    means = {title: np.mean([rows[title] for rows in trials], axis=0).tolist() for title in trials[0]}
    print_table(["Clicks", *FIGURES], ([title, *(f"{one:.1f}" for one in row)] for title, row in means.items()))


if __name__ == "__main__":
    main()
