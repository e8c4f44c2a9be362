"""The memory that a call takes."""

import sys
import tracemalloc
from typing import NamedTuple


class Traced(NamedTuple):
    held: int
    peak: int


def traced(work):
    """The least of three tries, since tracemalloc also counts other threads and filling caches."""
    tries = []
    for _ in range(3):
        tracemalloc.start()
        try:
            work()
            # The attribute cache keeps names by address, so it fills up if none is reused.
            (getattr(sys, "_clear_internal_caches", None) or sys._clear_type_cache)()
            tries.append(tracemalloc.get_traced_memory())
        finally:
            tracemalloc.stop()
    return Traced(*map(min, zip(*tries, strict=True)))
