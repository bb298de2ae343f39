import pytest

from wsl_viz.ui.common.access import is_forwarded, page_text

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
    assert page_text(text) == CUT.get(text, text)
    monkeypatch.setenv("WSL_VIZ_CLASSROOM", "0")
    assert page_text(text) == text


@pytest.mark.parametrize(
    ("headers", "forwarded"),
    [
        ({"Host": "localhost:8501", "Origin": "http://localhost:8501", "User-Agent": "x"}, False),
        ({"Host": "[::1]:8501", "Origin": "http://127.0.0.1:9000"}, False),
        ({"Host": "127.0.0.1:8501", "X-Forwarded-For": "127.0.0.1"}, True),
        ({"Host": "127.0.0.1:8501", "forwarded": "for=192.0.2.1"}, True),
        ({"Host": "127.0.0.1:8501", "X-Real-Ip": "192.0.2.1"}, True),
        ({"Host": "127.0.0.1:8501", "Origin": "https://class.example"}, True),
        ({"Host": "class.example"}, True),
    ],
)
def test_a_request_through_a_proxy_is_known_by_its_headers(headers, forwarded):
    assert is_forwarded(headers) == forwarded
