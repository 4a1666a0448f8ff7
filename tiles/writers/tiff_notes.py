"""Resolution, texts, XMP and Exif as TIFF tags."""

import os
import re
import struct
from collections.abc import Iterator
from typing import Any, BinaryIO

from tifffile import TiffPage

from tileloupe.tiles.metadata import Metadata

ExtraTag = tuple[int, int, int, Any, bool]

_ASCII, _LONG, _RATIONALS = 2, 4, (5, 10)
_DESCRIPTION, _SOFTWARE, _XMP = 270, 305, 700
_TEXT_TAGS = {"Title": 269, "Author": 315, "Copyright": 33432}
_DIRECTORIES = 34665, 34853
"""Exif's and GPS's. tifffile refuses them, so each starts as the unused tag before it."""
# Readers would take such a description for a statement about the file's own layout.
_OF_LAYOUT = re.compile(r"\s*(<|\{|ImageJ=|SCIFIO=|Aperio|shape=)")


def are_rational(*numbers: float) -> bool:
    return all(2**-31 < each < 2**31 for each in numbers)


def rational_dpi(found: Metadata) -> tuple[float, float] | None:
    return found.dpi if found.dpi and are_rational(*found.dpi) else None


def resolution(found: Metadata, level: int = 0) -> dict[str, Any]:
    if found.dpi:
        return {"resolution": [each / 2**level for each in found.dpi], "resolutionunit": "INCH"}
    if found.pixel_aspect:
        return {"resolution": (1, found.pixel_aspect), "resolutionunit": "NONE"}
    return {}


def holds_text(keyword: str, text: str) -> bool:
    return keyword in _TEXT_TAGS or (keyword == "Description" and not _OF_LAYOUT.match(text))


def description(found: Metadata) -> str:
    in_exif = str(_exif(found).get(_DESCRIPTION, "")) if found.exif else ""
    text = dict(found.texts).get("Description") or in_exif.encode("latin-1").decode(
        errors="replace"
    )
    return text if holds_text("Description", text) else ""


def tags(found: Metadata) -> list[ExtraTag]:
    """For the first page. `append_exif` must follow."""
    listed = list(_exif_tags(found)) if found.exif else []
    for keyword, text in found.texts:
        if code := _TEXT_TAGS.get(keyword):
            listed.append((code, _ASCII, 0, text.encode(errors="surrogateescape"), True))
    if found.xmp:
        listed.append((_XMP, 1, len(found.xmp), found.xmp, True))
    return list({tag[0]: tag for tag in listed}.values())


def _exif(found: Metadata) -> Any:
    from PIL import Image

    exif = Image.Exif()
    exif.load(found.exif or b"")
    return exif


def _exif_tags(found: Metadata) -> Iterator[ExtraTag]:
    from PIL.TiffImagePlugin import ImageFileDirectory_v2
    from tifffile import TIFF

    typed = ImageFileDirectory_v2()
    for code, value in _exif(found).items():
        if code in _DIRECTORIES:
            yield code - 1, _LONG, 1, 0, True
        elif code not in (_DESCRIPTION, _SOFTWARE, *TIFF.TAG_FILTERED):
            typed[code] = value
            yield code, typed.tagtype[code], *_counted(value, typed.tagtype[code]), True


def _counted(value: Any, kind: int) -> tuple[int, Any]:
    if isinstance(value, str | bytes):
        content = value.encode("latin-1") if isinstance(value, str) else value
        return len(content), content
    values = value if isinstance(value, tuple) else (value,)
    if kind in _RATIONALS:
        return len(values), [part for each in values for part in (each.numerator, each.denominator)]
    return len(values), values


def append_exif(file: BinaryIO, page: TiffPage, found: Metadata) -> None:
    from PIL.TiffImagePlugin import ImageFileDirectory_v2

    from tileloupe.tiles.readers.exif import as_stored

    exif, form = _exif(found), page.parent.tiff
    file.seek(0)
    header = file.read(16)[: 2 * form.offsetsize]
    for code in filter(exif.__contains__, _DIRECTORIES):
        directory = ImageFileDirectory_v2(header, group=code)
        for number, value in exif.get_ifd(code).items():
            directory[number] = as_stored(value)
        end = file.seek(0, os.SEEK_END)
        offset = end + end % 2
        file.write(bytes(offset - end) + directory.tobytes(offset))
        file.seek(page.tags[code - 1].offset)
        file.write(struct.pack(form.tagheaderformat, code, _LONG, 1, struct.pack("=I", offset)))
