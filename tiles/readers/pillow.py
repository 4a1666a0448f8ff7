"""GIF, animated WebP and text PBM, which OpenImageIO reads wrongly or not at all."""

from collections.abc import Callable
from dataclasses import replace
from io import BufferedReader
from pathlib import Path
from threading import Lock
from typing import BinaryIO

import numpy as np
from PIL.GifImagePlugin import GifImageFile
from PIL.ImageFile import ImageFile
from PIL.PpmImagePlugin import PpmImageFile
from PIL.WebPImagePlugin import WebPImageFile

from tileloupe.tiles.errors import ImageError
from tileloupe.tiles.grid import Rect
from tileloupe.tiles.metadata import Metadata
from tileloupe.tiles.pixels import PixelFormat, Pixels
from tileloupe.tiles.readers.candidate import Candidate
from tileloupe.tiles.readers.convert import fitting_profile
from tileloupe.tiles.readers.notes import with_dropped, with_info, with_pnm_comments
from tileloupe.tiles.readers.raw import CUT_OFF, ByteStream, FileBytes
from tileloupe.tiles.series import Contents, Raster, Series, pages

_EXTENSION, _FRAME, _GRAPHIC_CONTROL = b"!", b",", b"\xf9"
_APPLICATION, _PLAIN_TEXT = b"\xff", b"\x01"
_OF_TIMING = b"NETSCAPE2.0", b"ANIMEXTS1.0"
_IS_ANIMATED = 2
_BUFFER_BYTES = 2**18
_XMP = b"XMP DataXMP"


class _PillowRaster(Raster):
    def __init__(self, picture: ImageFile, lock: Lock, index: int, mode: str) -> None:
        self._picture, self._lock, self._index, self._mode = picture, lock, index, mode
        self.size = self.chunk_size = picture.size

    def decode(self, chunk: Rect) -> Pixels:
        with self._lock:
            self._picture.seek(self._index)
            return np.atleast_3d(np.asarray(self._picture.convert(self._mode)))


def read(candidate: Candidate) -> Contents | None:
    """None for a still WebP."""
    path, start = candidate.path, candidate.start
    if not start.startswith(b"RIFF"):
        return _read_gif(path) if start.startswith(b"GIF") else _read_text_bitmap(path)
    if int.from_bytes(start[4:8], "little") + 7 > path.stat().st_size:
        raise ImageError(CUT_OFF)
    return _read_webp(path) if start[12:16] == b"VP8X" and start[20] & _IS_ANIMATED else None


def _stream(path: Path) -> BufferedReader:
    return BufferedReader(ByteStream(FileBytes(path)), _BUFFER_BYTES)


def _read_gif(path: Path) -> Contents:
    frames, is_transparent, extensions = _walk_gif(path)
    # XMP's bytes serve as their own block lengths, and a trailer of 1, 255, 254... ends them.
    xmp = extensions.pop(_XMP, b"").partition(b"\x01\xff\xfe")[0] or None
    names = (name.decode("latin-1") for name in extensions if name not in _OF_TIMING)
    dropped = [f"the GIF extension {name!a}" for name in names]
    contents = _contents(
        "GIF", GifImageFile(_stream(path)), frames, "RGBA" if is_transparent else "RGB"
    )
    return _described(contents, lambda found: with_dropped(replace(found, xmp=xmp), dropped))


def _read_webp(path: Path) -> Contents:
    picture = WebPImageFile(_stream(path))
    return _contents("WebP", picture, picture.n_frames, "RGBA" if picture.mode == "RGBA" else "RGB")


def _read_text_bitmap(path: Path) -> Contents:
    contents = _contents("PNM", PpmImageFile(_stream(path)), 1, "L")
    return _described(contents, lambda found: with_pnm_comments(found, path))


def _described(contents: Contents, complete: Callable[[Metadata], Metadata]) -> Contents:
    (series,) = contents.series
    return replace(contents, series=[replace(series, metadata=complete(series.metadata))])


def _contents(kind: str, picture: ImageFile, frames: int, mode: str) -> Contents:
    lock = Lock()
    profile, dropped = fitting_profile(picture.info.get("icc_profile"), is_rgb=True)
    found = Metadata(is_rgb=mode != "L", icc_profile=profile, dropped=dropped)
    series = Series(
        format=PixelFormat.of_type(np.uint8, len(mode)),
        level_sizes=(picture.size,),
        raster=lambda frame, _level: _PillowRaster(picture, lock, frame, mode),
        axes=pages(frames, "T"),
        metadata=with_info(found, picture),
    )
    return Contents(kind, [series], picture.close)


def _walk_gif(path: Path) -> tuple[int, bool, dict[bytes, bytes]]:
    """Count the frames, and look for transparency and for extensions that Pillow passes over.

    Pillow would not tell of a missing end either.
    """
    frames, is_transparent, extensions = 0, False, {}
    with path.open("rb") as file:
        _skip_palette(file, _take(file, 13)[10])
        while (kind := file.read(1)) in (_EXTENSION, _FRAME, b"\0"):
            if kind == b"\0":
                continue
            if kind == _FRAME:
                frames += 1
                _skip_palette(file, _take(file, 9)[8])
            label, blocks = _take(file, 1), []
            while block := _take(file, _take(file, 1)[0]):
                if kind == _EXTENSION:
                    blocks.append(block)
                # Later frames use transparency to leave earlier pixels standing, which hides none.
                if kind == _EXTENSION and label == _GRAPHIC_CONTROL:
                    clears = block[0] >> 2 & 7 == 2
                    is_transparent |= bool(block[0] & 1) and (clears or not frames)
            if blocks and label in (_APPLICATION, _PLAIN_TEXT):
                name = blocks[0][:11] if label == _APPLICATION else b"plain text"
                extensions[name] = b"".join(bytes([len(each)]) + each for each in blocks[1:])
    if not frames:
        raise ImageError(CUT_OFF)
    return frames, is_transparent, extensions


def _take(file: BinaryIO, count: int) -> bytes:
    content = file.read(count)
    if len(content) < count:
        raise ImageError(CUT_OFF)
    return content


def _skip_palette(file: BinaryIO, flags: int) -> None:
    if flags & 0x80:
        _take(file, 3 << (flags & 7) + 1)
