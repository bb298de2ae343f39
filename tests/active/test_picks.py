import csv
import shutil
from dataclasses import replace

import pytest
import torch

import wsl_viz
from tests.finding.synthetic import folders
from tests.training.tiny import FLAGS, photo, train
from wsl_viz.active.picks import suggest
from wsl_viz.active.selection import select
from wsl_viz.cli.main import main
from wsl_viz.data.added_labels import added_samples
from wsl_viz.data.reading import read_dataset
from wsl_viz.data.splits import hold_out
from wsl_viz.errors import WslVizError
from wsl_viz.tasks import Anomaly, MultiClass, MultiLabel

QUICK = {"epochs": 1, "patches": False, "k_plus": 3}


def test_uncertainty_is_one_minus_the_margin():
    assert MultiClass().uncertainty(torch.tensor([[0.2, 0.5, 0.3]]).log()).item() == pytest.approx(0.8)
    assert MultiLabel().uncertainty(torch.tensor([[0.99, 0.3]]).logit()).item() == pytest.approx(0.6)
    assert Anomaly(threshold=2.0).uncertainty(torch.tensor([[-5.0, 2.0]])).item() == 1


def test_picks_take_each_uncertain_cluster_once_before_any_twice():
    random, clusters = torch.Generator().manual_seed(0), torch.arange(40) // 8
    embeddings = torch.eye(5)[clusters, None].repeat(1, 2, 1) + 0.02 * torch.randn(40, 2, 5, generator=random)
    uncertainty = torch.tensor([0.01, 1.0, 0.9, 0.01, 0.8])[clusters]
    assert sorted(clusters[select(embeddings, uncertainty, 3)].tolist()) == [1, 2, 4]
    assert sorted(select(torch.ones(4, 2, 5), torch.zeros(4), 9)) == [0, 1, 2, 3]


def test_a_guess_is_one_of_the_folders_of_a_set_with_a_normal_class(tmp_path):
    model = train(folders(tmp_path / "parts", {"good": 4, "red": 4, "blue": 4}, size=64), **QUICK)
    eager = replace(model, config=model.config.model_copy(update={"threshold": -1e3}))
    picks = suggest(eager, folders(tmp_path / "pool", {"red": 2}, size=72), 2)
    assert [pick.guess for pick in picks] == [(eager.predict(pick.sample.path).answer,) for pick in picks]


def test_picks_are_filled_in_and_learned_from(single, tmp_path, capsys):
    model, pool, out = train(single, **QUICK), tmp_path / "pool", tmp_path / "picks.csv"
    shutil.copytree(single / "JPEGImages", pool / "day 1")
    shutil.copy(photo(single), pool / "twin.jpg")
    (pool / "broken.jpg").write_bytes(photo(single).read_bytes()[:200])
    command = ["suggest", str(pool), "--model", "tiny", "--out", str(out)]
    assert main(command) == 1
    said = capsys.readouterr().err
    assert "broken.jpg" in said and "already learned from: 18" in said
    with out.open(encoding="utf-8-sig") as table:
        rows = list(csv.DictReader(table))
    assert sorted(row["file"] for row in rows) == [f"day 1/val{index:02}.jpg" for index in range(6)]
    evidence = wsl_viz.explain(pool / rows[0]["file"], model)
    assert rows[0]["guess"] == evidence.answer
    assert float(rows[0]["probability"]) == pytest.approx(evidence.probabilities.max(), abs=0.002)

    with pytest.raises(WslVizError, match="the column 'label' is empty"):
        train(single, "more", add=out)
    out.write_text(out.read_text("utf-8-sig").replace('val01.jpg",""', 'val01.jpg","Green"'), encoding="utf-8")
    assert main(command) == 1 and "could lose labels" in capsys.readouterr().err
    assert main(["train", str(single), "--name", "more", "--add", str(out), "--epochs", "1", *FLAGS]) == 0
    seen = wsl_viz.load_model("more").seen
    assert (len(seen.learned), len(seen.held_out)) == (19, 5)

    for folder, message in [(tmp_path / "lost", "no such folder"), (single / "Annotations", "holds no images")]:
        with pytest.raises(WslVizError, match=message):
            suggest(model, folder, 3)
    with pytest.raises(WslVizError, match="bags or slides"):
        suggest(replace(model, config=model.config.model_copy(update={"bag_by": "folder"})), pool, 3)


def test_an_added_image_may_have_several_labels_or_none(multi, single, tmp_path):
    table = tmp_path / "labels.csv"
    table.write_text(f"file,label\n{photo(single)},red; blue\n{photo(single, 1)},nothing\n", encoding="utf-8")
    assert [sample.labels for sample in added_samples(table, read_dataset(multi))] == [(0, 2), ()]
    added, others = added_samples(table, data := read_dataset(multi)), data.splits["train"]
    assert set(added) < set(hold_out([*added, *added, *others], 0.9)[0])
    with pytest.raises(WslVizError, match=r"row 2, column 2 \(label\): there is no class 'red; blue'"):
        added_samples(table, read_dataset(single))
