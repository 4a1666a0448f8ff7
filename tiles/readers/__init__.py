"""A reader for each file format. A file's content chooses among them, and not its name."""

import re
from io import BytesIO
from pathlib import Path

from tileloupe.tiles.errors import ImageError, cause_of
from tileloupe.tiles.readers.raw import CUT_OFF
from tileloupe.tiles.readers.size_limits import refuse_oversize
from tileloupe.tiles.series import Contents

ENDINGS = (
    *("png", "apng", "jpg", "jpeg", "webp", "gif", "bmp", "pnm", "pbm", "pgm", "ppm", "pfm"),
    *("exr", "npy", "tif", "tiff", "btf", "tf2", "tf8", "gtiff", "ptif", "ptiff"),
    *("svs", "ndpi", "scn", "qptiff", "bif", "avs", "lsm", "stk", "gel"),
)
"""A file with one of these counts as an image, even if it is damaged."""
OTHER_ENDINGS = (
    *("jpe", "jfif", "jif", "jfi", "jp2", "j2k", "j2c", "jph", "jxl", "dib", "ico", "tga", "tpic"),
    *("hdr", "rgbe", "dpx", "cin", "dds", "fits", "iff", "psd", "psb", "pdd", "pic", "rla"),
    *("sgi", "rgb", "rgba", "bw", "int", "inta", "sxr", "mxr", "tx", "env", "sm", "vsm", "z"),
    "zfile",
)
"""These open too, but many are also the endings of files that are no images."""
_TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_NPY_SIGNATURE = b"\x93NUMPY"
_WEBP_ANIMATION_FLAG = 2
_SIGNATURES = re.compile(
    rb"II[*+]\0|MM\0[*+]|\x89PNG|\xff\xd8\xff|GIF8[79]a|RIFF....WEBP|BM....\0{4}|P[1-6fF]\s[\d#]"
    rb"|v/1\x01|\x93NUMPY",
    re.DOTALL,
)


def read_contents(path: Path, decode_limit: int) -> Contents:
    """Reads headers, but no more pixels than it takes to tell that the file is whole."""
    try:
        contents = _contents(path, decode_limit)
        try:
            for series in contents.series:
                refuse_oversize(series, decode_limit)
        except BaseException:
            contents.close()
            raise
    except Exception as error:  # Ours, or whatever a codec makes of a strange file.
        raise ImageError(f"cannot open {path}: {cause_of(error)}") from error
    return contents


def _contents(path: Path, decode_limit: int) -> Contents:
    if path.exists() and not path.is_file():
        raise ImageError("it is a folder or a device; name an image file")
    with path.open("rb") as file:
        signature = file.read(32)
    if not signature:
        raise ImageError("the file is empty")
    # Each codec loads on first use: together they take longer than the window takes to appear.
    if signature.startswith(_NPY_SIGNATURE):
        from tileloupe.tiles.readers import npy

        return npy.read(path)
    if signature.startswith(_TIFF_SIGNATURES):
        from tileloupe.tiles.readers import tiff

        if contents := tiff.read(path):
            return contents
    is_webp = signature.startswith(b"RIFF") and signature[8:12] == b"WEBP"
    if is_webp and int.from_bytes(signature[4:8], "little") + 7 > path.stat().st_size:
        raise ImageError(CUT_OFF)
    is_animated = is_webp and signature[12:16] == b"VP8X" and signature[20] & _WEBP_ANIMATION_FLAG
    is_gif = signature.startswith(b"GIF8")
    if is_animated or is_gif or re.match(rb"P1\s+[\d#]", signature):
        from tileloupe.tiles.readers import pillow

        read = pillow.read_gif if is_gif else pillow.read_text_bitmap
        return pillow.read_webp(path) if is_webp else read(path)
    from tileloupe.tiles.readers import oiio

    contents = oiio.read(path, signature[:8], decode_limit)
    return tiff.described(path, contents) if signature.startswith(_TIFF_SIGNATURES) else contents


def looks_like_image(path: Path) -> bool:
    """By its name or its first bytes, so that a damaged image counts and a note beside it not."""
    if path.suffix.lower().removeprefix(".") in ENDINGS:
        return True
    try:
        with path.open("rb") if path.is_file() else BytesIO() as file:
            start = file.read(12)
    except OSError:
        return False
    # GDAL keeps an image's overviews and mask in TIFFs beside it.
    return bool(_SIGNATURES.match(start)) and path.suffix.lower() not in (".ovr", ".msk")
