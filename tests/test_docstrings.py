"""The public API's docstrings are in NumPy's form, as scikit-learn's are, and agree with the signatures."""

import inspect
import re
from functools import cached_property

import pytest

import wsl_viz
from wsl_viz import bags, jobs, nn, svm
from wsl_viz.api.bag import BagEvidence
from wsl_viz.data.dataset import Dataset
from wsl_viz.data.reading import Reading, read_dataset
from wsl_viz.data.splits import training_split
from wsl_viz.evidence.clip import ClassMoments
from wsl_viz.evidence.evidence import ClassEvidence
from wsl_viz.masks.segmentation import Segmentation
from wsl_viz.training.fit import OPTIONS
from wsl_viz.training.settings import TrainSettings

EXPORTED = [getattr(package, name) for package in (wsl_viz, nn, svm, bags, jobs) for name in package.__all__]
ALSO_IN_THE_MANUAL = [
    BagEvidence,
    read_dataset,
    training_split,
    Reading,
    Dataset,
    ClassEvidence,
    ClassMoments,
    Segmentation,
]
PUBLIC = [one for one in (*EXPORTED, *ALSO_IN_THE_MANUAL) if callable(one)]
SECTION = re.compile(r"^([A-Z][\w ]+)\n-{3,}\n", re.MULTILINE)
ENTRY = re.compile(r"^(\S.*)\n((?: {4}.*\n?)*)", re.MULTILINE)


def members(cls):
    """The public methods and properties that this project wrote, by name."""
    for base in (one for one in cls.__mro__ if one.__module__.startswith("wsl_viz")):
        for name, member in vars(base).items():
            written = isinstance(member, property | cached_property | classmethod | staticmethod) or (
                inspect.isfunction(member) and member.__module__.startswith("wsl_viz")
            )
            if written and not name.startswith("_") and name != "extra_repr":
                yield f"{base.__module__}.{base.__name__}.{name}", getattr(base, name)


def everything():
    found = {f"{one.__module__}.{one.__name__}": one for one in PUBLIC}
    return found | {name: member for cls in PUBLIC if inspect.isclass(cls) for name, member in members(cls)}


def entries(documented, title):
    """A section as {name: (what follows the colon, the words below)}."""
    _, *parts = SECTION.split(inspect.cleandoc(documented.__doc__) + "\n")
    found = {}
    for line, words in ENTRY.findall(dict(zip(parts[::2], parts[1::2], strict=True)).get(title, "")):
        names, _, kind = line.partition(" : ")
        found |= {name.lstrip("*"): (kind, words.strip()) for name in names.split(", ")}
    return found


def parameters(documented):
    if not callable(documented) or (inspect.isclass(documented) and issubclass(documented, Exception)):
        return {}
    return {name: one for name, one in inspect.signature(documented).parameters.items() if name != "self"}


def assert_default(name, kind, default):
    if isinstance(default, bool | int | float | str):
        assert kind.endswith(f"default={default!r}".replace("'", '"')), f"{name} is {default!r} by default"


@pytest.mark.parametrize("name", everything())
def test_a_docstring_explains_each_parameter_and_the_result(name):
    documented = everything()[name]
    assert documented.__doc__, "it has no docstring"
    wanted, given = parameters(documented), entries(documented, "Parameters")
    if wanted and not given and inspect.isclass(documented):  # a result, which users do not make themselves
        given = entries(documented, "Attributes")
    else:
        for parameter, (kind, _) in given.items():
            assert_default(parameter, kind, wanted[parameter].default)
    assert list(given) == list(wanted)
    assert all(words for _, words in given.values())
    if inspect.isroutine(documented) and callable(documented):
        returned = entries(documented, "Returns")
        assert bool(returned) == (inspect.signature(documented).return_annotation is not None)
        assert all(words for _, words in returned.values())


def test_train_and_fit_name_every_option():
    given = entries(wsl_viz.train, "Other Parameters")
    assert set(given) == set(TrainSettings.model_fields)
    for name, (kind, _) in given.items():
        assert_default(name, kind, TrainSettings.model_fields[name].default)
    _, words = entries(wsl_viz.fit, "Parameters")["options"]
    assert set(re.findall(r"`(\w+)`", words)) == {"train", *OPTIONS}
