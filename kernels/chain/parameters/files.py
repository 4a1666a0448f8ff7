"""A parameter that is another image."""

import os
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from tileloupe.kernels.chain.parameters.base import Parameter
from tileloupe.kernels.errors import FilterError
from tileloupe.tiles.errors import ImageError
from tileloupe.tiles.image import ImageFile, identity_of
from tileloupe.tiles.limits import Limits
from tileloupe.tiles.source import Source


@dataclass(frozen=True)
class SideFile:
    """An image file that a filter reads beside its input, such as a flat frame."""

    path: Path
    source: Source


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
            return SideFile(path, _opened(path))
        except (ImageError, RuntimeError) as error:
            raise FilterError(f"{self.name}: {error}") from error

    def plain(self, value: SideFile | None) -> str:
        return str(value.path) if value else ""


def _opened(path: Path) -> Source:
    # It is read beside the image, and only once for each of its tiles.
    limits = Limits.from_environment().shared_among(4)
    file, source = _kept_open(path, _version_of([path]), limits)
    if _version_of(file.paths) != tuple(file.identity):  # Another member of its set has changed.
        _kept_open.cache_clear()
        _, source = _kept_open(path, _version_of([path]), limits)
    return source


def _version_of(paths: Iterable[Path]) -> Hashable:
    try:
        return tuple(identity_of(paths))
    except (OSError, ValueError, RuntimeError):  # Opening it will say what is wrong.
        return None


@lru_cache(maxsize=4)
def _kept_open(path: Path, _version: Hashable, limits: Limits) -> tuple[ImageFile, Source]:
    """Open each version of a file once, so that what is cached for its source is found again."""
    file = ImageFile(path, limits)
    return file, file.stack().source_at(0)


if hasattr(os, "register_at_fork"):
    # A child would share each open file's position with its parent.
    os.register_at_fork(after_in_child=_kept_open.cache_clear)
