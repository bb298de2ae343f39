import pytest

from wsl_viz.ui.access import without_paths

CUT = {
    "/home/Ann O'Neil/my models/dogs/config.json: damaged.": "config.json: damaged.",
    r"C:\Users\Ann B\wsl-viz\weights.safetensors is missing": "weights.safetensors is missing",
    r"[Errno 13] Permission denied: 'C:\\Users\\ann\\cache'": "[Errno 13] Permission denied: 'cache'",
    r"Delete \\server\share\hub and /srv/data/x, then retry.": "Delete hub and x, then retry.",
}
KEPT = ["See https://huggingface.co/facebook/dinov2-small.", "chien / piéton / vélo", "facebook/dinov2-small, 3/4/5"]


@pytest.mark.parametrize("text", [*CUT, *KEPT])
def test_only_visitors_lose_the_folders_of_a_path(text, monkeypatch):
    monkeypatch.setenv("WSL_VIZ_CLASSROOM", "1")
    assert without_paths(text) == CUT.get(text, text)
    monkeypatch.setenv("WSL_VIZ_CLASSROOM", "0")
    assert without_paths(text) == text
