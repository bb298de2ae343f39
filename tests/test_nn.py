import pytest
import torch

from wsl_viz import WslVizError, nn

MAPS = torch.randn(2, 3, 4, 5, generator=torch.Generator().manual_seed(0))


@pytest.mark.parametrize("k", [4, 0.2, "20%"])
def test_the_module_pools_over_both_axes(k):
    ordered = MAPS.flatten(2).sort().values
    expected = ordered[..., -4:].mean(dim=-1) + 0.5 * ordered[..., :4].mean(dim=-1)
    torch.testing.assert_close(nn.WildcatPool2d(k, alpha=0.5)(MAPS), expected)


def test_the_float_1_is_every_place_and_the_int_1_is_the_best():
    torch.testing.assert_close(nn.WildcatPool2d(1.0, 0)(MAPS), MAPS.mean(dim=(2, 3)))
    torch.testing.assert_close(nn.WildcatPool2d(1, 0)(MAPS), MAPS.amax(dim=(2, 3)))


def test_the_head_averages_a_classes_maps_and_has_the_right_gradient():
    head = nn.WildcatHead(3, 2, maps=4, k_plus=2).double()
    layer = head.transfer(features := MAPS.double().requires_grad_())
    torch.testing.assert_close(head.class_maps(features)[:, 1], layer[:, 4:].mean(dim=1))
    assert head(features).shape == (2, 2) and torch.autograd.gradcheck(head, features)


@pytest.mark.parametrize(
    "make", [lambda: nn.WildcatPool2d(1.5), lambda: nn.WildcatPool2d(0), lambda: nn.WildcatPool2d()(MAPS[0, 0])]
)
def test_a_bad_setting_or_shape_is_named(make):
    with pytest.raises(WslVizError):
        make()
