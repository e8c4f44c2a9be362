"""Giving any kind of generator a new stream, in place."""

import functools
import random
from typing import Any

import numpy as np

GENERATORS = (
    np.random.Generator,
    np.random.BitGenerator,
    np.random.RandomState,
    np.random.SeedSequence,
    random.Random,
)


@functools.singledispatch
def reseed(part: Any, seeds: np.random.SeedSequence) -> None:
    """Reseed a generator, and all that it will spawn. Anything else is left alone."""
    if isinstance(part, np.random.Generator):
        reseed(part.bit_generator, seeds)
    elif isinstance(part, np.random.BitGenerator):
        type(part).__init__(part, seeds.spawn(1)[0])
    elif isinstance(part, np.random.SeedSequence):
        type(part).__init__(part, seeds.spawn(1)[0].generate_state(4))
    elif isinstance(part, np.random.RandomState):
        part.seed(seeds.spawn(1)[0].generate_state(4))
    elif isinstance(part, random.Random):
        part.seed(seeds.spawn(1)[0].generate_state(4).tobytes())


def set_stream(generator: np.random.PCG64, state: int, increment: int) -> None:
    """Start a stream from two random numbers of 128 bits, without the cost of a `SeedSequence`."""
    words: Any = {"state": state, "inc": increment | 1}
    generator.state = {"bit_generator": "PCG64", "state": words, "has_uint32": 0, "uinteger": 0}
