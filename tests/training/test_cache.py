import io
import os
import shutil

import numpy as np
import pytest
import torch

from tests.training.tiny import BACKBONE, Notes, photo
from wsl_viz.cli.main import main
from wsl_viz.encoders.backbone import load_backbone
from wsl_viz.encoders.cache import CachedFeatures, cache_bytes
from wsl_viz.errors import WslVizError

ENTRY_BYTES = 8 * 8 * 16 * 2


def filled(paths, size=64):
    cache = CachedFeatures(paths, load_backbone(str(BACKBONE)), size, Notes())
    cache.fill()
    return cache


def another_array(_):
    np.save(content := io.BytesIO(), np.zeros(3))
    return content.getvalue()


def test_an_entry_is_known_by_the_images_content_and_the_size(single, tmp_path):
    copy = tmp_path / "copy.jpg"
    shutil.copy(photo(single), copy)
    first = filled([photo(single)])
    assert filled([copy]).entries == first.entries != filled([copy], 96).entries
    shutil.copy(photo(single, 1), copy)
    assert not torch.equal(filled([copy])[0], first[0])


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: b"",
        lambda content: content[:500],
        lambda content: b"garbage" * 500,
        lambda content: content[:500] + b"\xff" * 64 + content[564:],
        another_array,
    ],
)
def test_a_damaged_entry_is_named_and_mended(single, damage):
    cache = filled([photo(single)])
    expected, content = cache[0].clone(), cache.entries[0].read_bytes()
    cache.entries[0].write_bytes(damage(content))
    cache = filled([photo(single)])
    assert torch.equal(cache[0], expected) and cache.entries[0].read_bytes() == content
    [warning] = cache.progress.warnings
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
    cache = filled([photo(single)])
    assert main(["cache"]) == 0 and cache_bytes() > ENTRY_BYTES
    assert main(["cache", "--clear"]) == 0 and cache_bytes() == 0
    assert cache[0].shape == (8, 8, 16)  # a run that was using it goes on
    monkeypatch.setenv("WSL_VIZ_CACHE_GB", "lots")
    assert main(["cache"]) == 1 and "WSL_VIZ_CACHE_GB is 'lots'" in capsys.readouterr().err
