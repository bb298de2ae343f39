"""Traces one forward pass of any module, for its last feature map, its attention and its last linear layer."""

import threading
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.overrides import TorchFunctionMode

from wsl_viz.encoders.classifiers.layouts import Layout, layout_of
from wsl_viz.errors import WslVizError

_PRODUCTS = torch.matmul, Tensor.matmul, Tensor.__matmul__
_ATTENDING = functional.scaled_dot_product_attention, *_PRODUCTS


class Call(NamedTuple):
    """A layer's inputs and output."""

    given: Tensor
    weight: Tensor | None
    bias: Tensor | None
    output: Tensor
    eps: float = 0

    def normalise(self, values: Tensor, like: Tensor) -> Tensor:
        """What this layer norm makes of `values`, if it divides them by the deviation of `like`."""
        values = values - values.mean(dim=-1, keepdim=True)
        values = values * (like.var(dim=-1, correction=0, keepdim=True) + self.eps).rsqrt()
        values = values if self.weight is None else values * self.weight
        return values if self.bias is None else values + self.bias


class Attention(NamedTuple):
    """The attention weights of the first few tokens, which include the class tokens, and the values."""

    shares: Tensor  # [heads, few, tokens]
    values: Tensor  # [heads, tokens, D]


class LayerOutput(NamedTuple):
    """One output of a module, which may be run more than once in a pass."""

    module: nn.Module
    call: int
    layout: Layout
    attentions_before: int = 0

    @contextmanager
    def changing(self, change: Callable[[Tensor], Tensor]) -> Iterator[None]:
        calls = iter(range(self.call + 1))

        def hook(_module: nn.Module, _given: Any, output: Any) -> Any:
            if next(calls, None) != self.call:
                return None
            return change(output) if isinstance(output, Tensor) else (change(output[0]), *output[1:])

        with self.module.register_forward_hook(in_this_thread(hook)):
            yield


def in_this_thread(hook: Callable[..., Any]) -> Callable[..., Any]:
    """Restrict a hook to the calling thread, since a loaded model is shared between threads."""
    owner = threading.get_ident()
    return lambda *given: hook(*given) if threading.get_ident() == owner else None


def logits_of(output: Any) -> Tensor:
    """[C], from a tensor, an object with `.logits`, or a dict or tuple that starts with them."""
    found = getattr(output, "logits", output)
    if isinstance(found, dict | tuple | list) and found:
        found = found.get("logits") if isinstance(found, dict) else found[0]
    if not isinstance(found, Tensor) or not found.is_floating_point() or found.squeeze().ndim > 1:
        kind = f"a tensor {list(found.shape)}" if isinstance(found, Tensor) else f"a {type(output).__name__}"
        raise WslVizError(f"The network returns {kind}, not a score for each class: it is not a classifier.")
    return found.flatten()


class CallTracer(TorchFunctionMode):
    """Intercepts each torch call of its own thread, whichever library the module is from.

    The layer norm numbered `held_norm` has its standard deviation detached. A layer norm is scale-invariant, so
    without that, the regions' gradient x input would sum to zero.
    """

    def __init__(self, held_norm: int | None = None) -> None:
        super().__init__()
        self.held_norm, self.norms = held_norm, 0
        self.linear: Call | None = None
        self.norm: Call | None = None
        self._products = 0

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if func is functional.multi_head_attention_forward and _is_plain(args, kwargs):
            return self._multi_head(*args[:13]), None
        output = func(*args, **kwargs)
        if func is functional.linear and len(args) > 1:
            self.linear = Call(args[0], args[1], args[2] if len(args) > 2 else kwargs.get("bias"), output)
        elif func is functional.layer_norm:
            self.norm = Call(args[0], kwargs.get("weight"), kwargs.get("bias"), output, kwargs.get("eps", 1e-5))
            self.norms += 1
            if self.norms == self.held_norm and len(args[1]) == 1:
                return self.norm.normalise(args[0], args[0].detach())
        elif func in _ATTENDING and output.ndim == 4:
            self._products += 1
            return self.attended(self._products, args, kwargs, output)
        return output

    def attended(self, place: int, args: Any, kwargs: Any, output: Tensor) -> Tensor:
        """Called for what may be attention. `place` is the same in every pass."""
        return output

    def _multi_head(self, tokens: Tensor, *args: Any) -> Tensor:
        """nn.MultiheadAttention's own steps are hidden from a mode."""
        heads, weight, bias = args[3:6]
        parts = functional.linear(tokens, weight, bias).unflatten(2, (3, heads, -1)).permute(2, 1, 3, 0, 4)
        mixed = self.__torch_function__(functional.scaled_dot_product_attention, (), tuple(parts))
        return functional.linear(mixed.permute(2, 0, 1, 3).flatten(2), *args[10:12])


def _is_plain(args: Any, kwargs: Any) -> bool:
    extras = *args[7:9], *map(kwargs.get, ("attn_mask", "key_padding_mask"))
    simple = all(extra is None for extra in extras) and not args[9] and not kwargs.get("need_weights")
    return simple and args[0] is args[1] is args[2] and args[0].ndim == 3


class Trace(CallTracer):
    """A pass over one image [1, channels, height, width], up to the last map or to that of `layer`."""

    FEW = 2  # DeiT has two class tokens

    def __init__(self, module: nn.Module, batch: Tensor, layer: nn.Module | None = None) -> None:
        super().__init__()
        self.module, self.batch = module, batch
        self.attentions: dict[int, Attention] = {}
        self.taps: list[LayerOutput] = []
        self._calls: Counter[nn.Module] = Counter()
        with ExitStack() as hooks, self:
            for part in module.modules() if layer is None else [layer]:
                hooks.enter_context(part.register_forward_hook(in_this_thread(self._note)))
            self.logits = logits_of(module(batch))

    def _note(self, module: nn.Module, _given: Any, output: Any) -> None:
        output = output[0] if isinstance(output, tuple) and output else output
        if isinstance(output, Tensor) and (layout := layout_of(output.shape, *self.batch.shape[2:])):
            self.taps.append(LayerOutput(module, self._calls[module], layout, len(self.attentions)))
            self.last_map = output  # not a copy: an activation that follows in place belongs to it
        self._calls[module] += 1

    def attended(self, place: int, args: Any, kwargs: Any, output: Tensor) -> Tensor:
        if len(args) == 2 and args[0].shape[-1] == args[0].shape[-2] and args[0].ndim == args[1].ndim == 4:
            shares = args[0][0, :, : self.FEW]
            if shares.min() >= 0 and (shares.sum(dim=-1) - 1).abs().max() < 0.02:
                self.attentions[place] = Attention(shares.clone(), args[1][0])
        elif len(args) > 2 and args[0].shape == args[1].shape:
            (query, key, value), mask = args[:3], args[3] if len(args) > 3 else kwargs.get("attn_mask")
            scores = query[0, :, : self.FEW] @ key[0].mT * (kwargs.get("scale") or query.shape[-1] ** -0.5)
            if mask is not None and mask.is_floating_point():
                scores = scores + mask.expand(*query.shape[:3], -1)[0, :, : self.FEW]
            self.attentions[place] = Attention(scores.softmax(dim=-1), value[0])
        return output
