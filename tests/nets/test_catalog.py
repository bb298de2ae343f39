import io
import json
import os
import shutil
import zipfile

import numpy as np
import pytest
from safetensors.torch import load_file, save

import wsl_viz
from tests.data.synthetic import zip_bytes
from tests.training.tiny import BACKBONE, FORMATS, photo
from wsl_viz.cli.main import main
from wsl_viz.encoders import hub
from wsl_viz.errors import WslVizError
from wsl_viz.models.archive import pack_model
from wsl_viz.models.card import facts, model_card
from wsl_viz.models.catalog import DEFAULT_MODEL, delete_model, list_models, model_draft, rename_model
from wsl_viz.models.config import read_config

EXAMPLE = FORMATS / "model-1"


@pytest.fixture
def mine(home):
    return shutil.copytree(EXAMPLE, home / "models" / "mine")


def own_models():
    return [entry.name for entry in list_models() if not entry.shipped]


def changed(path, **values):
    return json.dumps(json.loads(path.read_text()) | values)


def upload(files):
    """Import the example model's zip, with some files added or replaced."""
    with zipfile.ZipFile(io.BytesIO(pack_model(EXAMPLE, patches=True))) as archive:
        content = {name: archive.read(name) for name in archive.namelist()} | files
    return wsl_viz.import_model(zip_bytes(content), "uploaded", source="their.zip")


def test_download_upload_rename_and_delete(mine, single):
    expected = wsl_viz.explain(photo(single), "mine").scores
    wsl_viz.import_model(mine, "copy")
    with pytest.raises(WslVizError, match="'mine' already exists"):
        rename_model("copy", "MINE")
    rename_model("copy", "Copy")
    delete_model("mine")
    assert own_models() == ["Copy"] == [folder.name for folder in mine.parent.iterdir()]
    assert (mine.with_name("Copy") / "patches" / "0-0.jpg").is_file()
    np.testing.assert_array_equal(wsl_viz.explain(photo(single), "copy").scores, expected)


@pytest.mark.parametrize("asked", [False, True])
def test_a_zip_has_crops_of_training_photos_only_if_they_are_asked_for(mine, single, tmp_path, asked):
    assert main(["export", "mine", "--out", str(tmp_path / "mine.zip"), *["--with-patches"] * asked]) == 0
    assert any(name.endswith(".jpg") for name in zipfile.ZipFile(tmp_path / "mine.zip").namelist()) == asked
    assert b"JFIF" not in pack_model(mine)
    copy = wsl_viz.import_model(tmp_path / "mine.zip", "copy")
    np.testing.assert_array_equal(*(wsl_viz.explain(photo(single), one).modality_maps(0) for one in (copy, "mine")))


def test_a_model_on_a_local_backbone_takes_it_along_and_tells_no_path(mine):
    (mine / "config.json").write_text(changed(mine / "config.json", backbone=str(BACKBONE)))
    shutil.rmtree(mine / "backbone")
    assert facts(read_config(mine))["Backbone"] == "the folder backbone"
    content = pack_model(mine)
    assert str(BACKBONE).encode() not in content
    assert wsl_viz.import_model(content, "copy").backbone().folder == mine.with_name("copy") / "backbone"


@pytest.mark.parametrize(
    "name", ["", "..", "../up", "a/b", "a\\b", "/abs", "C:x", ".hidden", "-x", "NUL", "a\n", "x" * 200]
)
def test_a_name_cannot_become_a_path(mine, tmp_path, name):
    before = sorted(tmp_path.rglob("*"))
    for action in (lambda: rename_model("mine", name), lambda: delete_model(name), model_draft(name).__enter__):
        with pytest.raises(WslVizError):
            action()
    assert sorted(tmp_path.rglob("*")) == before


def test_a_shipped_model_is_never_a_target(tmp_path, monkeypatch):
    monkeypatch.setattr("wsl_viz.models.catalog.SHIPPED", tmp_path / "shipped")
    shutil.copytree(EXAMPLE, tmp_path / "shipped" / DEFAULT_MODEL)
    for action in (
        delete_model,
        lambda name: rename_model(name, "x"),
        lambda name: model_draft(name, True).__enter__(),
    ):
        with pytest.raises(WslVizError):
            action(DEFAULT_MODEL)


