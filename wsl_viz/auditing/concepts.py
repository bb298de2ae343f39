"""Grouping the regions of a whole set into concepts."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
import torch
from scipy.cluster.hierarchy import fcluster, linkage
from threadpoolctl import threadpool_limits
from torch import Tensor
from torch.nn.functional import normalize

from wsl_viz.auditing.sampling import sample_regions
from wsl_viz.data.splits import spread
from wsl_viz.encoders.encoding import Encodings
from wsl_viz.encoders.lanes import in_lanes
from wsl_viz.models.head import Head
from wsl_viz.models.muting import Muting
from wsl_viz.progress import Progress

ASIDE = 0  # in place of a concept's id: the region is set aside already
CENTRES, CENTRES_A_CLASS, MAX_CENTRES = 22, 2, 64
MARK_CENTRES, FEWEST_MARKED = 10, 8
TIGHT = 0.7  # the mean cosine of a mark's regions with their centre, at least
# k-means cuts a large plain background into pieces, so centres nearer than this cosine distance are joined.
# One with less than SMALL of the average area may be a mark, and must be nearer.
JOINED, JOINED_IF_SMALL, SMALL = 0.55, 0.35, 0.7
TYPICAL, BLANKS_TRIED = 50, 500

Place = tuple[int, int]  # an image and one of its regions


@dataclass(frozen=True, eq=False)
class Grouping:
    """A region goes to the centre that is nearest in direction from `mean`, and each centre is part of a concept."""

    centres: Tensor = field(repr=False)  # [P, D], of unit length
    owners: Tensor = field(repr=False)  # [P]: ids from 1
    mean: Tensor = field(repr=False)  # [D]
    blank: Tensor = field(repr=False)  # [D]: what is scored in the place of a region that is set aside
    sample: Tensor = field(repr=False)  # [S, D]: the regions that were grouped

    @classmethod
    def of(cls, head: Head, encodings: Encodings, targets: np.ndarray, images: Sequence[int]) -> Self:
        """By k-means, and again on the contrasting regions alone, where a tight group may be a small mark."""
        sample = sample_regions(head, encodings, targets, images)
        mean, classes = sample.even.mean(dim=0).half().float(), int((targets[list(images)] > 0).any(axis=0).sum())
        even, evidence, contrasting = (normalize(part - mean, dim=1) for part in sample)
        points = torch.cat([even, evidence])
        centres = normalize(_k_means(points, min(MAX_CENTRES, CENTRES + CENTRES_A_CLASS * classes), 2)[0], dim=1)
        if len(contrasting):
            marks, sizes = _k_means(contrasting, MARK_CENTRES, 4)
            marks = normalize(marks[(marks.norm(dim=1) >= TIGHT) & (sizes >= FEWEST_MARKED)], dim=1)
            centres = torch.cat([_making_way(centres, marks, points), marks])
        areas = np.bincount((even @ centres.T).argmax(dim=1), minlength=len(centres))
        return cls(centres, _owners(centres, areas), mean, _blank(head, sample.even, mean), torch.cat(sample))

    @property
    def ids(self) -> range:
        return range(1, int(self.owners.max()) + 1)

    def assign(self, regions: Tensor) -> tuple[Tensor, Tensor]:
        """Features [regions, D] to each one's concept, and its cosine with the nearest centre."""
        offsets = regions - self.mean
        likeness, nearest = (offsets @ self.centres.T).max(dim=1)
        return self.owners[nearest], likeness / offsets.norm(dim=1).clamp(min=1e-12)

    def muting(self, head: Head, ids: Collection[int]) -> Head:
        """The head with these concepts set aside as well."""
        if not ids:
            return head
        muted = torch.isin(self.owners, torch.tensor(list(ids)))
        muting = Muting(self.centres[None], -(self.centres @ self.mean)[None], muted[None], (head.muting or self).blank)
        return replace(head, muting=muting.after(head.muting))


