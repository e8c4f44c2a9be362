"""Saving and loading policies, experiments and split tests as JSON."""

import contextlib
import hashlib
import json
import os
import reprlib
import weakref
from collections.abc import Iterator
from typing import Any

from klucb._experiment.live import Experiment
from klucb._experiment.split import Split
from klucb._experiment.split_test import SplitTest
from klucb._policies.base import Policy
from klucb._policies.contract import STORABLE, Handle, restore
from klucb._support.files import Path, locked, replacing
from klucb._support.naming import public
from klucb._support.state import State, check_header, field

Saved = Policy | Experiment | SplitTest | Split
_PLAIN: dict[str, Any] = {"SplitTest": SplitTest, "Split": Split}  # each pickles as its state
_LARGEST_FILE = 256 * 2**20
# For each living object, by id: the digest of what it last read from or wrote to each file.
_SEEN: dict[int, dict[str, bytes]] = {}


@public
def to_dict(obj: Saved) -> State:
    """Return an object's whole state as plain, versioned data.

    Parameters
    ----------
    obj : Policy, Experiment, SplitTest or Split
        A policy must be built in, with no code of your own. Use pickle for any other.

    Returns
    -------
    dict
        Data that JSON can hold, and that later releases can read. The manual's page "Saved state"
        describes its fields.

    See Also
    --------
    klucb.from_dict : Rebuild the object.
    klucb.save : Write the same data to a file.

    Examples
    --------
    >>> import klucb
    >>> klucb.to_dict(klucb.KLUCB(["a", "b"]))["arms"]
    ['a', 'b']
    """
    if isinstance(obj, Experiment):
        with Handle(obj.policy).lock:
            policy = to_dict(obj.policy)
            policy.pop("removed", None)  # the experiment has that field for both
            return obj._export(policy)
    if isinstance(obj, SplitTest | Split):
        return obj.__getstate__()
    if type(obj) not in STORABLE.values():
        raise TypeError(
            "obj must be a built-in policy, an experiment or a split test (pickle a subclass or "
            "any policy with code of your own, and use a result's own save), "
            f"got an object of type {type(obj).__name__}"
        )
    return Handle(obj).state()


@public
def from_dict(state: State) -> Saved:
    """Rebuild what `to_dict` described.

    Parameters
    ----------
    state : dict
        What `to_dict` returned, in this release or an earlier one.

    Returns
    -------
    Policy, Experiment, SplitTest or Split
        An object that makes the same next choices as the original.

    Raises
    ------
    ValueError
        If the state is inconsistent, or in a newer format.

    See Also
    --------
    klucb.to_dict : Get an object's state.
    klucb.load : Read the state from a file.

    Examples
    --------
    >>> import klucb
    >>> klucb.from_dict(klucb.to_dict(klucb.Thompson(2)))
    <Thompson(2) at t=1>
    """
    try:
        if kind := _PLAIN.get(check_header(state)):
            plain: Saved = kind.__new__(kind)
            kind.__setstate__(plain, state)
            return plain
        if state["kind"] != "Experiment":
            return _policy(state)
        experiment: Experiment = Experiment.__new__(Experiment)
        experiment._import(state, _policy(field(state, "policy", dict)))
        return experiment
    except (TypeError, KeyError, OverflowError) as error:
        raise ValueError(f"state is inconsistent: {error}") from None


def _policy(state: State) -> Policy:
    name = check_header(state)
    if name not in STORABLE:
        raise ValueError(f"kind must be one of {', '.join(STORABLE)}, got {reprlib.repr(name)}")
    return restore(STORABLE[name], state)


@public
def save(obj: Saved, path: Path) -> None:
    """Write an object as JSON. If that fails, the previous file stays whole.

    Parameters
    ----------
    obj : Policy, Experiment, SplitTest or Split
        A policy must be built in, with no code of your own. Use pickle for any other.
    path : str or path-like
        The file to write. An existing one keeps its owner and permissions.

    Raises
    ------
    FileExistsError
        If another writer has changed the file since this object was loaded from it or saved to it.
    PermissionError
        If the file cannot be replaced in one step: it is another user's, or its folder read-only.

    See Also
    --------
    klucb.load : Read the file back.
    klucb.editing : Load, change and save a file that several processes share.
    klucb.to_dict : The same data in memory, such as for a database.
    klucb.Result.save : Save a simulation's result.

    Examples
    --------
    >>> import klucb
    >>> klucb.save(klucb.Thompson(2), "policy.json")
    """
    with locked(path):  # first, so that of two threads that share `obj` the later state stays
        content = (_layout(to_dict(obj), "") + "\n").encode()
        if len(content) > _LARGEST_FILE:
            size = len(content)
            raise ValueError(f"obj must fit in a file of 256 MiB, got {size} bytes; pickle it")
        _check_unchanged(obj, path)
        with replacing(path) as file:
            file.write(content)
        _remember(obj, path, content)


