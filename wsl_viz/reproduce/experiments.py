"""The tables that can be rerun: their rows, the figures that the thesis prints, and what it concludes from them."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from wsl_viz.errors import WslVizError

SEEDS, MAX_SEEDS = 3, 100


class Data(NamedTuple):
    name: str
    layout: str
    options: tuple[str, ...]  # the fields of Options that its experiments read


MIL = Data(
    "the MIL benchmarks",
    "one or more of Musk1, Musk2, Elephant, Fox and Tiger, each a table, C4.5 or MATLAB file named after its set",
    ("methods",),
)
SCENES = Data("15-Scene", "a folder of images for each class", ("backbone", "size", "device", "C"))
VOC = Data(
    "PASCAL VOC 2007",
    "a folder with Annotations and JPEGImages",
    ("backbone", "size", "device", "k", "epochs"),
)


@dataclass(frozen=True)
class Options:
    """Changes to an experiment's protocol. None stands for its default."""

    backbone: str | None = None
    size: int | None = None
    device: str | None = None
    k: str | None = None
    epochs: int | None = None
    methods: tuple[str, ...] | None = None  # more rows for Table 3.4
    C: float | None = None


class Row(NamedTuple):
    title: str
    settings: dict[str, Any]  # what the data's module trains
    thesis: dict[str, float]  # by column


class Claim(NamedTuple):
    """The thesis finds that one row scores higher than another."""

    text: str
    better: str
    worse: str


@dataclass(frozen=True)
class Experiment:
    table: str
    title: str
    data: Data
    rows: list[Row]
    claims: list[Claim]
    protocol: dict[str, str] = field(default_factory=dict)  # the thesis's, by aspect
    k: int = 1

    @property
    def needs(self) -> str:
        return f"Table {self.table} needs {self.data.name}: {self.data.layout}."


K = "k"  # in a row's settings, stands for the experiment's k


def _mil(title: str, method: str, kernel: str, image: float, musk: float, **sets: float) -> Row:
    return Row(title, {"method": method, "kernel": kernel}, {"Image": image, "Musk": musk} | sets)


def _head(title: str, thesis: float | None, **changes: Any) -> Row:
    settings = {"k_plus": K, "k_minus": K, "alpha": 1, "maps": 1} | changes
    return Row(title, settings, {} if thesis is None else {"map": thesis})


_TABLE_A1 = {"Elephant": 87.2, "Fox": 64.9, "Tiger": 85.3, "Musk1": 88.5, "Musk2": 87.8}  # linear SyMIL
_WILDCAT = {
    "Images": "trained on VOC 2007 trainval (5,011), scored on test (4,952)",
    "Network": "ResNet-101, fine-tuned",
    "Regions": "14 x 14, at 448 px",
    "k": "1",
    "Training": "SGD with momentum",
}

