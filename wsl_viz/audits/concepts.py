"""Concept discovery: clustering the regions of a whole set, as in ACE (Ghorbani et al. 2019)."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np
import torch
from scipy.cluster.hierarchy import fcluster, linkage
from torch import Tensor
from torch.nn.functional import normalize

from wsl_viz.audits.images import each_image
from wsl_viz.audits.k_means import memberships, refined, spherical_k_means
from wsl_viz.audits.sample import sample_regions
from wsl_viz.bag import Bag
from wsl_viz.data.splits import spread
from wsl_viz.encoders.encoding import Encodings
from wsl_viz.models.head import Head
from wsl_viz.models.terms import MemoryBank, MutedConcepts
from wsl_viz.progress import Progress

ASIDE = 0  # in place of a concept's id: the region is already muted
CENTRES, CENTRES_A_CLASS, MAX_CENTRES = 22, 2, 64
MARK_CENTRES, FEWEST_MARKED = 10, 8
TIGHT = 0.7  # the mean cosine of a mark's regions with their centre, at least
# k-means cuts a large plain background into pieces, so centres nearer than this cosine distance are joined.
# One with less than SMALL of the average area may be a mark, and must be nearer.
JOINED, JOINED_IF_SMALL, SMALL = 0.55, 0.35, 0.7
TYPICAL, BLANKS_TRIED = 50, 500

RegionRef = tuple[int, int]  # an image and one of its regions


@dataclass(frozen=True, eq=False)
class ConceptClusters:
    """A region goes to the nearest centre by cosine, after `mean` is subtracted. Each centre is part of a concept."""

    centres: Tensor = field(repr=False)  # [P, D], of unit length
    owners: Tensor = field(repr=False)  # [P]: ids from 1
    mean: Tensor = field(repr=False)  # [D]
    blank: Tensor = field(repr=False)  # [D]: what is scored in the place of a muted region
    sample: Tensor = field(repr=False)  # [S, D]: the regions that were grouped

    @classmethod
    def of(cls, head: Head, encodings: Encodings, targets: np.ndarray, images: Sequence[int]) -> Self:
        """Run k-means on all the regions. Run it again on the label-specific ones, to find small logos or stamps.

        The head's weights play no part: it only tells which regions are muted already.
        """
        sample = sample_regions(head, encodings, targets, images)
        mean, classes = sample.even.mean(dim=0).half().float(), int((targets[list(images)] > 0).any(axis=0).sum())
        even, salient, contrasting = (normalize(part - mean, dim=1) for part in sample)
        points = torch.cat([even, salient])
        centres = spherical_k_means(points, min(MAX_CENTRES, CENTRES + CENTRES_A_CLASS * classes))
        if len(contrasting):
            marks = _marks(contrasting)
            # A centre that a mark had drawn towards it moves back, or the two would be joined.
            centres = torch.cat([refined(points, centres, marks, 2), marks])
        areas = memberships(even, centres).sum(dim=0).double().numpy()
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
        """The head with these concepts muted as well."""
        if not ids:
            return head
        muted, earlier = torch.isin(self.owners, torch.tensor(list(ids))).float(), head.term(MutedConcepts)
        term = MutedConcepts(
            self.centres[None], -(self.centres @ self.mean)[None], muted[None], (earlier or self).blank
        )
        return head.with_terms(term.after(earlier))


@dataclass(frozen=True, eq=False)
class Concepts:
    """The concept of each region of each image."""

    clusters: ConceptClusters
    members: list[np.ndarray] = field(repr=False)  # uint8 [rows, columns] of ids, for each image
    likeness: list[np.ndarray] = field(repr=False)  # [regions]: how typical each region is of its concept
    examined: Sequence[int] = field(repr=False)

    @classmethod
    def of(
        cls, clusters: ConceptClusters, head: Head, encodings: Encodings, examined: Sequence[int], progress: Progress
    ) -> Self:
        def assign(image: int) -> tuple[np.ndarray, np.ndarray]:
            ids, likeness = clusters.assign(regions := (encoding := encodings[image]).regions)
            ids = ids.masked_fill(head.set_aside(regions), ASIDE).view(encoding.layout.shape)
            # Copies: small tensors that stay would pin the large freed blocks round them, half a megabyte an image.
            return ids.numpy().astype(np.uint8), likeness.numpy().astype(np.float16)

        assigned = list(each_image(assign, range(len(encodings)), "Finding concepts", progress))
        return cls(clusters, [ids for ids, _ in assigned], [likeness for _, likeness in assigned], examined)

    @property
    def ids(self) -> range:
        return self.clusters.ids

    @cached_property
    def areas(self) -> np.ndarray:
        """[images, 1 + K]: the share of each image's regions that is in each concept."""
        return np.stack([np.bincount(ids.ravel(), minlength=len(self.ids) + 1) / ids.size for ids in self.members])

    def typical(self, concept: int) -> list[RegionRef]:
        """The regions nearest to the concept's centres, from many images."""
        return self._typical[concept]

    @cached_property
    def _typical(self) -> dict[int, list[RegionRef]]:
        return {concept: self._nearest(concept, TYPICAL) for concept in self.ids}

    def _nearest(self, concept: int, count: int) -> list[RegionRef]:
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


def _marks(contrasting: Tensor) -> Tensor:
    """The centres of the tight clusters among the contrasting regions."""
    centres = spherical_k_means(contrasting, MARK_CENTRES)
    shares = memberships(contrasting, centres)
    sizes = shares.sum(dim=0)
    return centres[((shares.T @ contrasting).norm(dim=1) >= TIGHT * sizes) & (sizes > FEWEST_MARKED - 0.5)]


def _blank(head: Head, regions: Tensor, mean: Tensor) -> Tensor:
    """The mean region. A memory bank would find that novel, so its head gets the least novel real region."""
    if (bank := head.term(MemoryBank)) is None:
        return mean
    some = torch.stack(spread(regions.unbind(), BLANKS_TRIED))
    return some[bank.novelty(Bag.of(some)).argmin()]


def _owners(centres: Tensor, areas: np.ndarray) -> Tensor:
    """Each centre's concept, by average-linkage clustering of the centres. Concepts are numbered from the largest."""
    if len(centres) == 1:
        return torch.ones(1, dtype=torch.long)
    reach = np.where(areas < SMALL * areas.mean(), JOINED_IF_SMALL, JOINED)
    distances = (1 - (centres @ centres.T).double().numpy()).clip(min=0) / np.minimum.outer(reach, reach)
    joined = fcluster(linkage(distances[np.triu_indices(len(centres), 1)], "average"), 1, "distance") - 1
    return torch.from_numpy(np.argsort(np.argsort(-np.bincount(joined, areas), kind="stable"))[joined] + 1)
