"""The divergence, the bounds and the index on PyTorch tensors.

They are custom operators, so they work under `torch.compile` and `torch.vmap`. The work is done in
float64 on the CPU, and a value outside its domain raises ValueError, in compiled code too. An eager
call that needs no gradient goes straight to the arrays.
"""

from typing import TYPE_CHECKING, Any

import numpy as np

from klucb._arguments.arrays import common_shape, numeric
from klucb._support.extras import require
from klucb.adapters._host import FUNCTIONS, check_bandits, names_of
from klucb.families import Family, _resolve

if TYPE_CHECKING:
    import torch
    from torch import Tensor
else:
    torch = require("torch", "torch")
    Tensor = torch.Tensor

from klucb.adapters import _operators

__all__ = ["index", "kl", "lower_bound", "select", "upper_bound"]

_READABLE = {torch.float64, torch.float32, torch.int64, torch.int32}
# Tuples, because older compilers cannot follow a union.
_NUMBERS = (int, float)
_LISTS = (list, tuple)


def _may_be_recorded() -> bool:
    """Say whether a transform, a tracer or forward mode may be on. PyTorch has no public test."""
    try:
        return bool(
            torch._C._are_functorch_transforms_active()
            or torch._C._len_torch_dispatch_stack()
            or torch._C._get_tracing_state()
            or torch.autograd.forward_ad._current_level >= 0
        )
    except AttributeError:  # an operator is slower, but always right
        return True


def _arrays(*values: Any) -> list[Any] | None:
    """Return CPU tensors as arrays, and numbers as they are; or None if an operator is needed.

    One is needed whenever something records the call, which would take a result for a constant.
    """
    if (
        torch.compiler.is_compiling()
        or _may_be_recorded()
        or torch.overrides.has_torch_function(values)
    ):
        return None
    arrays = []
    for x in values:
        if type(x) is Tensor and x.is_cpu and x.dtype in _READABLE:
            if x.requires_grad and torch.is_grad_enabled():
                return None
            arrays.append(x.numpy(force=True))
        elif x is None or type(x) is float or type(x) is int:
            arrays.append(x)
        else:
            return None
    return arrays


def _code(family: Family | None) -> tuple[int, float, float]:
    """The compiler guards these numbers. It cannot follow `_resolve`, so that only refuses."""
    if family is None:
        return _BERNOULLI
    code = family._code if isinstance(family, Family) else None
    return _resolve(family)._code if code is None else code


_BERNOULLI = _resolve(None)._code


def _dtype(names: tuple[str, str], *values: Any) -> Any:
    """Return the type of a result. As in PyTorch, a tensor with no axes yields to one with some."""
    floats = [
        x for x in values if isinstance(x, Tensor) and (x.is_floating_point() or x.is_complex())
    ]
    dtypes = [x.dtype for x in [x for x in floats if x.ndim] or floats]
    dtype = torch.promote_types(dtypes[0], dtypes[-1]) if dtypes else torch.get_default_dtype()
    if dtype.is_complex:
        raise TypeError(f"{names[0]} and {names[1]} must be real numbers, got {dtype}")
    return dtype


def _epsilon(*values: Any) -> float:
    """Return the epsilon of the narrowest tensor of floats, or 0 if none is under float64."""
    dtypes = [x.dtype for x in values if isinstance(x, Tensor) and x.is_floating_point()]
    return max([0.0] + [torch.finfo(dtype).eps for dtype in dtypes if dtype != torch.float64])


def _operand(name: str, value: Any) -> Any:
    """Return an array as a tensor. Numbers and lists have no dtype, so they are left unrounded."""
    if isinstance(value, (Tensor, *_NUMBERS, *_LISTS)):
        return value
    if torch.compiler.is_compiling():
        return torch.as_tensor(value)
    return torch.from_numpy(numeric(name, value).copy())


def _device(*values: Any) -> Any:
    """Return the device of a result."""
    devices = [x.device for x in values if isinstance(x, Tensor) and x.device.type != "cpu"]
    return devices[0] if devices else torch.device("cpu")


def _double(name: str, value: Any, device: Any) -> Tensor:
    """Return a value in float64, where the work for this device is done."""
    host = "meta" if device.type == "meta" else "cpu"
    value = _operand(name, value)
    if isinstance(value, Tensor):
        return value.to(host).double()  # some devices have no float64
    if isinstance(value, _NUMBERS):  # a product lets the compiler take it for a variable
        return torch.ones((), dtype=torch.float64, device=host) * float(value)
    if all(isinstance(item, _NUMBERS) for item in value):
        return torch.tensor(value, dtype=torch.float64, device=host)
    return torch.stack([_double(name, item, device) for item in value])  # tensors keep gradients


