"""Pictures that their library decodes in one piece, with all their frames."""

from collections.abc import Callable
from threading import Lock

from tileloupe.tiles.grid import Rect
from tileloupe.tiles.metadata import Metadata
from tileloupe.tiles.pixels import PixelFormat, Pixels
from tileloupe.tiles.readers import notes
from tileloupe.tiles.readers.size_limits import refuse_decoding
from tileloupe.tiles.series import Raster, Series, Size, pages


class WholeFrame(Raster):
    """A frame that is one chunk."""

    def __init__(self, size: Size, decode: Callable[[], Pixels]) -> None:
        self.size = self.chunk_size = size
        self._decode = decode

    def decode(self, chunk: Rect) -> Pixels:
        return self._decode()


def whole_series(
    decode: Callable[[], Pixels],
    size: Size,
    layout: PixelFormat,
    metadata: Metadata,
    *,
    frames: int,
    orientation: int,
    decode_limit: int,
) -> Series:
    """`decode` gives an array of frames, rows, columns and channels. An animation's is kept."""
    refuse_decoding(frames * size[0] * size[1] * layout.pixel_bytes, decode_limit)
    lock, kept = Lock(), list[Pixels]()

    def pixels_of(frame: int) -> Pixels:
        with lock:
            if frames > 1 and not kept:
                kept.extend(decode())
        return kept[frame] if kept else decode()[0]

    return Series(
        format=layout,
        level_sizes=(size,),
        raster=lambda frame, _level: WholeFrame(size, lambda: pixels_of(frame)),
        axes=pages(frames, "T"),
        orientation=orientation,
        metadata=notes.with_dropped(metadata, [notes.TIMING] if frames > 1 else []),
    )