_ALL = [
    Experiment(
        "3.4",
        "SyMIL against mi-SVM, MI-SVM and LSVM",
        MIL,
        [
            _mil("mi-SVM", "mi-svm", "linear", 73.4, 84.5),
            _mil("MI-SVM", "MI-SVM", "linear", 75.5, 81.7),
            _mil("LSVM", "lsvm", "linear", 74.4, 82.7),
            _mil("SyMIL", "symil", "linear", 79.1, 88.2, **_TABLE_A1),
            _mil("SyMIL, RBF", "symil", "rbf", 80.2, 89.2),
            _mil("No constraints 1 and 2", "symil-bag-only", "linear", 78.1, 86.9),
            _mil("No constraints 1 and 2, RBF", "symil-bag-only", "rbf", 78.7, 87.5),
        ],
        [
            Claim("SyMIL beats mi-SVM", "SyMIL", "mi-SVM"),
            Claim("SyMIL beats MI-SVM", "SyMIL", "MI-SVM"),
            Claim("SyMIL beats LSVM", "SyMIL", "LSVM"),
            Claim("The RBF kernel helps", "SyMIL, RBF", "SyMIL"),
            Claim("Constraints 1 and 2 help", "SyMIL", "No constraints 1 and 2"),
        ],
        {
            "Sets": "Musk1, Musk2, Elephant, Fox, Tiger and seven sets of texts",
            "Folds": "10 x 10-fold cross-validation",
            "Features": "no scaling is stated",
            "SyMIL": "C = 10,000, λ chosen by cross-validation, and a random start",
        },
    ),
    Experiment(
        "4.2",
        "MANTRA against LSSVM, on small regions",
        SCENES,
        [
            Row("LSSVM", {"solver": "lssvm", "region_scale": 0.3}, {"accuracy": 65.0, "seconds": 14179}),
            Row("MANTRA", {"solver": "mantra", "region_scale": 0.3}, {"accuracy": 80.7, "seconds": 843}),
            Row("SVM on the whole image", {"solver": "lssvm", "region_scale": 1.0}, {}),
        ],
        [Claim("MANTRA beats LSSVM", "MANTRA", "LSSVM")],
        {
            "Images": "1,500 to train on and 2,985 to score",
            "Network": "a Caffe CNN trained on Places, frozen",
            "Regions": "64 windows of 30% of the image's sides, each described by the network's sixth layer",
            "C": "100,000",
            "Rows": "also LSSVM-N and MANTRA-C, which swap the two solvers, and three other data sets",
        },
    ),
    Experiment(
        "5.2",
        "WELDON's ablation: top instances, negative evidence and the AP loss",
        VOC,
        [
            _head("Max", 83.6, k_plus=1, k_minus=0, alpha=0),
            _head("Top k", 86.3, k_minus=0, alpha=0),
            _head("Max + min", 87.5, k_plus=1, k_minus=1),
            _head("Max + min, AP loss", 88.4, k_plus=1, k_minus=1, loss="ap"),
            _head("Top k + low k", 87.8),
            _head("Top k + low k, AP loss", 88.9, loss="ap"),
        ],
        [
            Claim("The top k regions beat the max", "Top k", "Max"),
            Claim("Negative evidence helps the max", "Max + min", "Max"),
            Claim("Negative evidence helps the top k", "Top k + low k", "Top k"),
            Claim("The AP loss helps max + min", "Max + min, AP loss", "Max + min"),
            Claim("The AP loss helps top k + low k", "Top k + low k, AP loss", "Top k + low k"),
        ],
        _WILDCAT | {"Network": "VGG16, frozen", "Regions": "18 x 18, at 747 px", "k": "3"},
        k=3,
    ),
    Experiment(
        "6.2",
        "WILDCAT's architecture: pooling after the classifier or before it",
        VOC,
        [
            _head("A: classify, then pool", 89.0),
            _head("B: pool, then classify", 87.3, pool_first=True),
            _head("Average pooling", None, k_plus="100%", k_minus=0, alpha=0),
        ],
        [Claim("Architecture A beats B", "A: classify, then pool", "B: pool, then classify")],
        _WILDCAT,
    ),
    Experiment(
        "6.3",
        "WILDCAT's number of maps per class, M",
        VOC,
        [
            _head(f"M = {maps}", thesis, maps=maps)
            for maps, thesis in {1: 89.0, 2: 91.0, 4: 91.6, 8: 92.5, 12: 92.3, 16: 92.0}.items()
        ],
        [Claim("Eight maps beat one", "M = 8", "M = 1"), Claim("Eight maps beat sixteen", "M = 8", "M = 16")],
        _WILDCAT,
    ),
    Experiment(
        "6.4",
        "WILDCAT's ablation: α and M",
        VOC,
        [
            _head("α = 1, M = 1", 89.0),
            _head("α = 0.7, M = 1", 90.3, alpha=0.7),
            _head("α = 1, M = 4", 91.6, maps=4),
            _head("α = 0.7, M = 4", 92.0, alpha=0.7, maps=4),
        ],
        [
            Claim("α = 0.7 beats α = 1", "α = 0.7, M = 1", "α = 1, M = 1"),
            Claim("Four maps beat one", "α = 1, M = 4", "α = 1, M = 1"),
            Claim("α = 0.7 still helps with four maps", "α = 0.7, M = 4", "α = 1, M = 4"),
        ],
        _WILDCAT,
    ),
]
EXPERIMENTS = {experiment.table: experiment for experiment in _ALL}


def find_experiment(table: str) -> Experiment:
    """By its number, as in "6.4" or "Table 6.4"."""
    if experiment := EXPERIMENTS.get(table.lower().removeprefix("table").strip(" -_")):
        return experiment
    raise WslVizError(f"There is no experiment for Table {table}; choose from {', '.join(EXPERIMENTS)}.")
