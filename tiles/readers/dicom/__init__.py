"""DICOM files and folders. pydicom parses the headers, and imagecodecs decodes the frames.

This module tells DICOM from the rest without loading either.
"""

import re
from collections.abc import Sequence
from pathlib import Path

from tileloupe.tiles.errors import ImageError
from tileloupe.tiles.readers import ENDINGS, looks_like_image
from tileloupe.tiles.readers.candidate import Candidate
from tileloupe.tiles.readers.formats import ending_of
from tileloupe.tiles.series import Contents

# With no preamble, a file starts with one of the first elements of group 2 or 8.
_SIGNATURE = re.compile(
    rb".{128}DICM|(DICM)?\x02\0[\0-\x10]\0(UL|OB|UI)"
    rb"|\x08\0[\0-\x18]\0(UL|CS|DA|UI|.\0\0\0)|\0\x08\0[\0-\x18](UL|CS|DA|UI)",
    re.DOTALL,
)
_SIGNATURE_BYTES = 132
_OWN_ENDINGS = "dcm", "dicom", "ima"


def read(candidate: Candidate) -> Contents | None:
    if candidate.is_folder:
        paths = _members(candidate.path)
    else:
        paths = [candidate.path] if _SIGNATURE.match(candidate.start) else []
    if not paths:
        return None

    from tileloupe.tiles.readers.dicom import contents

    return contents.of_folder(paths) if candidate.is_folder else contents.of_file(candidate.path)


def read_together(paths: Sequence[Path]) -> Contents | None:
    """Sorted into series as a folder's files are. None if no two of them belong together."""
    if any(map(_is_named_as_another_kind, paths)):
        return None

    from tileloupe.tiles.readers.dicom import contents

    found = contents.of_folder(paths)
    return found if found and len(found.series) < len(paths) else None


def is_series_folder(folder: Path) -> bool:
    """Whether its files are slices or parts of a slide, and not each an image of its own."""
    try:
        return bool((paths := _members(folder)) and read_together(paths))
    except (ImageError, OSError, ModuleNotFoundError):  # Each file will then tell of it.
        return False


def _is_named_as_another_kind(path: Path) -> bool:
    return ending_of(path) in ENDINGS and ending_of(path) not in _OWN_ENDINGS


def _members(folder: Path) -> list[Path]:
    """A folder's DICOM files, unless most of its images are of other kinds."""
    members: list[Path] = []
    strays: list[Path] = []
    other_images = 0
    for path in folder.iterdir():
        if path.name.startswith(".") or path.name.upper() == "DICOMDIR":
            continue
        if _is_named_as_another_kind(path):
            other_images += 1
        elif path.is_file():
            (members if _SIGNATURE.match(_start_of(path)) else strays).append(path)
    if not members:
        return []
    # A stray that is named like the members is one of them, and damaged.
    patterns = set(map(_name_pattern, members))
    damaged = {
        each
        for each in strays
        if ending_of(each) in _OWN_ENDINGS or _name_pattern(each) in patterns
    }
    other_images += sum(looks_like_image(each) for each in strays if each not in damaged)
    return sorted([*members, *damaged]) if len(members) >= other_images else []


def _name_pattern(path: Path) -> str:
    return re.sub(r"\d+", "0", path.name)


def _start_of(path: Path) -> bytes:
    try:
        with path.open("rb", buffering=0) as file:
            return file.read(_SIGNATURE_BYTES)
    except OSError:
        return b""
