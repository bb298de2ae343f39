import numpy as np

from wsl_viz.ui.evaluate.galleries import _framed


def test_only_a_small_mask_is_framed_and_it_keeps_its_own_pixels():
    mask = np.zeros((192, 192), np.int16)
    assert not _framed(mask).any()
    mask[50, 50] = 2
    framed = _framed(mask)
    assert (framed[50, 50], framed[50, 52], framed[50, 60], framed[50, 70]) == (2, 0, 2, 0)
    mask[100:130, 100:130] = 1
    assert (_framed(mask) == mask).all()
