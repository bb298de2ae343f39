"""Decomposes the input of a classifier's last linear layer into one vector for each region, whose mean it is.

That layer then scores each region, so the mean of a class's map is the classifier's own logit. After global average
pooling this is the class activation map (CAM). Otherwise it is gradient x input, through the attention for a class
token. docs/networks.md has the details.
"""

import threading
import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

from wsl_viz.encoders.classifiers.tracer import Call, CallTracer, LayerOutput, Trace, in_this_thread, logits_of
from wsl_viz.errors import WslVizError

# Both were chosen by measuring (docs/measurements/networks.md).
LAST_BLOCKS = 4  # of a transformer, which together account for about all of a logit
SOFTENING = 0.5  # a power of the attention, part of which rests on a few blank patches
MAX_SIDE = 32  # in regions, where each needs a derivative of its own
CHUNK_VALUES = 2**25

_differentiating = threading.Lock()  # torch keeps the state of forward-mode differentiation for the whole process
_ENDINGS: dict[str, Callable[[Tensor], Tensor]] = {
    "logits": lambda logits: logits,
    "softmax": lambda logits: logits.softmax(dim=0),
    "log_softmax": lambda logits: logits.log_softmax(dim=0),
    "sigmoid": torch.sigmoid,
}


def _close(found: Tensor, expected: Tensor) -> bool:
    tolerance = max(1e-4, 4 * torch.finfo(expected.dtype).eps)
    return found.shape == expected.shape and bool((found - expected).norm() <= tolerance * expected.norm())


@dataclass(frozen=True)
class Average:
    """A head that averages a map and, as ConvNeXt's does, may then normalise the mean."""

    tap: LayerOutput
    norm: Call | None = None

    def features(self, output: Tensor) -> Tensor:
        regions = self.tap.layout.regions(output)
        return regions if self.norm is None else self.norm.normalise(regions, regions.mean(dim=(0, 1)))


