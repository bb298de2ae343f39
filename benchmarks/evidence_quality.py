"""Do the highlighted regions matter? python -m benchmarks.evidence_quality VOC_FOLDER --model voc

The pointing game and a deletion curve beside Grad-CAM and the image's centre, then erasing h+ and h-.
"""

import argparse
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import torch
from pytorch_grad_cam import GradCAM
from pytorch_grad_cam.utils.model_targets import ClassifierOutputTarget

import wsl_viz
from benchmarks.common import explained, print_table
from wsl_viz.data.dataset import Sample
from wsl_viz.data.reading import read_dataset
from wsl_viz.evaluation.localisation_metrics import peak_hits, true_boxes
from wsl_viz.evidence.edits import Erase, apply_edits, at_random
from wsl_viz.evidence.evidence import Evidence
from wsl_viz.evidence.explain import explain_photos
from wsl_viz.models.model import Model

DELETED = (0.05, 0.15, 0.3)  # shares of the image


class Contest:
    """The three maps of a class: the model's, Grad-CAM's on an average-pooled head, and a bump at the centre."""

    def __init__(self, data: Path, name: str) -> None:
        self.model = wsl_viz.load_model(name, fast=True)
        config, rival = self.model.config, f"{self.model.name}-average"
        try:
            average = wsl_viz.load_model(rival)
        except wsl_viz.WslVizError:
            backbone, sizes = config.backbone, [config.scales[0].size]
            average = wsl_viz.train(
                data,
                rival,
                backbone=backbone,
                sizes=sizes,
                keep_aspect=False,
                pooling="average",
                maps=1,
                patches=False,
                learning_rate=0.005,
            )
        weight, bias = average.heads[0].weight[:, 0], average.heads[0].bias[:, 0]
        linear = torch.nn.Linear(weight.shape[1], weight.shape[0])
        linear.load_state_dict({"weight": weight, "bias": bias})
        head = torch.nn.Sequential(torch.nn.Identity(), torch.nn.AdaptiveAvgPool2d(1), torch.nn.Flatten(), linear)
        self.grad_cam = GradCAM(head, [head[0]])

    def maps(self, evidence: Evidence, label: int) -> dict[str, np.ndarray]:
        features = evidence.features.permute(2, 0, 1)[None].clone().requires_grad_()
        offsets = np.indices(evidence.class_maps.shape[1:]) - (evidence.grid.rows - 1) / 2
        return {
            f"`{self.model.name}`": evidence.class_maps[label],
            "Grad-CAM": self.grad_cam(features, [ClassifierOutputTarget(label)])[0],
            "the centre": -(offsets**2).sum(axis=0),
        }


def without(evidence: Evidence, erase: Erase) -> Evidence:
    return explain_photos(evidence.model, [apply_edits(evidence.photo, [erase], evidence.grid)])[0]


def pointing(contest: Contest, samples: Sequence[Sample]) -> dict[str, float]:
    """How often a true class's peak hits one of its boxes, in per cent, averaged over the classes."""
    hits: dict[str, dict[int, list[bool]]] = defaultdict(lambda: defaultdict(list))
    for sample, evidence in explained(contest.model, samples):
        for label in sample.labels:
            for method, values in contest.maps(evidence, label).items():
                hits[method][label].append(peak_hits(values, evidence.grid, true_boxes(sample, label)))
    return {method: 100 * float(np.mean([np.mean(one) for one in by.values()])) for method, by in hits.items()}


def deletion(contest: Contest, samples: Sequence[Sample]) -> dict[str, list[float]]:
    """The model's mean probability, in per cent, for an image's first class as each map's best regions are erased."""
    curves = defaultdict(list)
    for sample, evidence in explained(contest.model, samples):
        label = sample.labels[0]
        for method, values in contest.maps(evidence, label).items():
            order = np.argsort(-values.ravel(), kind="stable").tolist()
            edited = [without(evidence, Erase(regions=order[: round(share * len(order))])) for share in DELETED]
            curves[method].append([one.probabilities[label] for one in (evidence, *edited)])
    return {method: (100 * np.mean(points, axis=0)).tolist() for method, points in curves.items()}


def erasure(model: Model, samples: Sequence[Sample]) -> Iterator[list[object]]:
    """What Explore's "What if?" does: the change in the first class's score, with its standard error."""
    changes = defaultdict(list)
    for seed, (sample, evidence) in enumerate(explained(model, samples)):
        label = sample.labels[0]
        for side, regions in zip(("h+", "h−"), evidence.regions(label), strict=True):
            erase = Erase(regions=regions.tolist())
            both = (without(evidence, one) for one in (erase, at_random(erase, evidence.grid, seed)))
            changes[side].append([one.scores[label] - evidence.scores[label] for one in both])
    for side, pairs in changes.items():
        own, random = np.array(pairs).T
        cells = [f"{one.mean():+.2f} ± {one.std(ddof=1) / len(one) ** 0.5:.2f}" for one in (own, random)]
        yield [side, *cells, f"{np.mean(own < random):.0%}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", default="voc")
    parser.add_argument("--delete-every", type=int, default=1, metavar="N", help="every Nth image: 9 passes each")
    parser.add_argument("--erase-every", type=int, default=1, metavar="N", help="every Nth image: 4 passes each")
    args = parser.parse_args()
    contest = Contest(args.data, args.model)
    samples = [sample for sample in read_dataset(args.data).splits["val"] if sample.labels]
    hits, curves = pointing(contest, samples), deletion(contest, deleted := samples[:: args.delete_every])
    print(f"Pointing on {len(samples)} images, deletion on {len(deleted)}.\n")
    header = ["Map", "Pointing", *(f"{share:.0%} deleted" for share in (0, *DELETED))]
    print_table(header, ([method, hits[method], *curves[method]] for method in hits))
    print(f"Erasure on {len(erased := samples[:: args.erase_every])} images.\n")
    print_table(["Erased", "Score change", "At random", "Lower than at random"], erasure(contest.model, erased))


if __name__ == "__main__":
    main()
