"""The divergence, the bounds and the index on PyTorch tensors.

They are custom operators, so they work under `torch.compile` and `torch.vmap`. The work is done in
float64 on the CPU, and a value outside its domain raises ValueError, in compiled code too.
"""

import functools
from typing import TYPE_CHECKING, Any

import numpy as np

from klucb._core.slopes import slopes
from klucb._support.extras import require
from klucb.adapters._host import FUNCTIONS, check_bandits, names_of
from klucb.families import Family, _resolve, _subclass_from_code

if TYPE_CHECKING:
    import torch
    from torch import Tensor
else:
    torch = require("torch", "torch")
    Tensor = torch.Tensor

__all__ = ["index", "kl", "lower_bound", "select", "upper_bound"]


@functools.lru_cache(64)
def _family(kind: int, first: float, second: float) -> Family:
    return _subclass_from_code(Family, (kind, first, second))


# An operator's tensors have one shape, or for `t` that less the arms. A family is its code.
@torch.library.custom_op("klucb::value", mutates_args=())
def _value(name: str, a: Tensor, b: Tensor, kind: int, first: float, second: float) -> Tensor:
    arrays, out = (x.numpy(force=True) for x in (a, b)), a.new_empty(a.shape)
    FUNCTIONS[name](*arrays, family=_family(kind, first, second), out=out.numpy())
    return out


@torch.library.custom_op("klucb::slopes", mutates_args=())
def _slopes(
    name: str, a: Tensor, b: Tensor, value: Tensor, gradient: Tensor,
    kind: int, first: float, second: float,
) -> tuple[Tensor, Tensor]:  # fmt: skip
    arrays = (x.numpy(force=True) for x in (a, b, value, gradient))
    by_a, by_b = slopes(name, _family(kind, first, second), *arrays)
    return torch.from_numpy(by_a), torch.from_numpy(by_b)


@torch.library.custom_op("klucb::bandits", mutates_args=())
def _bandits(
    name: str, sums: Tensor, counts: Tensor, t: Tensor | None, alpha: float, c: float,
    kind: int, first: float, second: float,
) -> Tensor:  # fmt: skip
    arrays = (x if x is None else x.numpy(force=True) for x in (sums, counts, t))
    result = FUNCTIONS[name](*arrays, alpha=alpha, c=c, family=_family(kind, first, second))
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


_value.register_fake(lambda name, a, *_: a.new_empty(a.shape))
_slopes.register_fake(lambda name, a, *_: (a.new_empty(a.shape), a.new_empty(a.shape)))
_bandits.register_fake(_bandits_shape)
for _operator in (_value, _slopes, _bandits):
    _operator.register_vmap(functools.partial(_batched, _operator))


class _Slopes(torch.autograd.Function):
    """Refuses a second derivative, which would otherwise be taken as 0."""

    generate_vmap_rule = True

    @staticmethod
    def forward(name: str, a: Tensor, b: Tensor, value: Tensor, gradient: Tensor, code: Any) -> Any:
        return _slopes(name, a, b, value, gradient, *code)

    @staticmethod
    def setup_context(ctx: Any, inputs: Any, output: Any) -> None:
        pass

    @staticmethod
    def backward(ctx: Any, *gradients: Any) -> Any:
        raise NotImplementedError("klucb's functions have only first derivatives")


class _Value(torch.autograd.Function):
    generate_vmap_rule = True

    @staticmethod
    def forward(name: str, a: Tensor, b: Tensor, code: Any) -> Any:
        return _value(name, a, b, *code)

    @staticmethod
    def setup_context(ctx: Any, inputs: Any, output: Any) -> None:
        ctx.name, a, b, ctx.code = inputs
        ctx.save_for_backward(a, b, output)

    @staticmethod
    def backward(ctx: Any, gradient: Any) -> Any:
        if torch.is_grad_enabled():
            first, second = _Slopes.apply(ctx.name, *ctx.saved_tensors, gradient, ctx.code)
        else:
            first, second = _slopes(ctx.name, *ctx.saved_tensors, gradient, *ctx.code)
        return None, first, second, None


@torch.compiler.assume_constant_result
def _code(family: Family | None) -> tuple[int, float, float]:
    return _resolve(family)._code


def _on_host(names: tuple[str, str], a: Any, b: Any) -> tuple[Tensor, Tensor, dict[str, Any]]:
    """Return two arguments as float64 on the CPU, of one shape; and what the result is like."""
    a, b = (x if isinstance(x, Tensor | int | float) else torch.as_tensor(x) for x in (a, b))
    tensors = [x for x in (a, b) if isinstance(x, Tensor)]
    # As in PyTorch, a tensor with no axes yields to one that has some.
    floats = [x for x in tensors if x.is_floating_point() or x.is_complex()]
    dtypes = [x.dtype for x in [x for x in floats if x.ndim] or floats]
    dtype = torch.promote_types(dtypes[0], dtypes[-1]) if dtypes else torch.get_default_dtype()
    if dtype.is_complex:
        raise TypeError(f"{names[0]} and {names[1]} must be real numbers, got {dtype}")
    devices = [x.device for x in tensors if x.device.type != "cpu"]
    like = {"dtype": dtype, "device": devices[0] if devices else "cpu"}
    a, b = torch.broadcast_tensors(_double(a), _double(b))
    return a, b, like


