"""Replacing a file, whole or not at all."""

import contextlib
import os
import shutil
import stat
import time
from collections.abc import Iterator
from typing import IO

Path = str | os.PathLike[str]


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """Write a file that takes the place of `path` only once it is whole and on the disk.

    What `open(path, "w")` would refuse is refused, and the file keeps its owner and permissions.
    Where only writing in place can keep them, that is done.
    """
    existing = os.stat(path) if os.path.exists(path) else None
    if existing and not stat.S_ISREG(existing.st_mode):
        raise ValueError(f"path must be a regular file, got {os.fspath(path)!r}")
    if existing or not os.path.isdir(os.path.dirname(path) or "."):
        open(path, "ab").close()  # changes nothing, and raises what writing would
    target = os.path.realpath(path)
    temporary = os.path.join(os.path.dirname(target), f".klucb-{os.urandom(8).hex()}.tmp")
    try:
        with contextlib.ExitStack() as stack:
            try:
                file = stack.enter_context(open(temporary, "xb"))
                if existing:
                    _protect_alike(target, temporary)
            except PermissionError:  # the folder is closed to us, or the file is another's
                file = stack.enter_context(open(path, "wb"))
            yield file
            file.flush()
            os.fsync(file.fileno())
        if file.name == temporary:
            _rename(temporary, target)
    except OSError as error:
        if error.filename == temporary:
            error.filename = os.fspath(path)
        raise
    finally:
        with contextlib.suppress(OSError):
            os.unlink(temporary)


def _rename(source: str, target: str) -> None:
    """Windows refuses while a reader has the target open, so give one a second to finish."""
    for _ in range(100 if os.name == "nt" else 0):
        with contextlib.suppress(PermissionError):
            return os.replace(source, target)
        time.sleep(0.01)
    return os.replace(source, target)


def _protect_alike(model: str, path: str) -> None:
    owners = [(status.st_uid, status.st_gid) for status in map(os.stat, (model, path))]
    if owners[0] != owners[1]:
        shutil.chown(path, *owners[0])
    shutil.copystat(model, path)  # the mode, and on Linux any access control list
