"""Time and memory of the latent SVMs. Times are CPU seconds; set OMP_NUM_THREADS=1 to measure one core.

python benchmarks/bags_speed.py mantra|scaling|memory
python benchmarks/bags_speed.py baselines --data FOLDER    (FOLDER holds musk1.csv and elephant.csv)
"""

import argparse
import resource
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.model_selection import StratifiedKFold
from sklearn.svm import SVC

from wsl_viz.bags import read_bags
from wsl_viz.svm import LSSVM, LSVM, MANTRA, BagClassifier, BagScaler, InstanceSVM, SyMIL, WitnessSVM

HELD_OUT = 80
Predictor = Callable[[list[np.ndarray]], np.ndarray]


def scenes(count: int, regions: int, features: int, classes: int) -> tuple[np.ndarray, np.ndarray]:
    """Like pooled ReLU features of unit length: a region mixes its class's, its image's and its own pattern."""
    rng, targets = np.random.default_rng(0), np.arange(count) % classes
    basis = rng.standard_normal((64, features), np.float32) / 8
    patterns = rng.standard_normal((classes, 64), np.float32)
    bags = np.empty((count, regions, features), np.float32)
    for bag, target in zip(bags, targets, strict=True):
        own = rng.standard_normal((regions, 64), np.float32)
        mixed = rng.random((regions, 1), np.float32) * patterns[target] + rng.standard_normal(64, np.float32) + own
        bag[:] = np.maximum(0, mixed @ basis)
        bag /= np.linalg.norm(bag, axis=1, keepdims=True)
    return bags, targets


def fit_seconds(model: BagClassifier, bags: np.ndarray, targets: np.ndarray, runs: int = 1) -> float:
    times = []
    for _ in range(runs):
        start = time.process_time()
        model.fit(bags, targets)
        times.append(time.process_time() - start)
    return min(times)


def mantra() -> None:
    print("MANTRA, 540 bags, 4,096 features, 8 classes")
    for regions, C in [(4, 100), (16, 100), (36, 100), (64, 100), (64, 1e5)]:
        bags, targets = scenes(540 + HELD_OUT, regions, 4096, 8)
        model = MANTRA(C)
        seconds = fit_seconds(model, bags[:540], targets[:540])
        planes, accuracy = len(model.objectives_[0]), 100 * model.score(bags[540:], targets[540:])
        print(f"{regions} regions, C = {C:g}: {seconds:.1f} s, {planes} planes, {accuracy:.0f}% on held-out bags")


def scaling() -> None:
    print("Time of a fit, relative to 1,000 bags of 10 regions by 256 features")
    sets = [scenes(count, regions, 256, 2) for count, regions in [(1000, 10), (10_000, 10), (1000, 100)]]
    for model in (SyMIL(), SyMIL(solver="primal"), MANTRA(), LSVM(), LSSVM(), InstanceSVM(), WitnessSVM()):
        base, bags, regions = (fit_seconds(model, *one, runs=2) for one in sets)
        print(f"{model}: {base:.2f} s; 10 x bags {bags / base:.1f}; 10 x regions {regions / base:.1f}", flush=True)


def memory() -> None:
    stacked, targets = scenes(5000, 20, 1024, 2)
    for model in (SyMIL(), SyMIL(solver="primal", epochs=5)):
        start = time.process_time()
        model.fit(list(stacked), targets)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e9 if sys.platform == "darwin" else 1e9 / 1024)
        print(f"{model}, 100,000 instances by 1,024: {time.process_time() - start:.0f} s, process peak {peak:.2f} GB")


def plain_loop(bags: list[np.ndarray], targets: np.ndarray, C: float, every_instance: bool) -> Predictor:
    """mi-SVM or MI-SVM as one would first write them around SVC."""
    positives = [bag for bag, target in zip(bags, targets, strict=True) if target]
    negatives = np.concatenate([bag for bag, target in zip(bags, targets, strict=True) if not target])
    examples = np.concatenate(positives) if every_instance else np.array([bag.mean(axis=0) for bag in positives])
    labels = np.ones(len(examples), bool)
    for _ in range(50):
        svm = SVC(C=C / len(bags), kernel="linear")
        svm.fit(np.concatenate([examples, negatives]), np.append(labels, np.zeros(len(negatives), bool)))
        coef, intercept, before = svm.coef_[0], svm.intercept_[0], (examples, labels)
        scores = [bag @ coef + intercept for bag in positives]
        if every_instance:
            labels = np.concatenate([(one > 0) | (one == one.max()) for one in scores])
        else:
            examples = np.array([bag[one.argmax()] for bag, one in zip(positives, scores, strict=True)])
        if np.array_equal(examples, before[0]) and np.array_equal(labels, before[1]):
            break
    return lambda new: np.array([(bag @ coef + intercept).max() > 0 for bag in new])


def ours(bags: list[np.ndarray], targets: np.ndarray, C: float, every_instance: bool) -> Predictor:
    return (InstanceSVM if every_instance else WitnessSVM)(C).fit(bags, targets).predict


def baselines(folder: Path) -> None:
    print("10 folds, C = 1,000: accuracy and time of ours / of a plain loop around SVC")
    for name in ("musk1", "elephant"):
        data = read_bags(folder / f"{name}.csv")
        for title, every_instance in [("mi-SVM", True), ("MI-SVM", False)]:
            seconds, correct = np.zeros(2), np.zeros(2)
            for train, test in StratifiedKFold(10, shuffle=True, random_state=0).split(data.targets, data.targets):
                bags = BagScaler().fit([data.bags[at] for at in train]).transform(data.bags)
                for side, trainer in enumerate((ours, plain_loop)):
                    start = time.process_time()
                    predict = trainer([bags[at] for at in train], data.targets[train], 1000, every_instance)
                    correct[side] += np.sum(predict([bags[at] for at in test]) == data.targets[test])
                    seconds[side] += time.process_time() - start
            accuracy = " / ".join(f"{100 * count / len(data.bags):.1f}%" for count in correct)
            print(f"{name}, {title}: {accuracy}; {seconds[0]:.2f} / {seconds[1]:.2f} s = {seconds[0] / seconds[1]:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["mantra", "scaling", "memory", "baselines"])
    parser.add_argument("--data", type=Path, default=Path("../shared/data/mil"))
    args = parser.parse_args()
    parts: dict[str, Callable[[], None]] = {"mantra": mantra, "scaling": scaling, "memory": memory}
    parts.get(args.part, partial(baselines, args.data))()


if __name__ == "__main__":
    main()