def _double(value: Any) -> Tensor:
    if isinstance(value, Tensor):
        return value.cpu().double()  # some devices have no float64
    return torch.tensor(value, dtype=torch.float64, device="cpu")


def _differentiable(name: str, a: Any, b: Any, family: Family | None) -> Tensor:
    a, b, like = _on_host(names_of(name), a, b)
    value: Tensor = _Value.apply(name, a, b, _code(family))
    return value.to(like["dtype"]).to(like["device"])


def _of_bandits(
    name: str, sums: Any, counts: Any, t: Any, alpha: float, c: float, family: Family | None
) -> Tensor:
    sums, counts, like = _on_host(("sums", "counts"), sums, counts)
    t = t if t is None else _double(t).detach()
    check_bandits(tuple(sums.shape), () if t is None else tuple(t.shape))
    t = t if t is None else t.expand(sums.shape[:-1])
    result: Tensor = _bandits(name, sums.detach(), counts.detach(), t, alpha, c, *_code(family))
    return (result.to(like["dtype"]) if name == "index" else result).to(like["device"])


def kl(p: Any, q: Any, *, family: Family | None = None) -> Tensor:
    """Return `klucb.kl`, with gradients in both arguments.

    Parameters
    ----------
    p, q : Tensor or float
        They broadcast.
    family : Family, optional
        The kind of rewards: by default Bernoulli, which suits any in [0, 1].

    Returns
    -------
    Tensor
        Of the arguments' dtype and device.

    Examples
    --------
    >>> import torch
    >>> from klucb.adapters import torch as ours
    >>> round(float(ours.kl(torch.tensor(0.5), 0.25)), 4)
    0.1438
    """
    return _differentiable("kl", p, q, family)


def upper_bound(mean: Any, level: Any, *, family: Family | None = None) -> Tensor:
    """Return `klucb.upper_bound`, with gradients in both arguments.

    Parameters
    ----------
    mean, level : Tensor or float
        They broadcast.
    family : Family, optional
        The kind of rewards: by default Bernoulli, which suits any in [0, 1].

    Returns
    -------
    Tensor
        Of the arguments' dtype and device.

    Examples
    --------
    >>> import torch
    >>> from klucb.adapters import torch as ours
    >>> round(float(ours.upper_bound(torch.tensor(0.5), 0.1)), 4)
    0.7129
    """
    return _differentiable("upper_bound", mean, level, family)


def lower_bound(mean: Any, level: Any, *, family: Family | None = None) -> Tensor:
    """Return `klucb.lower_bound`, with gradients in both arguments.

    Parameters
    ----------
    mean, level : Tensor or float
        They broadcast.
    family : Family, optional
        The kind of rewards: by default Bernoulli, which suits any in [0, 1].

    Returns
    -------
    Tensor
        Of the arguments' dtype and device.

    Examples
    --------
    >>> import torch
    >>> from klucb.adapters import torch as ours
    >>> round(float(ours.lower_bound(torch.tensor(0.5), 0.1)), 4)
    0.2871
    """
    return _differentiable("lower_bound", mean, level, family)


def index(
    sums: Any,
    counts: Any,
    t: Any = None,
    *,
    alpha: float = 0.0,
    c: float = 0.0,
    family: Family | None = None,
) -> Tensor:
    """Return `klucb.index`, with no gradient.

    Parameters
    ----------
    sums, counts : Tensor
        Each arm's total reward and pulls, with the arms on the last axis.
    t : Tensor or float, optional
        Each bandit's round: by default its total count + 1.
    alpha, c : float, default 0
        The weights of log N and of log log t in the threshold.
    family : Family, optional
        The kind of rewards: by default Bernoulli, which suits any in [0, 1].

    Returns
    -------
    Tensor
        Each arm's index, on the arguments' device.

    Examples
    --------
    >>> import torch
    >>> from klucb.adapters import torch as ours
    >>> sums = torch.tensor([5, 9])
    >>> round(float(ours.index(sums, 10, 100)[0]), 4)
    0.8879
    """
    return _of_bandits("index", sums, counts, t, alpha, c, family)


def select(
    sums: Any,
    counts: Any,
    t: Any = None,
    *,
    alpha: float = 0.0,
    c: float = 0.0,
    family: Family | None = None,
) -> Tensor:
    """Return `klucb.select`, with no gradient.

    Parameters
    ----------
    sums, counts : Tensor
        Each arm's total reward and pulls, with the arms on the last axis.
    t : Tensor or float, optional
        Each bandit's round: by default its total count + 1.
    alpha, c : float, default 0
        The weights of log N and of log log t in the threshold.
    family : Family, optional
        The kind of rewards: by default Bernoulli, which suits any in [0, 1].

    Returns
    -------
    Tensor
        The position of each bandit's first best arm.

    Examples
    --------
    >>> import torch
    >>> from klucb.adapters import torch as ours
    >>> sums = torch.tensor([5, 9])
    >>> int(ours.select(sums, 10))
    1
    """
    return _of_bandits("select", sums, counts, t, alpha, c, family)
