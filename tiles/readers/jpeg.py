"""What OpenImageIO leaves undone for JPEG: telling harmless quirks from lost pixels, and notes."""

from pathlib import Path

from tileloupe.tiles.metadata import Metadata
from tileloupe.tiles.readers import notes

SIGNATURE = b"\xff\xd8\xff"
_QUIRKS = ("Invalid SOS parameters", "extraneous bytes", "unknown JFIF revision", "Unknown Adobe")
_MARKER, _START_OF_SCAN, _END_OF_IMAGE = b"\xff", 0xDA, b"\xff\xd9"
_READ_SEGMENTS = b"JFIF\0", b"Exif\0", b"http://ns.adobe.com/xap/", b"ICC_PROFILE\0", b"Adobe"
_SEGMENT_NAMES = {
    b"Photoshop 3.0": "the IPTC and Photoshop record",
    b"MPF": "every further picture",
}


def described(found: Metadata, path: Path) -> Metadata:
    from PIL.JpegImagePlugin import JpegImageFile

    try:
        with JpegImageFile(str(path)) as picture:
            info, segments = dict(picture.info), picture.applist
    except Exception:  # Pillow reads fewer kinds of JPEG than OpenImageIO does.
        return notes.with_dropped(found, ["whatever it holds beside its pixels"])
    info["comment"] = b"\n".join(content for kind, content in segments if kind == "COM")
    x, y = info.get("jfif_density", (1, 1))
    found = notes.with_density(found, x, y, {1: "in", 2: "cm"}.get(info.get("jfif_unit", 0)))
    others = [
        _SEGMENT_NAMES.get(content.partition(b"\0")[0], f"an {kind} segment")
        for kind, content in segments
        if kind != "COM" and not content.startswith(_READ_SEGMENTS)
    ]
    return notes.with_dropped(notes.with_blocks(found, info), others)


def is_harmless(warning: str) -> bool:
    return any(quirk in warning for quirk in _QUIRKS)


def reaches_its_end(content: bytes) -> bool:
    """libjpeg reports only its first warning, which could hide that the file is cut off too."""
    position = 2
    # Segments are stepped over, since a thumbnail inside one has an end marker of its own.
    while 0 <= (position := content.find(_MARKER, position)) < len(content) - 4:
        kind = content[position + 1]
        if kind == _START_OF_SCAN:
            return content.find(_END_OF_IMAGE, position) >= 0
        is_padding = kind in (0, 0xFF)
        position += 1 if is_padding else 2 + int.from_bytes(content[position + 2 : position + 4])
    return False
