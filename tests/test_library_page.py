"""The examples of docs/library.md run as printed, but for a tiny backbone."""

import re
from pathlib import Path

import torch

import wsl_viz
from tests.training.tiny import BACKBONE, COLOURS, squares

PAGE = (Path(__file__).parents[1] / "docs" / "library.md").read_text(encoding="utf-8")
STEPS, LOOP = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)


def test_the_three_steps_make_a_model_that_names_its_photos(tmp_path):
    paths = sorted(squares(tmp_path / "squares").glob("JPEGImages/train*"))
    names = {"paths": paths, "labels": [index % 3 for index in range(len(paths))], "classes": list(COLOURS)}
    exec(STEPS.replace('"dinov2-small", size=336', f"{str(BACKBONE)!r}, size=64"), names)
    assert names["evidence"].best(1)[0].name == "blue"
    assert wsl_viz.explain(paths[2], "mine").best(1)[0].name == "red"


def test_the_loop_lowers_its_loss():
    torch.manual_seed(0)
    images, targets = torch.randn(2, 3, 64, 64), torch.eye(20)[:2]
    losses = []
    for steps in (1, 3):
        torch.manual_seed(0)
        exec(LOOP, names := {"loader": [(images, targets)] * steps})
        losses.append(names["loss"].item())
    assert losses[1] < losses[0]
