"""A bound and its gradients in PyTorch and JAX, against a bisection written in each."""

from typing import Any

import pytest

import klucb
from benchmarks.cases import LEVELS, MEANS, SIZE, Work, add

INSIDE = MEANS.clip(1e-6, 1 - 1e-6)  # the bisection has no gradient at the ends


def bisection(xp: Any, detached: Any, mean: Any, level: Any) -> Any:
    """Forty steps with no gradient, and then a Newton step that carries the right one."""

    def excess(p: Any, q: Any, level: Any) -> Any:
        return p * xp.log(p / q) + (1 - p) * xp.log((1 - p) / (1 - q)) - level

    p, radius = detached(mean), detached(level)
    low, high = p, xp.ones_like(p)
    for _ in range(40):
        middle = (low + high) / 2
        over = excess(p, middle, radius) > 0
        low, high = xp.where(over, low, middle), xp.where(over, middle, high)
    return low - excess(mean, low, level) * (low * (1 - low) / (low - p))


def in_torch(tools: Any, ours: bool) -> Work:
    """Forward and backward, in float64."""
    torch = pytest.importorskip("torch")
    inputs = [torch.tensor(array, requires_grad=True) for array in (INSIDE, LEVELS)]
    bound = (
        klucb.adapters.torch.upper_bound if ours else lambda *x: bisection(torch, torch.detach, *x)
    )
    return lambda: torch.autograd.grad(bound(*inputs).sum(), inputs), SIZE


def in_jax(tools: Any, ours: bool) -> Work:
    """The same, compiled."""
    jax = pytest.importorskip("jax")
    jax.config.update("jax_enable_x64", True)
    inputs, stop = [jax.numpy.array(array) for array in (INSIDE, LEVELS)], jax.lax.stop_gradient
    bound = klucb.adapters.jax.upper_bound if ours else lambda *x: bisection(jax.numpy, stop, *x)
    both = jax.jit(jax.value_and_grad(lambda *x: bound(*x).sum(), (0, 1)))
    return lambda: jax.block_until_ready(both(*inputs)), SIZE


for _name, _case in (("PyTorch", in_torch), ("JAX", in_jax)):
    add(_name, _case, True)
    add(f"{_name}, bisection", _case, False)
