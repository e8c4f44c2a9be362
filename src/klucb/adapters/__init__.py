"""klucb inside other libraries: each adapter is loaded on first use."""

import importlib
from typing import Any


def __getattr__(name: str) -> Any:
    if name in ("jax", "river", "smpybandits", "torch"):
        return importlib.import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
