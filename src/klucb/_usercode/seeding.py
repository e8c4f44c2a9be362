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
