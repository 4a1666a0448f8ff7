"""Opening image files. The content decides the format, not the name."""

import os
from pathlib import Path

from tileloupe.tiles.errors import ImageError
from tileloupe.tiles.readers.decoded import Decoded, upright
from tileloupe.tiles.source import ArraySource, Source

_TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")


def open_image(path: str | os.PathLike[str]) -> Source:
    """Decode the first image in a file. Raises ImageError, naming the file and the cause."""
    path = Path(path)
    try:
        decoded = _decode(path)
        return ArraySource(
            upright(decoded.pixels, decoded.orientation),
            path.name,
            has_alpha=decoded.has_alpha,
            bit_depth=decoded.bit_depth,
        )
    except OSError as error:
        raise ImageError(f"cannot open {path}: {error.strerror or error}") from error
    except MemoryError as error:
        raise ImageError(f"cannot open {path}: not enough memory to decode it") from error
    except Exception as error:  # Ours, or whatever a codec makes of a strange file.
        raise ImageError(f"cannot open {path}: {error}") from error


def _decode(path: Path) -> Decoded:
    # The codecs load on first use: they take longer to import than the window takes to appear.
    from tileloupe.tiles.readers import oiio, png, tiff

    if path.exists() and not path.is_file():
        raise ImageError("it is a folder or a device; name an image file")
    with path.open("rb") as file:
        signature = file.read(8)
    if not signature:
        raise ImageError("the file is empty")
    if signature == png.SIGNATURE:
        png.refuse_damaged(path)
    if signature.startswith(_TIFF_SIGNATURES) and (decoded := tiff.read(path)):
        return decoded
    return oiio.read(path)
