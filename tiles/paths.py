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


def files_in(path: Path) -> list[Path]:
    """A file itself, or all the files below a folder, in order."""
    if not is_folder(path):
        return [path]
    return sorted(Path(folder, name) for folder, _, names in os.walk(path) for name in names)


def size_of(path: Path) -> int | None:
    """Of a file, or of all below a folder. None if there is neither."""
    found = [status.st_size for status in map(status_of, files_in(path)) if status]
    return sum(found) if found else None


ZARR_HEADERS = "zarr.json", ".zgroup", ".zarray", ".zattrs"


def is_zarr(path: Path) -> bool:
    return any(exists(path / header) for header in ZARR_HEADERS)