class Decomposition:
    """For one image [1, channels, height, width]. Call it without gradients, on a module in eval mode."""

    def __init__(self, module: nn.Module, batch: Tensor, layer: nn.Module | None = None) -> None:
        self.trace = trace = Trace(module, batch, layer)
        if not trace.taps:
            which = "No layer of the network gives" if layer is None else "That layer does not give"
            raise WslVizError(f"{which} a map of the image, or a token for each patch.")
        if not trace.logits.isfinite().all():
            raise WslVizError("The network's scores are not all numbers.")
        last = trace.linear.output.flatten() if trace.linear else trace.logits[:0]
        self.ending = next((name for name, end in _ENDINGS.items() if _close(end(last), trace.logits)), None)
        self.whole = self._read(trace, trace.logits)
        self._linear_in: tuple[LayerOutput, Tensor] | None = None
        self.average = self._average()
        features = self.average.features(trace.last_map) if self.average else self._differentiate(layer is not None)
        # What no region accounts for, such as biases, is shared evenly.
        self.features = (features + (self.whole - features.mean(dim=(0, 1)))).float().cpu().contiguous()

    def head(self) -> tuple[Tensor, Tensor]:
        """The weight [C, D] and the bias [C]. Without a last linear layer, the features are the logits themselves."""
        linear, classes = self.trace.linear if self.ending else None, len(self.trace.logits)
        weight = torch.eye(classes) if linear is None or linear.weight is None else linear.weight
        bias = torch.zeros(classes) if linear is None or linear.bias is None else linear.bias
        return weight.detach().to("cpu", torch.float32, copy=True), bias.detach().to("cpu", torch.float32, copy=True)

    @cached_property
    def exact(self) -> bool:
        """Whether the logits are linear in the regions, tested by scaling each region at random."""
        if self._linear_in is None:
            return self.average is not None and self.average.norm is None
        tap, parts = self._linear_in
        fading = torch.rand(parts.shape[:2], generator=torch.Generator().manual_seed(0)).to(parts)
        return _close(self.whole - torch.einsum("rc,rcd->d", fading, parts), self._scaled(tap, 1 - fading))

    def _read(self, tracer: CallTracer, logits: Tensor) -> Tensor:
        """[D]: the last linear layer's input."""
        return tracer.linear.given.flatten() if self.ending and tracer.linear else logits

    def _average(self) -> Average | None:
        tap, norm = self.trace.taps[-1], self.trace.norm
        mean = tap.layout.regions(self.trace.last_map).mean(dim=(0, 1))
        if _close(mean, self.whole):
            return Average(tap)
        normalised = norm and _close(mean, norm.given.flatten()) and _close(norm.output.flatten(), self.whole)
        return Average(tap, norm) if normalised else None

    def _differentiate(self, chosen: bool) -> Tensor:
        """[rows, columns, D]: each region's gradient times its value, times the number of regions."""
        taps, attentions = self.trace.taps, len(self.trace.attentions)
        tap = taps[-1]
        too_late = tap.attentions_before == attentions  # for the regions to reach a class token
        first = max(0, attentions - LAST_BLOCKS) if too_late else tap.attentions_before
        parts = self._through_attention(tap, first) if tap.layout.prefix and attentions else None
        if parts is not None and chosen and too_late:
            warnings.warn("No attention follows that layer, so the last blocks' is used in its place.", stacklevel=2)
        earlier = [one for one in taps if one.attentions_before < attentions and one.layout == tap.layout]
        for candidate in [tap, *earlier[-1:]] if parts is None else []:
            parts = self._through_layer(candidate)
            self._linear_in = candidate, parts
            if parts.any():
                break
        if parts is None or not parts.any():
            raise WslVizError("The scores do not depend on the regions of that layer: name an earlier one.")
        return parts * parts.shape[0] * parts.shape[1]

    def _through_layer(self, tap: LayerOutput) -> Tensor:
        shape = min(tap.layout.rows, MAX_SIDE), min(tap.layout.columns, MAX_SIDE)
        chunk = max(1, CHUNK_VALUES // self.trace.last_map.numel())
        return self._derivatives(lambda scales: self._scaled(tap, scales), shape, chunk)

    def _scaled(self, tap: LayerOutput, scales: Tensor) -> Tensor:
        """What the head reads when the regions of a layer's output are multiplied by `scales`."""
        lengths = zip(scales.shape, (tap.layout.rows, tap.layout.columns), strict=True)
        rows, columns = (torch.arange(fine, device=scales.device) * coarse // fine for coarse, fine in lengths)
        scales = scales[rows][:, columns]
        with tap.changing(lambda output: tap.layout.scaled(output, scales)), CallTracer(self.trace.norms) as tracer:
            return self._read(tracer, logits_of(self.trace.module(self.trace.batch)))

    def _through_attention(self, tap: LayerOutput, first: int) -> Tensor | None:
        """Gradient x input for the class tokens. Only they run through the blocks, with the recorded attention."""
        trace, layout = self.trace, tap.layout
        lists = (one for one in trace.module.modules() if isinstance(one, nn.Sequential | nn.ModuleList))
        blocks = next((one for one in lists if len(one) == len(trace.attentions)), None)
        if blocks is None:
            return None
        few = min(layout.prefix, Trace.FEW)

        def alone(scales: Tensor) -> Tensor:
            shorten = in_this_thread(lambda _, given: (given[0][:, :few], *given[1:]))
            with blocks[0].register_forward_pre_hook(shorten), _Replay(trace, few, scales, first) as replay:
                return self._read(replay, logits_of(trace.module(trace.batch)))

        shape = layout.rows, layout.columns
        with suppress(RuntimeError, IndexError, AssertionError, ValueError):  # blocks that need all of their tokens
            if _close(alone(trace.batch.new_ones(shape)), self.whole):
                return self._derivatives(alone, shape, None)
        return None

    def _derivatives(self, read: Callable[[Tensor], Tensor], shape: tuple[int, int], chunk: int | None) -> Tensor:
        """[rows, columns, D]. In forward mode, where the cost follows the regions and not the classes."""
        ones = self.trace.batch.new_ones(shape)
        each = torch.diag(ones.flatten()).view(-1, *shape)
        with _differentiating, sdpa_kernel(SDPBackend.MATH), warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="torch")  # about its own insides
            found = torch.vmap(lambda one: torch.func.jvp(read, (ones,), (one,))[1], chunk_size=chunk)(each)
        return found.unflatten(0, shape)


class _Replay(CallTracer):
    """Attention gives what it gave in `trace`, with each patch's value scaled from attention number `first` on."""

    def __init__(self, trace: Trace, few: int, scales: Tensor, first: int) -> None:
        super().__init__(trace.norms)
        self.outputs, prefix = {}, trace.taps[-1].layout.prefix
        for number, (place, (shares, values)) in enumerate(trace.attentions.items()):
            self.outputs[place] = shares[:, :few] @ values
            if number >= first:
                own = shares[:, :few, prefix:]
                soft = functional.normalize(own**SOFTENING, p=1, dim=-1) * own.sum(dim=-1, keepdim=True)
                self.outputs[place] = self.outputs[place] + (soft * (scales.flatten() - 1)) @ values[:, prefix:]

    def attended(self, place: int, args: Any, kwargs: Any, output: Tensor) -> Tensor:
        return self.outputs[place][None] if place in self.outputs else output
