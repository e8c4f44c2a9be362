"""PyTorch's custom operators, and their gradients.

Exported programs hold the operators' names and arguments, so an argument can only be added, last
and with a default. Tensors are float64 and of one shape, or for `t` that less the arms. A family is
its code. `grain` is the type that the first argument came in, and `epsilon` is that of the
narrowest type that means or totals came in, or 0 if they were not rounded.
"""

import functools
import math
from typing import Any

import numpy as np
import torch
from torch import Tensor

from klucb._core.slopes import slopes
from klucb.adapters._host import FUNCTIONS
from klucb.adapters._rounding import restored
from klucb.families import Bernoulli, Family, _subclass_from_code

_BERNOULLI = Bernoulli()._code  # every type holds its ends


@functools.lru_cache(64)
def _family(kind: int, first: float, second: float) -> Family:
    return _subclass_from_code(Family, (kind, first, second))


def _arguments(name: str, a: Tensor, b: Tensor, family: Family, epsilon: float) -> tuple[Any, Any]:
    """Return a function's two arrays. A mean that is an end of the range, rounded, is that end."""
    first, second = a.numpy(force=True), b.numpy(force=True)
    if epsilon and family.range[1] < math.inf and family._code != _BERNOULLI:
        first = restored(family, first, 1, epsilon)
        if name == "kl":
            second = restored(family, second, 1, epsilon)
    return first, second


@torch.library.custom_op("klucb::value", mutates_args=())
def _value(
    name: str, a: Tensor, b: Tensor, kind: int, first: float, second: float,
    grain: torch.dtype | None = None, epsilon: float = 0.0,
) -> Tensor:  # fmt: skip
    family, out = _family(kind, first, second), a.new_empty(a.shape)
    FUNCTIONS[name](*_arguments(name, a, b, family, epsilon), family=family, out=out.numpy())
    return out


@torch.library.custom_op("klucb::slopes", mutates_args=())
def _slopes(
    name: str, a: Tensor, b: Tensor, value: Tensor, gradient: Tensor,
    kind: int, first: float, second: float, grain: torch.dtype | None = None, epsilon: float = 0.0,
) -> tuple[Tensor, Tensor]:  # fmt: skip
    info, family = torch.finfo(grain or torch.float64), _family(kind, first, second)
    p, q = _arguments(name, a, b, family, epsilon)
    found, weight = value.numpy(force=True), gradient.numpy(force=True)
    by_a, by_b = slopes(name, family, p, q, found, weight, (info.eps, info.tiny))
    return torch.from_numpy(by_a), torch.from_numpy(by_b)


@torch.library.custom_op("klucb::bandits", mutates_args=())
def bandits(
    name: str, sums: Tensor, counts: Tensor, t: Tensor | None, alpha: float, c: float,
    kind: int, first: float, second: float, epsilon: float = 0.0,
) -> Tensor:  # fmt: skip
    """Return `index` or `select`."""
    family = _family(kind, first, second)
    totals, pulls = sums.numpy(force=True), counts.numpy(force=True)
    rounds = None if t is None else t.numpy(force=True)
    function = functools.partial(FUNCTIONS[name], alpha=alpha, c=c, family=family)
    try:
        result = function(totals, pulls, rounds)
    except ValueError:  # rounding seldom crosses an end, so undo it only now
        result = function(restored(family, totals, pulls, epsilon), pulls, rounds)
    return torch.from_numpy(np.asarray(result, order="C"))


def _bandits_shape(name: str, sums: Tensor, *_: Any) -> Tensor:
    if name == "index":
        return sums.new_empty(sums.shape)
    return sums.new_empty(sums.shape[:-1], dtype=torch.int64)


def _batched(operator: Any, info: Any, axes: Any, *arguments: Any) -> tuple[Any, int]:
    """Each operator takes any leading axes, so give every tensor the batch's."""
    spread = (
        x.expand(info.batch_size, *x.shape) if axis is None else x.movedim(axis, 0)
        for x, axis in zip(arguments, axes, strict=True)
        if isinstance(x, Tensor)
    )
    return operator(*(next(spread) if isinstance(x, Tensor) else x for x in arguments)), 0


class _Slopes(torch.autograd.Function):
    """Refuses a second derivative, which would otherwise be taken as 0."""

    generate_vmap_rule = True

    @staticmethod
    def forward(*arguments: Any) -> Any:
        return _slopes(*arguments)

    @staticmethod
    def setup_context(ctx: Any, inputs: Any, output: Any) -> None:
        pass

    @staticmethod
    def backward(ctx: Any, *gradients: Any) -> Any:
        raise NotImplementedError("klucb's functions have only first derivatives")


class _Value(torch.autograd.Function):
    """`torch.func` needs this, and an exported program needs the same rule on the operator."""

    generate_vmap_rule = True

    @staticmethod
    def forward(*arguments: Any) -> Any:
        return _value(*arguments)

    @staticmethod
    def setup_context(ctx: Any, inputs: Any, output: Any) -> None:
        ctx.name, a, b, *ctx.settings = inputs
        ctx.save_for_backward(a, b, output)

    @staticmethod
    def backward(ctx: Any, gradient: Any) -> Any:
        weigh = _Slopes.apply if torch.is_grad_enabled() else _slopes
        first, second = weigh(ctx.name, *ctx.saved_tensors, gradient, *ctx.settings)
        return None, first, second, *(None for _ in ctx.needs_input_grad[3:])


@torch.compiler.allow_in_graph
def differentiable(*arguments: Any) -> Any:
    """Apply `_value` with its gradient.

    The compiler's front end must not look inside: it would drop the refusals of forward mode and of
    a second derivative, and give 0.
    """
    return _Value.apply(*arguments)


_value.register_autograd(_Value.backward, setup_context=_Value.setup_context)
_value.register_fake(lambda name, a, *_: a.new_empty(a.shape))
_slopes.register_fake(lambda name, a, *_: (a.new_empty(a.shape), a.new_empty(a.shape)))
bandits.register_fake(_bandits_shape)
for _operator in (_value, _slopes, bandits):
    _operator.register_vmap(functools.partial(_batched, _operator))