@dataclass(frozen=True, eq=False)
class Concepts:
    """A grouping, and where its concepts lie in each image."""

    grouping: Grouping
    members: list[np.ndarray] = field(repr=False)  # uint8 [rows, columns] of ids, for each image
    likeness: list[np.ndarray] = field(repr=False)  # [regions]: how typical each region is of its concept
    examined: Sequence[int] = field(repr=False)

    @classmethod
    def of(
        cls, grouping: Grouping, head: Head, encodings: Encodings, examined: Sequence[int], progress: Progress
    ) -> Self:
        def assign(images: Sequence[int]) -> list[tuple[np.ndarray, np.ndarray]]:
            found = []
            for encoding in (encodings[image] for image in images):
                ids, likeness = grouping.assign(regions := encoding.regions)
                ids = ids.masked_fill(head.set_aside(regions), ASIDE).view(encoding.grid.shape)
                # Copies: small tensors that stay would pin the large freed blocks round them, half a megabyte an image.
                found.append((ids.numpy().astype(np.uint8), likeness.numpy().astype(np.float16)))
            return found

        assigned = []
        for batch in in_lanes(assign, range(len(encodings)), 32):
            assigned += batch
            progress.step("Finding concepts", len(assigned), len(encodings))
        return cls(grouping, [ids for ids, _ in assigned], [likeness for _, likeness in assigned], examined)

    @property
    def ids(self) -> range:
        return self.grouping.ids

    @cached_property
    def areas(self) -> np.ndarray:
        """[images, 1 + K]: the share of each image's regions that is in each concept."""
        return np.stack([np.bincount(ids.ravel(), minlength=len(self.ids) + 1) / ids.size for ids in self.members])

    def typical(self, concept: int) -> list[Place]:
        """The members nearest to its centres, from many images."""
        return self._typical[concept]

    @cached_property
    def _typical(self) -> dict[int, list[Place]]:
        return {concept: self._nearest(concept, TYPICAL) for concept in self.ids}

    def _nearest(self, concept: int, count: int) -> list[Place]:
        areas = self.areas[self.examined, concept]
        shown = [self.examined[place] for place in np.argsort(-areas, kind="stable") if areas[place]]
        ranked = []
        for image in spread(shown, 4 * count):
            regions = np.flatnonzero(self.members[image].ravel() == concept)
            best = regions[np.argsort(-self.likeness[image][regions], kind="stable")[:count]]
            # Each further region of an image counts for less, so that no one image fills the list.
            merits = self.likeness[image][best].astype(float) - 0.1 * np.sqrt(np.arange(len(best)))
            ranked += [(-merit, image, region) for merit, region in zip(merits.tolist(), best.tolist(), strict=True)]
        return [(image, region) for _, image, region in sorted(ranked)[:count]]


def _k_means(points: Tensor, count: int, tries: int) -> tuple[Tensor, Tensor]:
    """Up to `count` means, and how many points each has."""
    from sklearn.cluster import KMeans  # slow to import

    count = min(count, len(points[:, 0].unique()))
    with threadpool_limits(1):  # the order of its sums, and so the ids, would depend on the threads
        found = KMeans(count, n_init=tries, max_iter=30, random_state=0).fit(points.numpy())
    return torch.from_numpy(found.cluster_centers_), torch.from_numpy(np.bincount(found.labels_, minlength=count))


def _making_way(centres: Tensor, marks: Tensor, points: Tensor) -> Tensor:
    """The centres moved off the points that marks have taken, so that none is joined to a mark that had drawn it."""
    for _ in range(2):
        every = torch.cat([centres, marks])
        sums = torch.zeros_like(every).index_add_(0, (points @ every.T).argmax(dim=1), points)[: len(centres)]
        centres = normalize(sums[sums.any(dim=1)], dim=1)
    return centres


def _blank(head: Head, regions: Tensor, mean: Tensor) -> Tensor:
    """The average region. But no real region is like that, so a head that looks for novelty gets a very normal one."""
    if head.novelty is None:
        return mean
    some = torch.stack(spread(regions.unbind(), BLANKS_TRIED))
    return some[head.novelty(some).argmin()]


def _owners(centres: Tensor, areas: np.ndarray) -> Tensor:
    """Each centre's concept, numbered from the largest."""
    if len(centres) == 1:
        return torch.ones(1, dtype=torch.long)
    reach = np.where(areas < SMALL * areas.mean(), JOINED_IF_SMALL, JOINED)
    distances = (1 - (centres @ centres.T).double().numpy()).clip(min=0) / np.minimum.outer(reach, reach)
    joined = fcluster(linkage(distances[np.triu_indices(len(centres), 1)], "average"), 1, "distance") - 1
    return torch.from_numpy(np.argsort(np.argsort(-np.bincount(joined, areas), kind="stable"))[joined] + 1)
