"""WILDCAT's pooling and head as PyTorch modules, for a training loop of your own."""

from torch import Tensor, nn

from wsl_viz.errors import WslVizError
from wsl_viz.pooling.adjustment import check_modality_count
from wsl_viz.pooling.functional import pool
from wsl_viz.pooling.settings import Count, Pooling

__all__ = ["WildcatHead", "WildcatPool2d"]


class WildcatPool2d(nn.Module):
    """Pool maps into scores: the mean of the k+ highest regions plus alpha times that of the k- lowest.

    Parameters
    ----------
    k_plus : int, float or str, default=1
        A count (3), or a fraction of the regions as a float (0.2) or as text ("20%").
    k_minus : int, float or str, optional
        Likewise. By default it is k+, and 0 turns negative evidence off.
    alpha : float, default=0.7
        The weight of negative evidence.
    beta : float, optional
        Pool smoothly over all regions instead (Eq. 6.4), with this sharpness.
    """

    def __init__(
        self,
        k_plus: Count | float = 1,
        k_minus: Count | float | None = None,
        alpha: float = 0.7,
        beta: float | None = None,
    ) -> None:
        super().__init__()
        self.pooling = Pooling(_count(k_plus), _count(k_plus if k_minus is None else k_minus), alpha, beta).changed()

    def forward(self, maps: Tensor) -> Tensor:
        """Pool each class's map.

        Parameters
        ----------
        maps : Tensor [B, C, H, W]
            Signed scores. The batch's axis may be left out.

        Returns
        -------
        Tensor [B, C]
            The logits.
        """
        if maps.ndim not in (3, 4):
            raise WslVizError(f"WildcatPool2d takes maps [B, C, H, W] or [C, H, W], not {list(maps.shape)}.")
        return pool(maps.flatten(-2), self.pooling)

    def extra_repr(self) -> str:
        return str(self.pooling)


class WildcatHead(nn.Module):
    """Score features: M maps per class by a 1 x 1 convolution, their mean, then WildcatPool2d.

    Parameters
    ----------
    in_channels : int
        D, the number of input channels.
    num_classes : int
        C, the number of classes.
    maps : int, default=1
        M, from 1 to 16.
    k_plus : int, float or str, default=0.05
        How many of the highest regions are averaged: a count (3), or a fraction (0.2 or "20%").
    k_minus : int, float or str, optional
        Likewise for the lowest. By default it is k+, and 0 turns negative evidence off.
    alpha : float, default=0.7
        The weight of negative evidence.
    beta : float, optional
        Pool smoothly over all regions instead (Eq. 6.4), with this sharpness.
    """

    def __init__(
        self,
        in_channels: int,
        num_classes: int,
        maps: int = 1,
        k_plus: Count | float = 0.05,
        k_minus: Count | float | None = None,
        alpha: float = 0.7,
        beta: float | None = None,
    ) -> None:
        super().__init__()
        self.num_classes = num_classes
        self.transfer = nn.Conv2d(in_channels, num_classes * check_modality_count(maps), 1)
        self.pool = WildcatPool2d(k_plus, k_minus, alpha, beta)

    def class_maps(self, features: Tensor) -> Tensor:
        """Score every region for every class.

        Parameters
        ----------
        features : Tensor [B, D, H, W]
            A backbone's output.

        Returns
        -------
        Tensor [B, C, H, W]
            Each class's signed map.
        """
        return self.transfer(features).unflatten(-3, (self.num_classes, -1)).mean(dim=-3)

    def forward(self, features: Tensor) -> Tensor:
        """Pool the `class_maps`.

        Parameters
        ----------
        features : Tensor [B, D, H, W]
            A backbone's output.

        Returns
        -------
        Tensor [B, C]
            The logits.
        """
        return self.pool(self.class_maps(features))


def _count(k: Count | float) -> Count:
    if not isinstance(k, float):
        return k
    if not 0 <= k <= 1:
        raise WslVizError(f"As a float, k is a fraction from 0 to 1, not {k}; give a count as an int.")
    return f"{100 * k:g}%"
