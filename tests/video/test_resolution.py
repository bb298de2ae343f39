import pytest

from tests.video.synthetic import colour_model, still
from wsl_viz.evidence.resolution import SLOWEST, AdaptiveResolution

TRAVEL = 0.1  # seconds to the server and back


@pytest.mark.parametrize(("seconds_at_224", "side"), [(0.01, 336), (0.06, 280), (0.11, 224), (0.19, 168), (9, 112)])
def test_the_size_settles_on_the_largest_that_keeps_up(seconds_at_224, side):
    pace, sides = AdaptiveResolution(colour_model(336)), []
    for turn in range(40):
        hiccup = 50 if turn % 10 == 0 else 1
        working = seconds_at_224 * (pace.side / 224) ** 2
        pace.note(hiccup * (TRAVEL + working), working)
        sides.append(pace.side)
    assert set(sides[20:]) == {side}
    assert side == 112 or TRAVEL + seconds_at_224 * (side / 224) ** 2 <= SLOWEST
    assert pace.model.encoders[0].encode(still()).grid.regions == pytest.approx((side / 8) ** 2, rel=0.15)
