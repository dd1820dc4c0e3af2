"""Writing a file that may replace a checkpoint or an input."""

import contextlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO


@contextlib.contextmanager
def whole_file(path: Path) -> Iterator[BinaryIO]:
    """As ``path.open("wb")``, but a regular file appears whole or not at all."""
    if path.exists() and not path.is_file():  # a pipe or a device must not be replaced
        with path.open("wb") as file:
            yield file
        return
    target = Path(os.path.realpath(path))
    with tempfile.TemporaryDirectory(prefix=".samesum-", dir=target.parent) as folder:
        partial = Path(folder, target.name)
        with partial.open("wb") as file:
            if os.path.lexists(target):
                _take_permissions(partial, target)
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)


def _take_permissions(new: Path, old: Path) -> None:
    os.close(os.open(old, os.O_WRONLY))  # raises for a write-protected file
    status = old.stat()
    with contextlib.suppress(OSError):  # only root may give a file away
        os.chown(new, -1, status.st_gid)
        os.chown(new, status.st_uid, -1)
    shutil.copystat(old, new)  # the mode and access lists; writing then renews the time
