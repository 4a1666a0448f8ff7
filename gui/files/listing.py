"""The files that paging goes through: those opened together, or else the images of a folder."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from tileloupe.tiles.cancelling import Token
from tileloupe.tiles.errors import ImageError
from tileloupe.tiles.folder import images_beside
from tileloupe.tiles.image import identity_of


@dataclass(frozen=True)
class Listing:
    """Some files in the order of paging."""

    files: tuple[Path, ...] = ()
    folder: Path | None = None
    """Given if they are the images of that folder."""
    identity: object = None
    """The folder's `identity_of`, as it was listed."""

    @cached_property
    def rows(self) -> dict[Path, int]:
        return {path: row for row, path in enumerate(self.files)}

    @property
    def is_current(self) -> bool:
        return not self.folder or _identity(self.folder) == self.identity


def listing_beside(path: Path, _token: Token) -> Listing:
    """It has the file itself, even if that is gone or does not look like an image."""
    folder, files = path.parent, [path]
    identity = _identity(folder)
    with suppress(ImageError):
        files = images_beside(path)
    return Listing(tuple(files), folder, identity)


def _identity(folder: Path) -> object:
    try:
        return identity_of([folder])
    except OSError:
        return None
