import pytest

from wsl_viz.models.classifiers import class_names


@pytest.mark.parametrize(
    "given",
    [
        ["tench", "crane"],
        {"crane": 1, "tench": 0},
        {"1": "crane", "0": "tench"},
        {"0": ["n01440764", "tench"], "1": ["n02012849", "crane"]},
    ],
)
def test_the_usual_files_of_classes_give_the_same_names(given):
    assert class_names(given) == ("tench", "crane")
