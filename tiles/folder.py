"""The images beside a file."""

import re
from pathlib import Path

from tileloupe.tiles.errors import ImageError
from tileloupe.tiles.readers import looks_like_image


def _as_people_sort(path: Path) -> tuple[list[str | int], str]:
    """Numbers count as numbers, so that frame 9 comes before frame 10."""
    parts = re.split(r"([0-9]+)", path.name.casefold())
    return [int(part) if place % 2 else part for place, part in enumerate(parts)], path.name


def _images_in(folder: Path) -> set[Path]:
    try:
        listed = [each for each in folder.iterdir() if not each.name.startswith(".")]
    except OSError as error:
        raise ImageError(f"cannot list {folder}: {error.strerror}") from error
    return {each for each in listed if each.is_file() and looks_like_image(each)}


def first_image_in(folder: Path) -> Path:
    if not (images := _images_in(folder)):
        raise ImageError(f"there is no image in {folder}")
    return min(images, key=_as_people_sort)


def neighbour_of(path: Path, steps: int) -> Path:
    """The image some steps on in the folder, wrapping around. The file itself need not exist."""
    images = _images_in(path.parent)
    ordered = sorted(images | {path}, key=_as_people_sort)
    if len(ordered) == 1:
        raise ImageError(f"there is no other image in {path.absolute().parent}")
    return ordered[(ordered.index(path) + steps) % len(ordered)]
