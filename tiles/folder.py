"""The images beside a file."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from tileloupe.tiles.errors import ImageError
from tileloupe.tiles.paths import exists, is_folder
from tileloupe.tiles.readers import looks_like_image


class Numbering(NamedTuple):
    """A file's name, cut at its last number before the ending."""

    before: str
    number: int
    after: str


def numbering_of(path: Path) -> Numbering | None:
    found = re.fullmatch(r"(.*?)([0-9]{1,255})([^0-9]*?(?:\.[^\W\d]\w*)*)", path.name, re.DOTALL)
    return Numbering(found[1], int(found[2]), found[3]) if found else None


def numbered_like(path: Path) -> list[Path]:
    """The files beside it whose names differ only in that number, and itself, in order."""
    if not (own := numbering_of(path)):
        return [path]
    found = ((numbering_of(each), each) for each in _listed(path.parent))
    alike = (each for other, each in found if other and other[::2] == own[::2])
    return sorted({path, *alike}, key=_as_people_sort)


def stack_from(named: Sequence[Path]) -> tuple[Path, ...]:
    """The files that make one stack: those named, a folder's, or those numbered like one file.

    Raises ImageError.
    """
    if len(named) > 1:
        return tuple(sorted(named, key=lambda each: (each.parent, _by_signed_numbers(each))))
    if is_folder(named[0]) and not looks_like_image(named[0]):
        first_image_in(named[0])
        return tuple(sorted(_images_in(named[0]), key=_by_signed_numbers))
    if len(files := numbered_like(named[0])) == 1 and exists(named[0]):
        raise ImageError(f"no file beside {named[0]} is numbered as it is; name the stack's files")
    return tuple(files)


def _by_signed_numbers(path: Path) -> tuple[list[str | int], str]:
    """A dash after a separator is a minus, as in tilt_-30."""
    return _as_people_sort(path, r"((?<=[_= ])-[0-9]+|[0-9]+)")


def _as_people_sort(path: Path, number: str = r"([0-9]+)") -> tuple[list[str | int], str]:
    """Numbers count as numbers, so that frame 9 comes before frame 10."""
    parts = re.split(number, path.name.casefold())
    return [int(part) if place % 2 else part for place, part in enumerate(parts)], path.name


def _listed(folder: Path) -> list[Path]:
    try:
        return [each for each in folder.iterdir() if not each.name.startswith(".")]
    except OSError as error:
        raise ImageError(f"cannot list {folder}: {error.strerror}") from error


def _images_in(folder: Path) -> set[Path]:
    return {each for each in _listed(folder) if exists(each) and looks_like_image(each)}


def first_image_in(folder: Path) -> Path:
    if not (images := _images_in(folder)):
        raise ImageError(f"there is no image in {folder}")
    return min(images, key=_as_people_sort)


def images_beside(path: Path) -> list[Path]:
    """The folder's images in order, with the file itself, which need not exist."""
    return sorted(_images_in(path.parent) | {path}, key=_as_people_sort)


def neighbour_of(path: Path, steps: int) -> Path:
    """The image some steps on in the folder, wrapping around."""
    ordered = images_beside(path)
    if len(ordered) == 1:
        raise ImageError(f"there is no other image in {path.absolute().parent}")
    return ordered[(ordered.index(path) + steps) % len(ordered)]
