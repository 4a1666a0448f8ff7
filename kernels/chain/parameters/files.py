"""A parameter that is another image."""

import os
from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path

from tileloupe.kernels.chain.parameters.base import Parameter
from tileloupe.kernels.errors import FilterError
from tileloupe.tiles.errors import ImageError
from tileloupe.tiles.image import ImageFile
from tileloupe.tiles.limits import Limits
from tileloupe.tiles.source import Source
from tileloupe.tiles.stack import Stack


@dataclass(frozen=True)
class SideFile:
    """An image file that a filter reads beside its input, such as a flat frame."""

    path: Path
    source: Source
    """Its first frame."""
    stack: Stack = field(compare=False)
    stamps: tuple[tuple[str, Hashable], ...] = field(compare=False)

    @property
    def has_changed(self) -> bool:
        """Whether it, or another member of its set, has been written since it was opened."""
        return any(_stamp_of(name) != stamp for name, stamp in self.stamps)


@dataclass(frozen=True)
class File(Parameter):
    """A parameter that names an image file, or none by empty text.

    The file is opened when the parameter is set, so that a bad one is reported then.
    """

    @property
    def expects(self) -> str:
        return "the name of an image file"

    def check(self, given: object) -> SideFile | None:
        if not isinstance(given, str | Path):
            self.refuse(given)
        if given == "":
            return None
        try:
            path = Path(given).expanduser().absolute()
            return _opened(path)
        except (ImageError, RuntimeError) as error:
            raise FilterError(f"{self.name}: {error}") from error

    def plain(self, value: SideFile | None) -> str:
        return str(value.path) if value else ""


def _opened(path: Path) -> SideFile:
    # It is read beside the image, and only once for each of its tiles.
    limits = Limits.from_environment().shared_among(4)
    if (found := _kept_open(path, _stamp_of(str(path)), limits)).has_changed:
        _kept_open.cache_clear()
        found = _kept_open(path, _stamp_of(str(path)), limits)
    return found


def _stamp_of(name: str) -> Hashable:
    try:
        status = os.stat(name)  # noqa: PTH116 - Each call of `process` asks, and Path is slower.
    except (OSError, ValueError):  # Opening it will say what is wrong.
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns


@lru_cache(maxsize=4)
def _kept_open(path: Path, stamp: Hashable, limits: Limits) -> SideFile:
    """Open each version of a file once, so that what is cached for its source is found again."""
    file = ImageFile(path, limits)
    stack = file.stack()
    stack = replace(stack, source_at=lru_cache(maxsize=4)(stack.source_at))
    others = [(name, _stamp_of(name)) for name in map(str, file.paths[1:])]
    return SideFile(path, stack.source_at(0), stack, ((str(path), stamp), *others))


if hasattr(os, "register_at_fork"):
    # A child would share each open file's position with its parent.
    os.register_at_fork(after_in_child=_kept_open.cache_clear)