def test_a_name_taken_during_the_work_is_kept_and_an_old_draft_is_swept(home):
    old, recent = (home / "models" / f".{digit * 32}" for digit in "01")
    for draft in (old, recent):
        draft.mkdir(parents=True)
    os.utime(old, (0, 0))
    with pytest.raises(WslVizError, match="already exists"), model_draft("mine"):
        assert own_models() == []
        shutil.copytree(EXAMPLE, home / "models" / "mine")
    assert sorted((home / "models").iterdir()) == [recent, home / "models" / "mine"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("{", "config is damaged"),
        (changed(EXAMPLE / "config.json", classes=["a", "a", "b"]), "two classes have the same name"),
        (changed(EXAMPLE / "config.json", format=99), "needs a newer wsl-viz"),
    ],
    ids=["cut", "classes", "format"],
)
def test_a_corrupt_config_is_named_and_the_others_still_list(mine, text, cause, capsys):
    (shutil.copytree(mine, mine.with_name("bad")) / "config.json").write_text(text)
    assert main(["models"]) == 0
    out, err = capsys.readouterr()
    assert "\nmine " in out and "\nbad " not in out
    assert cause in err and "bad" in err and err.count("\n") == 1
    delete_model("bad")
    assert own_models() == ["mine"]


@pytest.mark.parametrize("backbone", [str(BACKBONE), "../mine/backbone", "someone/their-model"])
def test_an_upload_cannot_point_the_server_at_a_place(backbone, monkeypatch):
    monkeypatch.setattr(hub, "canonical_name", lambda name: pytest.fail(f"looked for {name}"))
    with pytest.raises(WslVizError, match=r"their\.zip: an uploaded model must carry its backbone"):
        upload({"config.json": changed(EXAMPLE / "config.json", backbone=backbone)})
    assert own_models() == []


def test_an_upload_brings_no_code_and_writes_only_a_models_files(tmp_path):
    code = f"open({str(tmp_path / 'ran')!r}, 'w')"
    config = changed(BACKBONE / "config.json", auto_map={"AutoModel": "code.Model", "AutoConfig": "code.Config"})
    model = upload({"backbone/config.json": config, "backbone/code.py": code, "../../out.txt": "", "patches/../x": ""})
    model.backbone()
    written = {path.relative_to(model.folder) for path in tmp_path.rglob("*") if path.is_file()}
    assert written == {path.relative_to(EXAMPLE) for path in EXAMPLE.rglob("*") if path.is_file()}


def with_bias(value):
    tensors = load_file(EXAMPLE / "weights.safetensors")
    return save(tensors | {"0.bias": value(tensors["0.bias"])})


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("weights.safetensors", lambda: b"cut", "weights cannot be read"),
        ("weights.safetensors", lambda: with_bias(lambda bias: bias[:1]), "0.bias is missing or does not fit"),
        ("weights.safetensors", lambda: with_bias(lambda bias: bias / 0), "not numbers"),
        ("backbone/config.json", lambda: '{"architecture": "hf-hub:someone/theirs"}', "is not timm's ResNet"),
        ("backbone/config.json", lambda: changed(BACKBONE / "config.json", hidden_size=10**6), "not have the shape"),
        ("config.json", lambda: b" " * 2**25, "past the limit of 16 MB"),
    ],
)
def test_a_damaged_upload_is_refused_and_leaves_nothing(name, content, cause, home):
    with pytest.raises(WslVizError, match=rf"^their\.zip: .*{cause}") as refusal:
        upload({name: content()})
    assert str(home) not in str(refusal.value) and not list((home / "models").iterdir())


def test_a_card_keeps_a_users_words_as_text():
    config = read_config(EXAMPLE).model_copy(update={"description": "`\n# <b>[x](y)"})
    assert "- Purpose: `# <b>[x](y)`\n" in model_card(config)