def _differentiable(name: str, a: Any, b: Any, family: Family | None) -> Tensor:
    names = names_of(name)
    if arrays := _arrays(a, b):
        try:
            found = np.asarray(FUNCTIONS[name](*arrays, family=family), order="C")
            return torch.from_numpy(found).to(_dtype(names, a, b))
        except ValueError:
            pass  # the operator undoes any rounding, or raises this again
    a, b = _operand(names[0], a), _operand(names[1], b)
    device, dtype, grain = _device(a, b), _dtype(names, a, b), _dtype(names, a)
    epsilon = _epsilon(a, b) if name == "kl" else _epsilon(a)
    a, b = torch.broadcast_tensors(_double(names[0], a, device), _double(names[1], b, device))
    value: Tensor = _operators.differentiable(name, a, b, *_code(family), grain, epsilon)
    return value.to(dtype).to(device)


def _of_bandits(
    name: str, sums: Any, counts: Any, t: Any, alpha: float, c: float, family: Family | None
) -> Tensor:
    names = "sums", "counts"
    if arrays := _arrays(sums, counts, t):
        first, second, rounds = [getattr(x, "shape", ()) for x in arrays]
        check_bandits(first if first == second else common_shape(names, (first, second)), rounds)
        try:
            found = FUNCTIONS[name](*arrays, alpha=alpha, c=c, family=family)
            result = torch.from_numpy(np.asarray(found, order="C"))
            return result.to(_dtype(names, sums, counts)) if name == "index" else result
        except ValueError:
            pass  # the operator undoes any rounding, or raises this again
    sums, counts = _operand("sums", sums), _operand("counts", counts)
    device, dtype = _device(sums, counts), _dtype(names, sums, counts)
    epsilon = _epsilon(sums, counts)
    sums, counts = _double("sums", sums, device), _double("counts", counts, device)
    sums, counts = torch.broadcast_tensors(sums.detach(), counts.detach())
    t = t if t is None else _double("t", t, device).detach()
    check_bandits(tuple(sums.shape), () if t is None else tuple(t.shape))
    t = t if t is None else t.expand(sums.shape[:-1])
    result = _operators.bandits(name, sums, counts, t, alpha, c, *_code(family), epsilon)
    return (result.to(dtype) if name == "index" else result).to(device)


def kl(p: Any, q: Any, *, family: Family | None = None) -> Tensor:
    """Return `klucb.kl`, with gradients in both arguments.

    Parameters
    ----------
    p, q : Tensor or float
        Means in the family's range. They broadcast.
    family : Family, optional
        The kind of rewards: by default Bernoulli, which suits any in [0, 1].

    Returns
    -------
    Tensor
        The result, with the arguments' dtype and on their device.

    See Also
    --------
    klucb.kl : The same for NumPy arrays and Python numbers.
    klucb.adapters.torch.upper_bound : The largest mean within a given divergence.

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
        The observed mean, and the largest divergence allowed. They broadcast.
    family : Family, optional
        The kind of rewards: by default Bernoulli, which suits any in [0, 1].

    Returns
    -------
    Tensor
        The result, with the arguments' dtype and on their device.

    See Also
    --------
    klucb.upper_bound : The same for NumPy arrays and Python numbers.
    klucb.adapters.torch.lower_bound : The other end of the interval.
    klucb.adapters.torch.index : This bound at KL-UCB's level, from sums and counts.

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
        The observed mean, and the largest divergence allowed. They broadcast.
    family : Family, optional
        The kind of rewards: by default Bernoulli, which suits any in [0, 1].

    Returns
    -------
    Tensor
        The result, with the arguments' dtype and on their device.

    See Also
    --------
    klucb.lower_bound : The same for NumPy arrays and Python numbers.
    klucb.adapters.torch.upper_bound : The other end of the interval.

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

    See Also
    --------
    klucb.index : The same for NumPy arrays, with the formula and its sources.
    klucb.adapters.torch.select : If you need only the best arm.
    klucb.adapters.torch.upper_bound : If you need gradients.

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
        The position of each bandit's best arm. A tie goes to the first of the tied arms.

    See Also
    --------
    klucb.select : The same for NumPy arrays, which can also break ties at random.
    klucb.adapters.torch.index : Every arm's index.

    Examples
    --------
    >>> import torch
    >>> from klucb.adapters import torch as ours
    >>> sums = torch.tensor([5, 9])
    >>> int(ours.select(sums, 10))
    1
    """
    return _of_bandits("select", sums, counts, t, alpha, c, family)
