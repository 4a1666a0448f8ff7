"""Path checks that never raise.

pathlib raises for a name that is too long, a folder without permission or a loop of links. Here
such a path is simply absent, and whoever opens it reports the cause.
"""

import os
from collections.abc import Iterable
from pathlib import Path

exists = os.path.exists
is_folder = os.path.isdir


def resolved(path: Path) -> Path:
    return Path(os.path.realpath(path))


def status_of(path: Path) -> os.stat_result | None:
    try:
        return path.stat()
    except (OSError, ValueError):
        return None


class SameFiles:
    """A set of files, which contains any path that leads to one by whatever name or link."""

    def __init__(self, paths: Iterable[Path]) -> None:
        self._inodes = set(map(_inode_of, paths)) - {None}

    def __contains__(self, path: Path) -> bool:
        return _inode_of(path) in self._inodes


def _inode_of(path: Path) -> tuple[int, int] | None:
    status = status_of(path)
    return (status.st_dev, status.st_ino) if status else None
