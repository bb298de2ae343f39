import os
import shutil

import pytest
import torch

from tests.training.tiny import BACKBONE, Notes, photo
from wsl_viz.cli.main import main
from wsl_viz.data.dataset import Sample
from wsl_viz.data.images import content_digest
from wsl_viz.encoders.cache import cache_bytes, cache_folder
from wsl_viz.encoders.encoder import Encoder
from wsl_viz.encoders.feature_store import StoredEncodings
from wsl_viz.errors import WslVizError

ENTRY_BYTES = 16 * 16 * 16 * 2


def stored(paths, size=128):
    samples = [Sample(path, (0,), digest=content_digest(path.read_bytes())) for path in paths]
    return StoredEncodings(Encoder(str(BACKBONE), size, keep_aspect=False), samples, Notes())


def filled(paths, size=128):
    encodings = stored(paths, size)
    assert not encodings.fill()
    return encodings


def test_an_entry_is_known_by_the_images_content_and_the_size(single, tmp_path):
    copy = tmp_path / "copy.jpg"
    shutil.copy(photo(single), copy)
    first = filled([photo(single)])
    assert filled([copy]).entries == first.entries != filled([copy], 96).entries
    shutil.copy(photo(single, 1), copy)
    assert not torch.equal(filled([copy])[0].features, first[0].features)


def test_a_file_that_changes_during_extraction_is_skipped_and_poisons_nothing(single, tmp_path):
    copy = shutil.copy(photo(single), tmp_path / "copy.jpg")
    encodings = stored([copy, photo(single, 2)])
    shutil.copy(photo(single, 1), copy)
    assert encodings.fill() == {0} and "copy.jpg: the file has changed" in encodings.progress.warnings[0]
    assert [entry.exists() for entry in encodings.entries] == [False, True]


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: b"",
        lambda content: content[:500],
        lambda content: content[:4096].ljust(len(content), b"\0"),
        lambda content: content[:500] + bytes([content[500] ^ 1]) + content[501:],
    ],
    ids=["empty", "cut", "zeroed", "one bit"],
)
def test_a_damaged_entry_is_named_and_mended(single, damage):
    encodings = filled([photo(single)])
    expected, content = encodings[0].features.clone(), encodings.entries[0].read_bytes()
    encodings.entries[0].write_bytes(damage(content))
    encodings = filled([photo(single)])
    assert torch.equal(encodings[0].features, expected) and encodings.entries[0].read_bytes() == content
    [warning] = encodings.progress.warnings
    assert "val00.jpg were damaged" in warning


def test_the_least_recently_used_entries_make_room(single, monkeypatch):
    monkeypatch.setenv("WSL_VIZ_CACHE_GB", str(3.5 * ENTRY_BYTES / 2**30))
    old = filled([photo(single, index) for index in range(3)]).entries
    for age, entry in enumerate(old):
        os.utime(entry, (age, age))
    filled([photo(single, 0)])
    filled([photo(single, 3)])
    assert [entry.exists() for entry in old] == [True, False, True]
    assert cache_bytes() <= 3.5 * ENTRY_BYTES
    with pytest.raises(WslVizError, match="raise WSL_VIZ_CACHE_GB"):
        filled([photo(single, index) for index in range(4)])
    assert [entry.exists() for entry in old] == [True, False, True]


def test_the_command_clears_the_cache_and_names_a_bad_limit(single, monkeypatch, capsys):
    encodings = filled([photo(single)])
    (earlier := cache_folder().with_name("features-1")).mkdir()
    (earlier / "entry.npy").write_bytes(bytes(ENTRY_BYTES))
    assert main(["cache"]) == 0 and cache_bytes() > 2 * ENTRY_BYTES
    assert main(["cache", "--clear"]) == 0 and cache_bytes() == 0
    assert encodings[0].features.shape == (16, 16, 16)  # a run that was using it goes on
    monkeypatch.setenv("WSL_VIZ_CACHE_GB", "lots")
    assert main(["cache"]) == 1 and "WSL_VIZ_CACHE_GB is 'lots'" in capsys.readouterr().err
