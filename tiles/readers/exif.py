"""Exif, as far as it stays true of an upright, filtered copy."""

from typing import Any

from PIL import Image
from PIL.ExifTags import IFD, Base

# They describe how the old file lay, or hold places within it.
_OF_LAYOUT = (
    *(Base.Orientation, Base.ImageWidth, Base.ImageLength, Base.BitsPerSample, Base.Compression),
    *(Base.PhotometricInterpretation, Base.SamplesPerPixel, Base.PlanarConfiguration),
    *(Base.XResolution, Base.YResolution, Base.ResolutionUnit),
    *(Base.YCbCrPositioning, Base.YCbCrSubSampling, Base.ExifImageWidth, Base.ExifImageHeight),
)
_HEADER = b"Exif\0\0"


def as_stored(value: Any) -> Any:
    """Pillow reads a text's bytes as Latin-1, but would write all beyond ASCII as "?"."""
    return value.encode("latin-1") if isinstance(value, str) and not value.isascii() else value


def portable_exif(exif: Image.Exif) -> tuple[bytes | None, tuple[str, ...]]:
    """The value for `Metadata.exif`, and what had to be left out of it."""
    kept, dropped = Image.Exif(), []
    for code, value in exif.items():
        if code in (IFD.Exif, IFD.GPSInfo):
            directory = value if isinstance(value, dict) else exif.get_ifd(code)
            value = {n: as_stored(v) for n, v in directory.items() if n not in _OF_LAYOUT}
            value.pop(IFD.Interop, None)
            # A maker's note holds offsets into the old file, which would lead nowhere.
            if value.pop(IFD.MakerNote, None):
                dropped.append("the camera maker's Exif note")
        if code not in _OF_LAYOUT and value != {}:
            kept[code] = as_stored(value)
    if exif.get_ifd(IFD.IFD1):
        dropped.append("the Exif thumbnail")
    return kept.tobytes().removeprefix(_HEADER) if len(kept) else None, tuple(dropped)
