"""Bags of images on the colon nuclei, beside two baselines on the same features, and what h- adds.

python -m benchmarks.image_bags [../shared/data]

Every setting of every method is chosen without the bags that it is scored on, or for the baselines on `train`.
"""

import csv
import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold
from torch import Tensor, nn

import wsl_viz
from wsl_viz.bag import Bag
from wsl_viz.data.dataset import Dataset
from wsl_viz.data.groups import Groups
from wsl_viz.data.reading import Reading, read_dataset
from wsl_viz.encoders.bag_store import StoredBags
from wsl_viz.metrics import auroc
from wsl_viz.models.model import Model
from wsl_viz.training.bag_fit import fit_bag_model
from wsl_viz.training.objective import Priors, Problem
from wsl_viz.training.settings import TrainSettings

FOLDS = 5

Scores = tuple[np.ndarray, list[np.ndarray]]
Method = Callable[[list[int]], Scores]


class AttentionMil(nn.Module):
    """Gated attention (Ilse, Tomczak and Welling 2018) and a linear classifier. An image's score is its attention."""

    def __init__(self, width: int, hidden: int = 64) -> None:
        super().__init__()
        self.inner, self.gate, self.attend = nn.Linear(width, hidden), nn.Linear(width, hidden), nn.Linear(hidden, 1)
        self.classify = nn.Linear(width, 1)

    def forward(self, images: Tensor, present: Tensor) -> tuple[Tensor, Tensor]:
        attention = self.attend(self.inner(images).tanh() * self.gate(images).sigmoid())[..., 0]
        shares = attention.masked_fill(~present, -torch.inf).softmax(dim=1)
        return self.classify((shares[..., None] * images).sum(dim=1))[:, 0], attention


class Nuclei:
    """Each method gives, for every bag, its score and its images' scores, having learned from the bags `learn`."""

    def __init__(self, data: Dataset, model: Model) -> None:
        self.model, self.samples = model, (*data.splits["train"], *data.splits["test"])
        self.bags = StoredBags(model.encoders[0], self.samples)
        self.bags.fill()
        self.labels = np.array([data.classes[one.labels[0]] == "epithelial" for one in self.samples])
        self.images = [list(self.bags.part([bag]).images) for bag in range(len(self.samples))]
        means = [torch.stack([image.mean for image in images]) for images in self.images]
        every = torch.cat(means)
        self.means = [(one - every.mean(dim=0)) / every.std(dim=0) for one in means]

    def fit(self, learn: list[int], **options: Any) -> Model:
        targets = self.labels[learn, None].astype(np.int8)
        problem = Problem(self.bags.part(learn), targets, type(self.model.task)(), priors=Priors(smoothness=0))
        groups = Groups.of([self.samples[bag] for bag in learn], [None] * len(learn))
        return fit_bag_model(problem, self.model.encoders[0], self.model.classes, groups, TrainSettings(**options))

    def scores(self, model: Model) -> Scores:
        def score(bag: Bag) -> float:
            return float(model.predict(bag).scores[0])

        return np.array(list(map(score, self.bags))), [np.array(list(map(score, images))) for images in self.images]

    def each_image(self, learn: list[int], c: float) -> Scores:
        """Logistic regression in which every image takes its bag's label. A bag's score is its images' mean."""
        labels = np.repeat(self.labels[learn], [len(self.means[bag]) for bag in learn])
        fitted = LogisticRegression(C=c, max_iter=500).fit(torch.cat([self.means[bag] for bag in learn]), labels)
        scores = [fitted.predict_proba(one)[:, 1] for one in self.means]
        return np.array([one.mean() for one in scores]), scores

    def attention(self, learn: list[int], steps: int) -> Scores:
        torch.manual_seed(0)
        images = nn.utils.rnn.pad_sequence(self.means, batch_first=True)
        present, network = images.abs().sum(dim=2) > 0, AttentionMil(images.shape[2])
        optimiser = torch.optim.Adam(network.parameters(), 1e-3, weight_decay=1e-4)
        given, truth = (images[learn], present[learn]), torch.from_numpy(self.labels[learn]).float()
        for _ in range(steps):
            optimiser.zero_grad()
            nn.functional.binary_cross_entropy_with_logits(network(*given)[0], truth).backward()
            optimiser.step()
        with torch.no_grad():
            bags, attention = network(images, present)
        return bags.numpy(), [row[own].numpy() for row, own in zip(attention, present, strict=True)]

    def cross_validated(self, method: Method, count: int) -> float:
        """The AUROC of the held-out scores of the first `count` bags."""
        scores, labels = np.zeros(count), self.labels[:count]
        for learn, held in StratifiedKFold(FOLDS, shuffle=True, random_state=0).split(labels, labels):
            scores[held] = method(learn.tolist())[0][held]
        return auroc(scores, labels)


def main(root: Path) -> None:
    data = read_dataset(root / "nuclei", reading=Reading(bag_by="folder"))
    model = wsl_viz.train(data, "benchmark-nuclei", overwrite=True, fast=True).encoding_with(fast=True)
    print(*model.config.choices, model.config.scores, sep="\n", flush=True)
    nuclei, training = Nuclei(data, model), list(range(len(data.splits["train"])))
    with (root / "nuclei-truth.csv").open() as file:
        truth = {root / "nuclei" / row["file"]: row["epithelial"] == "1" for row in csv.DictReader(file)}

    def best(method: Callable[..., Scores], values: tuple[float, ...]) -> Method:
        value = max(values, key=lambda one: nuclei.cross_validated(lambda learn: method(learn, one), len(training)))
        print(f"{method.__name__}: {value} on train", flush=True)
        return lambda learn: method(learn, value)

    def report(name: str, method: Method) -> None:
        (bags, images), test = method(training), range(len(training), len(nuclei.samples))
        kinds = {bag: np.array([truth[one.path] for one in nuclei.samples[bag].members]) for bag in test}
        inside = [auroc(images[bag], own) for bag, own in kinds.items() if 0 < own.sum() < len(own)]
        print(
            f"{name}: bags cross-validated {nuclei.cross_validated(method, len(nuclei.samples)):.1f}, "
            f"test bags {auroc(bags[test], nuclei.labels[test]):.1f}, "
            f"nuclei in {len(inside)} mixed test bags {np.mean(inside):.1f}",
            flush=True,
        )

    chosen = {}

    def default(learn: list[int]) -> Scores:
        chosen[tuple(learn)] = fitted = model if learn == training else nuclei.fit(learn)
        return nuclei.scores(fitted)

    def with_alpha(alpha: float) -> Method:
        def method(learn: list[int]) -> Scores:
            return nuclei.scores(nuclei.fit(learn, pooling=replace(chosen[tuple(learn)].heads[0].pooling, alpha=alpha)))

        return method

    report("wsl-viz", default)
    print("Chosen:", "; ".join(str(one.heads[0].pooling) for one in chosen.values()), flush=True)
    report("Every image takes its bag's label", best(nuclei.each_image, (0.001, 0.01, 0.1)))
    report("Attention MIL", best(nuclei.attention, (10, 30, 100)))
    report("The same k, alpha 0.7", with_alpha(0.7))


if __name__ == "__main__":
    main(Path(sys.argv[1] if sys.argv[1:] else "../shared/data").resolve())
