"""A video stream as a series: its samples, orientation and timing."""

import statistics
import struct
import threading
from dataclasses import replace

import numpy as np
from av.video.frame import VideoFrame
from av.video.reformatter import VideoReformatter
from av.video.stream import VideoStream

from tileloupe.tiles import cicp
from tileloupe.tiles.errors import ImageError
from tileloupe.tiles.metadata import Axis, Metadata, Spacing
from tileloupe.tiles.pixels import PixelFormat, Pixels
from tileloupe.tiles.readers import notes
from tileloupe.tiles.readers.planes import plane_series
from tileloupe.tiles.readers.video.containers import AVI
from tileloupe.tiles.readers.video.decoder import Decoder
from tileloupe.tiles.readers.video.index import FrameIndex
from tileloupe.tiles.series import Series, is_turned

# By the signs of a, b, c and d in the display matrix, which takes x, y to ax + cy, bx + dy.
_ORIENTATIONS = {(-1, 0, 0, 1): 2, (-1, 0, 0, -1): 3, (1, 0, 0, -1): 4, (0, 1, 1, 0): 5}
_ORIENTATIONS |= {(0, 1, -1, 0): 6, (0, -1, -1, 0): 7, (0, -1, 1, 0): 8}
_PLANAR_DEPTHS = 10, 12, 14
_ALLOWED_JITTER = 0.1


class _Conversion:
    """From frames like the first to samples.

    Grey and RGB keep their values. YUV becomes RGB of 8 or 16 bits, by its stated matrix and range.
    """

    def __init__(self, first: VideoFrame, container: str) -> None:
        self.size, stored = (first.width, first.height), first.format
        bits = max(each.bits for each in stored.components)
        has_alpha = any(each.is_alpha for each in stored.components) and not stored.has_palette
        if "f16" in stored.name or "f32" in stored.name:
            raise ImageError("it is video of floats, which tileloupe does not read; save it as EXR")
        if container == AVI and stored.name == "bgra":  # The fourth byte is often padding.
            has_alpha = bool(first.to_ndarray()[..., 3].any())
        channels, depth = 3 + has_alpha, 16 if bits > 8 else 8
        self._format = (("rgb24", "rgba"), ("rgb48le", "rgba64le"))[bits > 8][has_alpha]
        if stored.has_palette:  # ImageJ and cameras store grey in AVI so.
            colours = np.frombuffer(bytes(first.planes[1]), np.uint8).reshape(-1, 4)[:, :3]
            channels = 1 if (colours == colours[:, :1]).all() else 3
        elif len(stored.components) == 1:
            channels, depth = 1, max(bits, 8)
            self._format = f"gray{bits}le" if bits > 8 else "gray"
        elif stored.is_rgb and bits in _PLANAR_DEPTHS:
            depth, self._format = bits, f"{'gbrap' if has_alpha else 'gbrp'}{bits}le"
        self.layout = PixelFormat.of_type("u2" if bits > 8 else "u1", channels, has_alpha, depth)
        self._of_thread = threading.local()

    def pixels(self, frame: VideoFrame) -> Pixels:
        if (frame.width, frame.height) != self.size:
            raise ImageError(f"the video changes its size to {frame.width}x{frame.height}")
        if not hasattr(self._of_thread, "reformatter"):  # Setting one up takes as long as a frame.
            self._of_thread.reformatter = VideoReformatter()
        converted = self._of_thread.reformatter.reformat(frame, format=self._format)
        return np.atleast_3d(converted.to_ndarray())[..., : self.layout.channels]


def series_of(stream: VideoStream, container: str, index: FrameIndex, decoder: Decoder) -> Series:
    first = decoder.peek(0)
    conversion, orientation = _Conversion(first, container), _orientation(first)
    codec, aspect = stream.codec_context, stream.sample_aspect_ratio
    found = Metadata(
        is_rgb=conversion.layout.colour_channels == 3,
        pixel_aspect=float(aspect) if aspect and aspect != 1 else None,
        png_chunks=cicp.colour_chunks(codec.color_primaries, codec.color_trc),
        dropped=("its sound",) if stream.container.streams.audio else (),
    )
    found = _with_timing(found, stream, container, index)
    return plane_series(
        lambda place, _level, _chunk: conversion.pixels(decoder.frame(*place)),
        conversion.layout,
        [conversion.size],
        conversion.size,
        [Axis("T", len(index.packets))],
        notes.turned(found) if is_turned(orientation) else found,
        orientation,
    )


def _orientation(frame: VideoFrame) -> int:
    if (matrix := frame.side_data.get("DISPLAYMATRIX")) is None:
        return 1
    a, b, _, c, d = np.sign(struct.unpack_from("=5i", bytes(matrix))).tolist()
    return _ORIENTATIONS.get((a, b, c, d), 1)


def _with_timing(
    found: Metadata, stream: VideoStream, container: str, index: FrameIndex
) -> Metadata:
    if len(index.packets) == 1:
        return found
    rate, tick, gaps = stream.guessed_rate, float(stream.time_base or 0), index.gaps()
    if not gaps:
        return replace(found, time_step=Spacing(float(1 / rate), "s") if rate else None)
    step = statistics.fmean(gaps) * tick
    # Times are rounded to ticks, which in an AVI are whole frames.
    rounding = 0 if container == AVI or min(gaps) == 1 else 1
    if max(gaps) - min(gaps) > max(rounding, _ALLOWED_JITTER * min(gaps)):
        span = f"{min(gaps) * tick:.3g} to {max(gaps) * tick:.3g} s"
        caution = f"its frames lie unevenly, {span} apart, so the time step is their mean"
        found = replace(found, cautions=(caution,))
    elif rate and abs(1 / rate - step) * len(gaps) <= tick:
        step = float(1 / rate)
    return replace(found, time_step=Spacing(step, "s"))
