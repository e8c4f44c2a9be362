"""Replacing a file, whole or not at all, and one writer at a time."""

import contextlib
import errno
import hashlib
import os
import shutil
import time
from collections.abc import Iterator
from typing import IO

Path = str | os.PathLike[str]
_POLL = 0.005  # seconds between tries for a lock


def _beside(path: Path, ending: str) -> str:
    """Return the name of a hidden companion, which is short however long the file's own is."""
    folder, name = os.path.split(os.path.realpath(path))
    digest = hashlib.sha256(os.fsencode(name.casefold())).hexdigest()[:16]
    return os.path.join(folder, f".klucb-{digest}.{ending}")


@contextlib.contextmanager
def locked(path: Path) -> Iterator[None]:
    """Wait to be a file's only writer. A thread may nest this, and a process's death frees it.

    What `open(path, "w")` would refuse is refused.
    """
    if os.path.exists(path) and not os.path.isfile(path):
        raise ValueError(f"path must be a regular file, got {os.fspath(path)!r}")
    if os.path.exists(path) or not os.path.isdir(os.path.dirname(path) or "."):
        open(path, "ab").close()  # changes nothing, and raises what writing would
    if not os.access(os.path.dirname(os.path.realpath(path)), os.W_OK):
        raise _unsafe(path, "its folder is read-only", "save it in a folder that you may write to")
    import filelock

    lock = filelock.FileLock(_beside(path, "lock"), is_singleton=True)
    with lock.acquire(poll_interval=_POLL):
        try:
            yield
        finally:
            if lock.lock_counter == 1:
                # From filelock 3.30 on, a waiter that has opened it sees that, and makes another.
                with contextlib.suppress(OSError):
                    os.unlink(lock.lock_file)


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """Write a file that takes the place of `path` only once it is whole and on the disk.

    The file keeps its owner and permissions.
    """
    with locked(path):
        target, temporary = os.path.realpath(path), _beside(path, "tmp")
        with contextlib.suppress(FileNotFoundError):
            os.unlink(temporary)  # a killed writer's
        try:
            with open(temporary, "xb") as file:
                if os.path.exists(target):
                    _protect_alike(path, temporary)
                yield file
                file.flush()
                os.fsync(file.fileno())
            _rename(temporary, target)
        except OSError as error:
            if error.filename == temporary:
                error.filename = os.fspath(path)
            raise
        finally:
            with contextlib.suppress(OSError):
                os.unlink(temporary)


def _unsafe(path: Path, cause: str, way_out: str) -> PermissionError:
    message = f"the file cannot be replaced in one step, because {cause}; {way_out}"
    return PermissionError(errno.EACCES, message, os.fspath(path))


def _rename(source: str, target: str) -> None:
    """Windows refuses while a reader has the target open, so give one a second to finish."""
    for _ in range(100 if os.name == "nt" else 0):
        with contextlib.suppress(PermissionError):
            return os.replace(source, target)
        time.sleep(0.01)
    return os.replace(source, target)


def _protect_alike(model: Path, path: str) -> None:
    owners = [(status.st_uid, status.st_gid) for status in map(os.stat, (model, path))]
    if owners[0] != owners[1]:
        try:
            shutil.chown(path, *owners[0])
        except PermissionError:
            cause = "it belongs to another user or group"
            raise _unsafe(model, cause, "save it as its owner, or to another path") from None
    shutil.copystat(model, path)  # the mode, and on Linux any access control list
