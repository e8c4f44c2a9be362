"""The versioned form in which objects are saved and pickled.

docs/formats.md describes it. Whatever a released version wrote must go on loading: add a
migration to `check_header`, and a fixture to tests/fixtures, with each new version.
"""

import reprlib
from typing import Any

import numpy as np

from klucb._arguments.arrays import Floats, within

State = dict[str, Any]
VERSION = 1
_GENERATORS = ("PCG64", "PCG64DXSM", "MT19937", "Philox", "SFC64")


def header(kind: str) -> State:
    """Return the fields that every saved object starts with."""
    return {"format": "klucb", "version": VERSION, "kind": kind}


def check_header(state: Any) -> str:
    """Return the kind of a saved object in a version that we read."""
    if not isinstance(state, dict) or state.get("format") != "klucb":
        raise ValueError(f"state must be a saved klucb object, got {reprlib.repr(state)}")
    version = field(state, "version", int)
    if version > VERSION:
        raise ValueError(
            f"format version {version} is newer than this klucb reads ({VERSION}): upgrade klucb"
        )
    if version < 1:
        raise ValueError(f"version must be at least 1, got {version}")
    kind: str = field(state, "kind", str)
    return kind


def check_kind(state: Any, kind: str) -> None:
    """Refuse the state of another kind of object."""
    if (found := check_header(state)) != kind:
        raise ValueError(f"kind must be {kind!r}, got {found!r}")


def field(state: Any, name: str, *kinds: type) -> Any:
    """Return a field, which must be there and of one of these types."""
    if not isinstance(state, dict) or name not in state:
        raise ValueError(f"the field {name!r} is missing")
    if type(state[name]) not in kinds:
        wanted = " or ".join(kind.__name__ for kind in kinds)
        raise ValueError(f"{name} must be of type {wanted}, got {reprlib.repr(state[name])}")
    return state[name]


def numbers(state: Any, name: str, size: int | None, low: float, high: float) -> Floats:
    """Return a field that lists finite numbers in a range."""
    values = field(state, name, list)
    if size is not None and len(values) != size:
        raise ValueError(f"{name} must have {size} entries, got {len(values)}")
    if not set(map(type, values)) <= {int, float}:
        raise ValueError(f"{name} must hold numbers, got {reprlib.repr(values)}")
    array = np.array(values, dtype=np.float64)
    within(name, array, low, high)
    return array


def export_generator(generator: np.random.BitGenerator) -> State:
    """Return a bit generator's state as plain data."""

    def plain(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: plain(item) for key, item in value.items()}
        return value.tolist() if isinstance(value, np.ndarray) else value

    state: State = plain(generator.state)
    if state["bit_generator"] not in _GENERATORS:
        raise ValueError(f"only NumPy's generators can be saved, got {state['bit_generator']!r}")
    return state


def import_generator(state: State) -> np.random.BitGenerator:
    """Rebuild a bit generator, refusing states that NumPy would accept and then fail on."""
    name, inner = field(state, "bit_generator", str), field(state, "state", dict)
    if name not in _GENERATORS:
        raise ValueError(f"bit_generator must be one of {_GENERATORS}, got {reprlib.repr(name)}")
    generator: np.random.BitGenerator = getattr(np.random, name)(0)
    try:
        generator.state = state
        # A position indexes a C array; a stuck stream never leaves a rejection loop.
        usable = 0 <= inner.get("pos", 0) <= 624 and 0 <= state.get("buffer_pos", 0) <= 4
        usable = usable and inner.get("inc", 1) % 2 == 1 and generator.random_raw(1300)[-600:].any()
        generator.state = state
    except (KeyError, IndexError, TypeError, ValueError, OverflowError):
        usable = False
    if not usable:
        raise ValueError(f"generator must be a state of {name}, got {reprlib.repr(state)}")
    return generator
