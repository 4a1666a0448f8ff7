"""Resolution, Exif, XMP and texts of ordinary pictures, and the names of all else in them."""

import math
import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tileloupe.tiles.metadata import Metadata

if TYPE_CHECKING:
    from PIL.ImageFile import ImageFile

_INCHES = {"in": 1, "inch": 1, "cm": 1 / 2.54, "m": 1 / 0.0254}
_EXIF_UNITS = {2: "in", 3: "cm"}
_KEYWORDS = {
    "DocumentName": "Title",
    "ImageDescription": "Description",
    "Artist": "Author",
    "Copyright": "Copyright",
}
_READ_FROM_SPEC = (
    *("XResolution", "YResolution", "ResolutionUnit", "PixelAspectRatio", "ICCProfile"),
    *("Orientation", "Software", "compression", "planarconfig", "YCbCrSubsampling", *_KEYWORDS),
)
_OF_LAYOUT_IN_SPEC = ("oiio:", "ICCProfile:", "bmp:", "pnm:", "tiff:", "targa:", "dpx:Pack")
_READ_FROM_INFO = ("icc_profile", "exif", "xmp", "comment", "version", "transparency", "background")
_OF_TIMING = ("duration", "loop", "timestamp", "extension")
_PNM_HEADER_BYTES = 2**16
_PNM_WORD = re.compile(rb"#([^\r\n]*)|[^\s#]+")
TIMING = "the timing of its frames"


def with_dropped(found: Metadata, dropped: Iterable[str]) -> Metadata:
    return replace(found, dropped=tuple(dict.fromkeys((*found.dropped, *dropped))))


def with_density(found: Metadata, x: float, y: float, unit: str | None) -> Metadata:
    """Pixels to the unit, across and down. With no unit, they only give a pixel's shape."""
    if not all(0 < each < math.inf for each in (x, y)):
        return found
    if unit not in _INCHES:
        return replace(found, pixel_aspect=y / x) if x != y else found
    inches = _INCHES[unit]
    # A whole number of dots to the inch is seldom a whole number to the metre.
    across, down = (
        round(each / inches) if unit == "m" and round(round(each / inches) * inches) == each
        else each / inches
        for each in (x, y)
    )  # fmt: skip
    return replace(found, dpi=(across, down), pixel_aspect=None)


def with_exif(found: Metadata, content: bytes) -> Metadata:
    from PIL import Image
    from PIL.ExifTags import Base

    from tileloupe.tiles.readers.exif import portable_exif

    exif = Image.Exif()
    try:
        exif.load(content)
        kept, dropped = portable_exif(exif)
        if not found.dpi and Base.XResolution in exif:
            x, y = (float(exif.get(tag, 0)) for tag in (Base.XResolution, Base.YResolution))
            found = with_density(
                found, x, y or x, _EXIF_UNITS.get(exif.get(Base.ResolutionUnit, 2))
            )
    except Exception:  # Pillow refuses with whatever error the damage leads to.
        return with_dropped(found, ["the damaged Exif"])
    return with_dropped(replace(found, exif=kept), dropped)


def with_info(found: Metadata, picture: "ImageFile") -> Metadata:
    """From what Pillow has found in a GIF or a WebP."""
    found = with_blocks(found, picture.info)
    others = [str(key) for key in picture.info if key not in (*_READ_FROM_INFO, *_OF_TIMING)]
    if getattr(picture, "is_animated", False):
        others.append(TIMING)
    return with_dropped(found, others)


def with_blocks(found: Metadata, info: dict[Any, Any]) -> Metadata:
    if comment := info.get("comment"):
        found = replace(found, texts=(("Comment", comment.decode(errors="surrogateescape")),))
    found = replace(found, xmp=info.get("xmp") or None)
    return with_exif(found, info["exif"]) if info.get("exif") else found


def with_pnm_comments(found: Metadata, path: Path) -> Metadata:
    with path.open("rb") as file:
        start = file.read(_PNM_HEADER_BYTES)
    # The header has the kind and the size, and then a maximum unless it is a bitmap's.
    lines, words_left = [], 3 if start[:2] in (b"P1", b"P4") else 4
    for word in _PNM_WORD.finditer(start):
        if word[1] is not None:
            lines.append(word[1].strip())
        elif not (words_left := words_left - 1):
            break
    return with_blocks(found, {"comment": b"\n".join(lines).strip()})


def with_attributes(found: Metadata, spec: Any) -> Metadata:
    """From OpenImageIO, for a format that nothing here knows better."""
    values = {each.name: each.value for each in spec.extra_attribs}
    x, y = (spec.get_float_attribute(f"{axis}Resolution") for axis in "XY")
    found = with_density(found, x, y, values.get("ResolutionUnit"))
    if not found.dpi:
        found = with_density(found, 1, spec.get_float_attribute("PixelAspectRatio"), None)
    texts = tuple((word, str(values[name])) for name, word in _KEYWORDS.items() if values.get(name))
    others = [
        name
        for name in values
        if not (name in _READ_FROM_SPEC or name.startswith(_OF_LAYOUT_IN_SPEC))
    ]
    dropped = [f"what it says of {', '.join(others)}"] if others else []
    return with_dropped(replace(found, texts=texts), dropped)


def turned(found: Metadata) -> Metadata:
    """For an image whose rows become columns when it is set upright."""
    aspect = found.pixel_aspect
    return replace(found, dpi=found.dpi and found.dpi[::-1], pixel_aspect=aspect and 1 / aspect)
