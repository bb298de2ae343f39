"""What to label next, against random picks: a simulated labeller takes its labels from `train`, and `test` scores.

python -m benchmarks.suggestions DATA [--seeds 10] [--width 0] [--plot FILE.png]
"""

import argparse
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from matplotlib import pyplot
from scipy import stats

from benchmarks.common import print_table
from wsl_viz.active.selection import embedding, select
from wsl_viz.data.dataset import targets
from wsl_viz.data.groups import group_by_name
from wsl_viz.data.reading import read_dataset
from wsl_viz.encoders.encoder import Encoder
from wsl_viz.encoders.encoding import Encoding
from wsl_viz.encoders.feature_store import StoredEncodings
from wsl_viz.models.model import Model
from wsl_viz.progress import SILENT
from wsl_viz.training.anomaly import memory_bank
from wsl_viz.training.distributed import DistributedContext
from wsl_viz.training.hyperparameters import size_candidates
from wsl_viz.training.images import TrainingImages
from wsl_viz.training.model_fit import fit_model
from wsl_viz.training.objective import Problem
from wsl_viz.training.run import Run
from wsl_viz.training.settings import TrainSettings

SETS = ("brain", "tiles")
FIRST, BATCH, ROUNDS = 16, 16, 3
BUDGETS = [FIRST + BATCH * done for done in range(ROUNDS + 1)]
STRATEGIES = ("Suggested", "Random")


@dataclass(frozen=True)
class Simulation:
    images: TrainingImages
    encoder: Encoder
    pool: list[Encoding]
    test: list[Encoding]

    @classmethod
    def of(cls, folder: Path, width: int) -> "Simulation":
        """With a `width`, the features are projected at random to that many dimensions."""
        images = TrainingImages.of(read_dataset(folder), settings := TrainSettings(), SILENT)
        run, sizes = size_candidates(Run.plan(images, settings, DistributedContext(torch.device("cpu")), SILENT))
        encoder = (sizes or run.encoders)[0]
        parts = [StoredEncodings(encoder, samples) for samples in (images.samples, images.reserved)]
        full = parts[0][0].features.shape[-1]
        basis = torch.linalg.qr(torch.randn(full, width or full, generator=torch.Generator().manual_seed(0))).Q
        pool, test = ([Encoding(one.features.float() @ basis, one.grid) for one in part] for part in parts)
        return cls(images, encoder, pool, test)

    def fit(self, labelled: Sequence[int]) -> Model:
        images = self.images.part(labelled)
        problem = Problem([self.pool[image] for image in labelled], images.targets, images.task)
        groups, classes = group_by_name(images.samples), images.dataset.classes
        return fit_model([problem], [self.encoder], classes, groups, TrainSettings(), detector=True)

    def score(self, model: Model) -> float:
        scores = np.stack([model.predict(encoding).scores.numpy() for encoding in self.test])
        return model.task.headline(scores, targets(self.images.reserved, len(model.classes)))[1]

    def suggested(self, model: Model, rest: Sequence[int]) -> list[int]:
        predictions = [model.predict(self.pool[image]) for image in rest]
        uncertainty = model.task.uncertainty(torch.stack([one.scores for one in predictions]))
        return [rest[one] for one in select(torch.stack(list(map(embedding, predictions))), uncertainty, BATCH)]

    def curves(self, seed: int) -> list[list[float]]:
        """[strategies, budgets]. Both start from the same random images, of which at least four are of each kind."""
        random, abnormal = np.random.default_rng(seed), np.asarray(self.images.targets.any(axis=1))
        while not 4 <= abnormal[(order := random.permutation(len(self.pool)).tolist())[:FIRST]].sum() <= FIRST - 4:
            continue
        labelled = order[:FIRST]
        suggested = [self.score(model := self.fit(labelled))]
        for _ in range(ROUNDS):
            labelled += self.suggested(model, [image for image in order if image not in labelled])
            suggested.append(self.score(model := self.fit(labelled)))
        return [suggested, [suggested[0], *(self.score(self.fit(order[:budget])) for budget in BUDGETS[1:])]]


def margin(values: np.ndarray) -> np.ndarray:
    """Half the 95% interval of the mean over the seeds, which are the first axis."""
    return stats.sem(values) * stats.t.ppf(0.975, len(values) - 1)


def plot(results: dict[str, np.ndarray], path: Path) -> None:
    figure, axes = pyplot.subplots(1, len(results), figsize=(8, 3), layout="constrained")
    for one, (name, curves) in zip(axes, results.items(), strict=True):
        for strategy, values in zip(STRATEGIES, curves.swapaxes(0, 1), strict=True):
            mean = values.mean(axis=0)
            one.plot(BUDGETS, mean, marker="o", label=strategy)
            one.fill_between(BUDGETS, mean - margin(values), mean + margin(values), alpha=0.15)
        one.set(title=name, xlabel="Labelled images", ylabel="AUROC on test", xticks=BUDGETS)
    axes[0].legend(loc="lower right")
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--width", type=int, default=96, help="0 keeps the features and the memory bank whole")
    parser.add_argument("--plot", type=Path)
    args = parser.parse_args()
    if args.width:
        memory_bank.KEPT_REGIONS, memory_bank.SAMPLED_REGIONS = 1_000, 3_000
    results = {}
    for name in SETS:
        simulation = Simulation.of(args.data / name, args.width)
        results[name] = curves = np.array([simulation.curves(seed) for seed in range(args.seeds)])
        gains = curves[:, 0] - curves[:, 1]
        rows = zip(BUDGETS, *curves.mean(axis=0), gains.mean(axis=0), margin(gains), (gains > 0).sum(0), strict=True)
        print_table([f"{name} at {simulation.encoder}", *STRATEGIES, "Gain", "±", "Seeds won"], rows)
        print(f"Over all rounds: {gains[:, 1:].mean():+.2f} ± {margin(gains[:, 1:].mean(axis=1)):.2f}\n", flush=True)
    if args.plot:
        plot(results, args.plot)


if __name__ == "__main__":
    main()
