"""Telling a JPEG's harmless quirks from lost pixels."""

SIGNATURE = b"\xff\xd8\xff"
_QUIRKS = ("Invalid SOS parameters", "extraneous bytes", "unknown JFIF revision", "Unknown Adobe")
_MARKER, _START_OF_SCAN, _END_OF_IMAGE = b"\xff", 0xDA, b"\xff\xd9"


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
