"""Writing a file so that a failure, a cancel or a kill leaves no half of it."""

import atexit
import errno
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from uuid import uuid4

from tileloupe.tiles.paths import exists

_LETTING_GO_S = 1.5
_OPEN_FILES = Path("/proc/self/fd")
_unfinished: set[Path] = set()


@contextmanager
def atomic_file(path: Path, overwrite: bool = True) -> Iterator[Path]:
    """Gives a file to write, which becomes `path` once the block ends well.

    On Linux it has no name until then, so even a kill leaves nothing behind.
    """
    path = path.resolve()  # Through a link, not over it.
    partial = path.with_name(f".{uuid4().hex}.partial")
    with ExitStack() as stack:
        _unfinished.add(partial)
        stack.callback(_unfinished.discard, partial)
        stack.callback(partial.unlink, missing_ok=True)
        nameless = _open_nameless(path.parent)
        flags = os.O_RDWR | os.O_CREAT | os.O_EXCL
        descriptor = os.open(partial, flags, 0o666) if nameless is None else nameless
        try:
            yield partial if nameless is None else _OPEN_FILES / str(nameless)
            os.fsync(descriptor)
            if nameless is not None:
                folder = os.open(_OPEN_FILES, os.O_RDONLY)
                stack.callback(os.close, folder)
                os.link(str(nameless), partial, src_dir_fd=folder)
        finally:
            os.close(descriptor)
        _publish(partial, path, overwrite)


@contextmanager
def atomic_folder(path: Path, overwrite: bool = True) -> Iterator[Path]:
    """Gives a hidden folder to fill, which becomes `path` once the block ends well."""
    path = path.resolve()
    partial, earlier = (path.with_name(f".{uuid4().hex}.{kind}") for kind in ("partial", "old"))
    _unfinished.add(partial)
    try:
        partial.mkdir()
        yield partial
        if path.exists() and not overwrite:
            raise FileExistsError(errno.EEXIST, "it has been created meanwhile")
        # No system renames over a folder that has files.
        if is_replacing := path.exists():
            path.rename(earlier)
        try:
            partial.rename(path)
        except BaseException:
            if is_replacing:
                earlier.rename(path)
            raise
        _remove(earlier)
    finally:
        _remove(partial)
        _unfinished.discard(partial)


def _remove(path: Path) -> None:
    shutil.rmtree(path, ignore_errors=True)
    with suppress(OSError):
        path.unlink()


@atexit.register
def remove_unfinished() -> None:
    """For a program that is about to exit under its threads, which then cannot tidy up."""
    deadline = time.monotonic() + _LETTING_GO_S
    for partial in _unfinished.copy():
        _remove(partial)
        # Windows deletes no file that is open. A cancelled writer closes it after its block.
        while exists(partial) and time.monotonic() < deadline:
            time.sleep(0.01)
            _remove(partial)


if hasattr(os, "register_at_fork"):  # A child's exit must leave its parent's files alone.
    os.register_at_fork(after_in_child=_unfinished.clear)


def _open_nameless(folder: Path) -> int | None:
    if hasattr(os, "O_TMPFILE") and _OPEN_FILES.is_dir():
        with suppress(OSError):  # Not every file system has them.
            return os.open(folder, os.O_TMPFILE | os.O_RDWR, 0o666)
    return None


def _publish(partial: Path, path: Path, overwrite: bool) -> None:
    if not overwrite:
        # Unlike a rename, a link fails if another program has taken the name meanwhile.
        with suppress(OSError):
            return path.hardlink_to(partial)
        if path.exists():
            raise FileExistsError(errno.EEXIST, "it has been created meanwhile")
    elif path.exists():
        shutil.copymode(path, partial)
    partial.replace(path)
    return None


def write_atomically(path: Path, content: bytes) -> None:
    with atomic_file(path) as partial:
        partial.write_bytes(content)
