"""Images of more than 8 bits or 3 bands, and the intensity window that shows them as 8-bit RGB."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from pydantic import BaseModel, ConfigDict, NonNegativeInt, model_validator

STRIP_PIXELS = 2**22  # large images are worked on in strips, so that nothing of their size is made twice
_HOT_SHARE = 0.005
_QUANTILE_SAMPLE = 100_000
_OVERSHOOT = 0.1  # resampling and sharpening leave floats a little outside their range
_FILL_VALUES = (0, -9999, -32767, -32768, 32767, 65535)  # what files write for no data or saturation, undeclared
_FILL_DISTANCE = 3  # in ranges of the other values
_HUGE = 1e30


class IntensityWindow(BaseModel):
    """Channel c of the RGB image is 255 * clip((values[bands[c]] - low[c]) / (high[c] - low[c]), 0, 1).

    `bands` count from 0, among the `band_count` of the images that the window was made for.
    """

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    bands: tuple[NonNegativeInt, NonNegativeInt, NonNegativeInt]
    low: tuple[float, float, float]
    high: tuple[float, float, float]
    band_count: int

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if max(self.bands) >= self.band_count or any(np.less_equal(self.high, self.low)):
            raise ValueError("an intensity window needs bands that exist, each with low under high")
        return self

    def __str__(self) -> str:
        ranges = [f"{low:.6g} to {high:.6g}" for low, high in zip(self.low, self.high, strict=True)]
        return ranges[0] if len(set(ranges)) == 1 else ", ".join(ranges)

    @property
    def band_choice(self) -> str:
        """Such as "bands 1, 2 and 4 of 5", or "" if none is left out."""
        red, green, blue = (band + 1 for band in self.bands)
        return f"bands {red}, {green} and {blue} of {self.band_count}" * (self.band_count > 3)

    def fits(self, band_count: int) -> bool:
        """Grey and RGB images can stand in for one another. Otherwise band numbers mean nothing across images."""
        return band_count == self.band_count or {band_count, self.band_count} == {1, 3}


@dataclass(frozen=True, eq=False)
class Raster:
    """An upright image's own `values` [height, width, channels], and each channel's range `limits` [channels, 2].

    `dtype` is the file's. `is_colour` says that the first three bands are red, green and blue, which must share a
    window. Values that are NaN or `nodata` are missing, and are shown black.
    """

    values: np.ndarray
    limits: np.ndarray
    dtype: np.dtype
    is_colour: bool
    has_alpha: bool
    nodata: float = np.nan

    @classmethod
    def of(cls, values: np.ndarray, is_colour: bool, has_alpha: bool, nodata: float = np.nan) -> Self:
        limits = np.array([_value_range(band, nodata) for band in np.moveaxis(values, 2, 0)])
        return cls(values, limits, values.dtype, is_colour, has_alpha, nodata)

    @classmethod
    def of_array(cls, array: np.ndarray) -> Self:
        """By convention, floats within 0 to 1 and integers within 0 to 255 have that range however dark they are."""
        raster = cls.of(np.atleast_3d(array), array.shape[2:] in ((3,), (4,)), array.shape[2:] in ((2,), (4,)))
        white = _nominal_white(raster.limits.min(), raster.limits.max(), array.dtype)
        if white == (1 if array.dtype.kind in "bf" else 255):
            raster.limits[:] = 0, white
        return raster

    @property
    def band_count(self) -> int:
        return self.values.shape[2] - self.has_alpha

    @property
    def has_data(self) -> bool:
        return any(not np.isnan(strip).all() for _, strip in _strips(self.values, self.nodata))

    @property
    def needs_window(self) -> bool:
        """False for grey or RGB of 8 bits, which is a raster only because it has a channel that may be alpha."""
        return self.dtype != np.uint8 or self.band_count not in (1, 3)

    def reduced(self, factor: int) -> Self:
        """The mean of each block of `factor` x `factor` values, without the missing ones."""
        if factor == 1:
            return self

        def block_sums(strip: np.ndarray) -> np.ndarray:
            rows = np.stack([strip[top : top + factor].sum(0, np.float32) for top in range(0, len(strip), factor)])
            return np.add.reduceat(rows, range(0, rows.shape[1], factor), 1)

        with np.errstate(invalid="ignore", over="ignore"):
            strips = _strips(self.values, self.nodata, factor)
            means = [
                block_sums(np.where(known := ~np.isnan(strip), strip, 0)) / block_sums(known) for _, strip in strips
            ]
        return replace(self, values=np.concatenate(means), nodata=np.nan)

    def own_window(self) -> IntensityWindow:
        """The window for an image that is seen alone."""
        return make_window(self.limits[: self.band_count], self.dtype, self.is_colour)

    def render(self, window: IntensityWindow) -> np.ndarray:
        """uint8 [height, width, 3], laid on white where it is transparent."""
        channels = self.values.shape[2]
        has_alpha = self.has_alpha and window.band_count != channels
        bands = np.minimum(window.bands if window.band_count > 1 else range(3), channels - has_alpha - 1)
        low, high = np.array((0, 255) if self.dtype == np.uint8 else (window.low, window.high), np.float32)
        opaque = _nominal_white(0, self.limits[-1, 1], self.dtype) or self.limits[-1, 1]
        pixels = np.empty((*self.values.shape[:2], 3), np.uint8)
        for rows, strip in _strips(self.values, self.nodata):
            shown = np.fmin(np.fmax((strip[..., bands] - low) / (high - low), 0), 1)  # fmax makes NaN black
            if has_alpha:
                shown = 1 - (1 - shown) * np.nan_to_num(strip[..., -1:] / opaque).clip(0, 1)
            pixels[rows] = (255 * shown).round()
        return pixels


def make_window(
    limits: np.ndarray, dtype: np.dtype, is_colour: bool, bands: Sequence[int] | None = None
) -> IntensityWindow:
    """The window for values within `limits` [bands, 2]. It shows the first three bands unless others are given.

    Values that use much of their type's range keep that range, so a 16-bit photo looks as it does in 8 bits. Others
    get a min-max stretch. The two are blended, so that a little more light never makes a jump.
    """
    chosen = list(np.minimum(range(3), len(limits) - 1).tolist() if bands is None else bands)
    ranges = limits.astype(float)
    if is_colour:
        ranges[:3] = ranges[:3, 0].min(), ranges[:3, 1].max()
    ends = []
    for low, high in ranges[chosen].tolist():
        if white := _nominal_white(low, high, dtype):
            used = min(4 * high / white - 1, 16 * (high - low) / white - 1)  # 1 at half the white, and an eighth's span
            weight = 1.0 if low == high or dtype == np.uint8 else min(max(used, 0), 1)
            low, high = (1 - weight) * low, high + weight * (white - high)
        ends.append((low, high if high > low else low + max(1, abs(low))))
    lows, highs = zip(*ends, strict=True)
    return IntensityWindow.model_validate({"bands": chosen, "low": lows, "high": highs, "band_count": len(limits)})


def _nominal_white(low: float, high: float, dtype: np.dtype) -> int | None:
    whites = (1, 255, 65535) if dtype.kind in "bf" else (65535,) if dtype.itemsize == 2 else (255, 65535)
    slack = _OVERSHOOT * (dtype.kind == "f")
    return next((white for white in whites if -slack * white <= low and high <= (1 + slack) * white), None)


def _strips(values: np.ndarray, nodata: float, factor: int = 1) -> Iterator[tuple[slice, np.ndarray]]:
    """Whole multiples of `factor` rows at a time, as float32 with NaN for what is missing."""
    step = factor * max(1, STRIP_PIXELS // (values[0].size * factor))
    for top in range(0, len(values), step):
        with np.errstate(over="ignore"):
            strip = values[top : top + step].astype(np.float32, order="C")
            strip[(strip == np.float32(nodata)) | (np.abs(strip) > _HUGE)] = np.nan
        yield slice(top, top + step), strip


def _value_range(band: np.ndarray, nodata: float) -> tuple[float, float]:
    """The least and the greatest value, without hot and dead pixels (few and alone) or far-off fill values."""
    import cv2  # slow to load, and few images come here

    if band.dtype == np.uint8:
        return float(band.min()), float(band.max())
    ends: list[float] = []
    fills: set[float] = set()
    for _, strip in _strips(band, nodata):
        is_fill = np.isin(strip, _FILL_VALUES)
        fills.update(np.unique(strip[is_fill]).tolist())
        is_data = ~is_fill & ~np.isnan(strip)
        if is_data.any():
            data = strip[is_data]
            sample = data[:: len(data) // _QUANTILE_SAMPLE | 1]  # an odd step, so as not to follow one column
            least, middle, most = np.quantile(sample, [_HOT_SHARE, 0.5, 1 - _HOT_SHARE], method="nearest")
            smooth = cv2.medianBlur(np.where(is_data, strip, middle), 3)
            ends += [float(value) for value in (least, most, smooth.min(), smooth.max())]
    if ends and (reach := _FILL_DISTANCE * (max(ends) - min(ends))):
        fills = {fill for fill in fills if min(ends) - reach <= fill <= max(ends) + reach}
    return min([*ends, *fills], default=0.0), max([*ends, *fills], default=0.0)
