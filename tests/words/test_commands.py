import io
import json

import numpy as np
import pytest
import torch

import wsl_viz
from tests.training.tiny import COLOURS, photo
from tests.words.tiny import ENCODER, NOT_DOWNLOADED, SIGLIP
from wsl_viz import WslVizError, from_words
from wsl_viz.cli.main import main
from wsl_viz.encoders import hub
from wsl_viz.training import warm_start


def test_explain_writes_typed_classes_as_any_others(multi, tmp_path):
    assert main(["explain", str(photo(multi)), "--classes", "coffee cup,spoon", "--out", str(tmp_path), "--html"]) == 0
    folder = tmp_path / photo(multi).name
    written = json.loads((folder / "evidence.json").read_text())
    assert written["mask_labels"] == ["background", "coffee cup", "spoon"] and (folder / "mask.png").exists()
    expected = wsl_viz.explain(photo(multi), classes=["coffee cup", "spoon"])
    for one in written["classes"]:
        assert one["score"] == pytest.approx(expected[one["name"]].score, abs=1e-3) and one["h_minus"]


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.mark.parametrize(
    ("stdin", "flags", "agreed"),
    [
        (io.StringIO("y\n"), [], False),
        (Terminal("\n"), [], False),
        (Terminal("Yes\n"), [], True),
        (io.StringIO(), ["--yes"], True),
    ],
)
def test_the_download_is_asked_for_first(stdin, flags, agreed, monkeypatch, capsys):
    fetched = []
    monkeypatch.setenv("WSL_VIZ_WORDS", NOT_DOWNLOADED)
    monkeypatch.setattr("sys.stdin", stdin)
    monkeypatch.setattr(hub, "download", lambda name, *_: fetched.append(name) or SIGLIP)
    assert main(["words", "cat", "--name", "cats", *flags]) == (0 if agreed else 1)
    said = capsys.readouterr().err
    assert bool(fetched) == agreed and ("--yes" in said) != agreed and ("[y/N]" in said) == stdin.isatty()
    with pytest.raises(WslVizError, match="download=True"):
        from_words("cat")


def test_training_goes_on_from_typed_classes(single, monkeypatch, capsys):
    assert main(["words", "Red, wolf, green, blue", "--name", "typed"]) == 0
    assert main(["train", str(single), "--name", "trained", "--start", "typed"]) == 0
    start, trained = wsl_viz.load_model("typed"), wsl_viz.load_model("trained")
    assert trained.classes == tuple(COLOURS) and trained.encoders[0].guide == start.encoders[0].guide
    assert trained.config.scores["accuracy"] == 100 and "went on from the model typed" in capsys.readouterr().out

    monkeypatch.setattr(warm_start, "ANCHOR", 1e3)
    held = wsl_viz.train(single, "held", start="typed").heads[0].weight[:, 0]
    assert (torch.cosine_similarity(held, start.heads[0].weight[[3, 2, 0], 0]) > 0.999).all()

    wsl_viz.save_model(from_words("red, green"), "two")
    with pytest.raises(WslVizError, match=r"it lacks '?blue"):
        wsl_viz.train(single, "none", start="two")
    with pytest.raises(WslVizError, match="its own frozen backbone"):
        wsl_viz.train(single, "none", start="typed", sizes=(96,))


def test_corrections_refit_the_classes_that_the_data_has_and_keep_the_rest(multi):
    model = from_words("red, not snow, green, blue, wolf, not snow")
    audit = wsl_viz.audit(multi, model)
    painted = wsl_viz.Paint(file=audit.images.files[0], name="blue", shows=False, regions=(0,))
    before, after = (wsl_viz.explain(photo(multi), one) for one in (model, audit.corrected(painted).save_model("new")))
    np.testing.assert_allclose(after.class_maps[3], before.class_maps[3], atol=1e-3)
    assert not np.allclose(after.class_maps[2], before.class_maps[2], atol=0.05)
    assert after.head.terms[0].cost.any(dim=1).tolist() == [True, False, False, True]


def test_an_audits_concepts_take_the_names_of_the_classes_that_lie_on_them(multi, tmp_path, capsys):
    audit = wsl_viz.audit(multi, wsl_viz.save_model(from_words("red, green, blue"), "typed"))
    # Random networks know no words, so this namer is taught where the red squares are.
    images = audit.images.examined[:9]
    clicks = [
        wsl_viz.Click(sample.path, (box.x0 + box.x1) / 2, (box.y0 + box.y1) / 2, box.label == 2)
        for sample in (audit.images.samples[image] for image in images)
        for box in sample.boxes
    ]
    greys = [wsl_viz.Click(audit.images.samples[image].path, 158, 118, False) for image in images]
    names = audit.named(wsl_viz.from_clicks({"cherry": clicks + greys}, ENCODER)).names

    def is_red(concept):
        image, region = audit.concepts.typical(concept)[0]
        evidence = audit.evidence(image)
        return evidence.photo.pixels.getpixel(evidence.grid.centres(np.array(region)).astype(int).tolist())[0] > 200

    assert set(names.values()) == {"cherry"} and 1 not in names and any(map(is_red, names))

    assert main(["audit", str(multi), "--model", "typed", "--classes", "snow, dog", "--out", str(tmp_path)]) == 0
    written = {one["id"]: one["name"] for one in json.loads((tmp_path / "audit.json").read_text())["concepts"]}
    assert {id: name for id, name in written.items() if name} == audit.named(from_words("snow, dog")).names
    assert "Concepts that fit a word" in capsys.readouterr().out