def _remember(obj: Saved, path: Path, content: bytes) -> None:
    if id(obj) not in _SEEN:
        weakref.finalize(obj, _SEEN.pop, id(obj), None)
    _SEEN.setdefault(id(obj), {})[os.path.realpath(path)] = hashlib.sha256(content).digest()


def _check_unchanged(obj: Saved, path: Path) -> None:
    seen = _SEEN.get(id(obj), {}).get(os.path.realpath(path))
    if seen is None or not os.path.exists(path):
        return
    with open(path, "rb") as file:
        if hashlib.file_digest(file, "sha256").digest() != seen:
            raise FileExistsError(
                f"path {os.fspath(path)!r} has changed since this object was loaded or saved, and "
                "saving would lose that change: make each change inside `with klucb.editing(path)`,"
                " or save to another path"
            )


def _layout(value: Any, indent: str) -> str:
    """Return JSON with a line for each field, but not for each number of a list."""
    if not isinstance(value, dict) or not value:
        return json.dumps(value, allow_nan=False)
    inner = indent + "  "
    lines = [f"{inner}{json.dumps(key)}: {_layout(item, inner)}" for key, item in value.items()]
    return "{\n" + ",\n".join(lines) + f"\n{indent}}}"


@public
def load(path: Path) -> Saved:
    """Read what `save` wrote. No code in the file is run.

    Parameters
    ----------
    path : str or path-like
        The file.

    Returns
    -------
    Policy, Experiment, SplitTest or Split
        An object that makes the same next choices as the original.

    Raises
    ------
    ValueError
        If the file is truncated, inconsistent, in a newer format or over 256 MiB.

    See Also
    --------
    klucb.save : Write the file.
    klucb.from_dict : Rebuild an object from data in memory.
    klucb.Result.load : Read a simulation's result.

    Examples
    --------
    >>> import klucb
    >>> klucb.save(klucb.Thompson(2), "policy.json")
    >>> klucb.load("policy.json")
    <Thompson(2) at t=1>
    """
    with open(os.fspath(path), "rb") as file:
        too_large = os.fstat(file.fileno()).st_size > _LARGEST_FILE
        content = b"" if too_large else file.read(_LARGEST_FILE + 1)
    try:
        if too_large or len(content) > _LARGEST_FILE:
            raise ValueError("the file is too large: the limit is 256 MiB")
        obj = _parse(content)
    except ValueError as error:
        raise ValueError(f"cannot load {os.fspath(path)!r}: {error}") from None
    _remember(obj, path, content)
    return obj


def _parse(content: bytes) -> Saved:
    if content.startswith(b"PK"):
        raise ValueError("it is an archive: read it with klucb.Result.load or klucb.Study.load")
    try:
        state = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"it is truncated, or not JSON: {error}") from None
    return from_dict(state)


@public
@contextlib.contextmanager
def editing(path: Path) -> Iterator[Any]:
    """Load a file under a lock, and save it when the `with` block ends without an exception.

    Any number of processes and threads may edit one file: each waits its turn, so none loses
    another's change. If a process is killed, its lock is freed and the file is as last saved.

    Parameters
    ----------
    path : str or path-like
        A file that `save` wrote.

    Returns
    -------
    context manager
        It gives the policy, experiment or split test, to change in place.

    See Also
    --------
    klucb.save : Write the file in the first place.
    klucb.load : Only read it, which needs no lock.

    Examples
    --------
    >>> import klucb
    >>> klucb.save(klucb.Thompson(2), "policy.json")
    >>> with klucb.editing("policy.json") as policy:
    ...     policy.update(0, 1)
    >>> klucb.load("policy.json")
    <Thompson(2) at t=2>
    """
    path = os.path.abspath(path)  # the block may change directory
    with locked(path):
        obj = load(path)
        yield obj
        save(obj, path)
