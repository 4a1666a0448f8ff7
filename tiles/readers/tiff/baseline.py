"""The tags that any TIFF may have: resolution, texts, XMP and Exif."""

import math
import warnings

from tifffile import RESUNIT, TiffPage

from tileloupe.tiles.readers.tiff.findings import (
    Findings,
    resolution,
    size_from_resolution,
    unless_malformed,
)
from tileloupe.tiles.units import convert

DESCRIPTION = 270
_TEXTS = {269: "Title", 315: "Author", 33432: "Copyright"}
_XMP = 700
_EXIF_TEXTS, _EXIF_DIRECTORIES = (271, 272, 306), (34665, 34853)
_RESOLUTION_UNITS = {RESUNIT.INCH: "in", RESUNIT.CENTIMETER: "cm", RESUNIT.MILLIMETER: "mm"}
_RESOLUTION_UNITS[RESUNIT.MICROMETER] = "um"

# Pillow's remarks on odd Exif would land among a command's output.
warnings.filterwarnings("ignore", module=r"PIL\.TiffImagePlugin")


def read_baseline(found: Findings) -> None:
    for part in (_resolution, _texts, _descriptions, _xmp, _exif):
        with unless_malformed:
            part(found)


def is_our_own(page: TiffPage) -> bool:
    return page.software == "tileloupe"


def _resolution(found: Findings) -> None:
    page = found.page
    if is_our_own(page):  # Of a type that OME lacks, it has the pixel size nowhere else.
        found.state(pixel_size=size_from_resolution(page))
    (across, down), size = resolution(page), found.metadata.pixel_size
    unit = _RESOLUTION_UNITS.get(page.tags.valueof("ResolutionUnit", RESUNIT.INCH))
    if across == down == 1:
        return
    if unit is None:
        if across != down and not size:
            found.state(pixel_aspect=down / across)
        return
    # ImageJ counts in its own unit, whatever the tag says.
    sides = (size.x, convert(size.x, size.unit, unit)) if size else ()
    if not any(math.isclose(side * across, 1, rel_tol=0.01) for side in sides):
        per_inch = (round(each * convert(1, "in", unit), 6) for each in (across, down))
        found.state(dpi=tuple(per_inch))


def _texts(found: Findings) -> None:
    for code in _TEXTS.keys() - found.used_tags:
        if isinstance(text := found.page.tags.valueof(code), str):
            found.add_text(_TEXTS[code], text)
            found.used_tags.add(code)


def _descriptions(found: Findings) -> None:
    if DESCRIPTION in found.used_tags:
        return
    texts = [tag.value for tag in found.page.tags.getall(DESCRIPTION) or ()]
    for text in texts:
        is_used = text in found.used_descriptions or text == found.page.shaped_description
        if isinstance(text, str) and not is_used:
            found.add_text("Description", text)
    if all(isinstance(text, str) for text in texts):
        found.used_tags.add(DESCRIPTION)


def _xmp(found: Findings) -> None:
    packet = found.page.tags.valueof(_XMP)
    if isinstance(packet, str | bytes) and _XMP not in found.used_tags:
        found.state(xmp=packet.encode() if isinstance(packet, str) else packet)
        found.used_tags.add(_XMP)


def _exif(found: Findings) -> None:
    page = found.page
    if not any(code in page.tags for code in (*_EXIF_TEXTS, *_EXIF_DIRECTORIES)):
        return
    from PIL import Image

    from tileloupe.tiles.readers.exif import portable_exif

    exif = Image.Exif()
    for code in _EXIF_TEXTS:
        if isinstance(text := page.tags.valueof(code), str):
            exif[code] = text.encode()
    for code in (each for each in _EXIF_DIRECTORIES if each in page.tags):
        with unless_malformed, open(page.parent.filehandle.path, "rb") as file:  # noqa: PTH123
            stored = Image.Exif()
            stored.endian, stored.bigtiff = page.parent.byteorder, page.parent.is_bigtiff
            stored.load_from_fp(file, page.offset)
            if directory := stored.get_ifd(code):
                exif[code] = directory
    content, dropped = portable_exif(exif)
    found.state(exif=content)
    found.used_tags.update(exif)
    for phrase in dropped:
        found.drop(phrase)
