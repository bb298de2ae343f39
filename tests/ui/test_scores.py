import pytest

from wsl_viz.ui.common.scores import guessing_caution


@pytest.mark.parametrize(
    ("scores", "interval", "words"),
    [
        ({"accuracy": 70}, (50, 85), "is no better"),
        ({"accuracy": 80}, (65, 92), "may be no better"),
        ({"accuracy": 90}, (75, 97), ""),
        ({"auroc": 48}, None, "is no better"),
        ({"auroc": 65}, (55, 75), ""),
        ({"mae": 3}, (2, 4), ""),
    ],
)
def test_a_score_is_held_against_guessing(scores, interval, words):
    caution = guessing_caution({"scores": scores, "interval": interval, "baseline": 70})
    assert words in caution and bool(caution) == bool(words)
