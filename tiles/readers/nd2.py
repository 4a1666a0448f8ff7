"""Nikon's ND2 files. The nd2 package reads the metadata and the map of the file's chunks.

Frames are fetched here, since it gives zeros for a missing one and a memory map for the others.
"""

import math
import struct
import warnings
import zlib
from dataclasses import replace
from functools import partial
from typing import Any

import imagecodecs
import numpy as np

from tileloupe.tiles.cache import PixelCache
from tileloupe.tiles.errors import ImageError
from tileloupe.tiles.grid import Rect
from tileloupe.tiles.limits import MIB
from tileloupe.tiles.metadata import CHANNEL_AXIS, Axis, Metadata, Spacing
from tileloupe.tiles.pixels import PixelFormat, Pixels
from tileloupe.tiles.readers.candidate import Candidate
from tileloupe.tiles.readers.planes import Place, known_pixel_size, known_spacing, plane_series
from tileloupe.tiles.readers.raw import FileBytes, raw_chunk
from tileloupe.tiles.readers.size_limits import refuse_decoding
from tileloupe.tiles.series import Contents, Series
from tileloupe.tiles.units import MICROMETRE

warnings.filterwarnings("ignore", "Duplicate key", module=r"nd2\.")

_SIGNATURE, _LEGACY_SIGNATURE = b"\xda\xce\xbe\x0a", b"\0\0\0\x0cjP  "
_INDEX_MARKS = b"ND2 CHUNK MAP SIGNATURE", b"LABORATORY IMAGING ND BOX MAP"
_CHUNK_HEADER, _TIME_STAMP = struct.Struct("<4sIQ"), struct.Struct("<d")
_POSITION = "P"
_LETTERS = {"TimeLoop": "T", "NETimeLoop": "T", "ZStackLoop": "Z", "XYPosLoop": _POSITION}
_CACHE_BYTES = 96 * MIB


class _Frames:
    """The file's frames by number. Each has the samples of all channels side by side."""

    def __init__(self, file: FileBytes, nd2: Any, decode_limit: int) -> None:
        self.file, self.attributes, self.dtype = file, nd2.attributes, nd2.dtype
        self.size = self.attributes.widthPx, self.attributes.heightPx
        self.samples: int = nd2.components_per_channel
        self.channels: int = self.attributes.componentCount // self.samples
        self.offsets = self._offsets(nd2._rdr.chunkmap)
        self.cache = PixelCache(_CACHE_BYTES, decode_limit)
        pixel_bytes = self.attributes.componentCount * self.dtype.itemsize
        self.is_packed = nd2.is_legacy or self.attributes.compressionType == "lossless"
        self.chunk_size = self.size if self.is_packed else raw_chunk(pixel_bytes)
        self._steps = self.attributes.widthBytes, pixel_bytes, self.dtype.itemsize
        refuse_decoding(math.prod(self.chunk_size) * pixel_bytes, decode_limit)

    def _offsets(self, chunks: Any) -> dict[int, Any]:
        frames = (name for name in chunks if name.startswith(b"ImageDataSeq|"))
        return {int(name.partition(b"|")[2].rstrip(b"!")): chunks[name][0] for name in frames}

    def read(self, number: int, channel: int, chunk: Rect) -> Pixels:
        if number not in self.offsets:
            raise ImageError("this frame is missing; its acquisition may have been stopped")
        return self._channel(number, channel, chunk)

    def _channel(self, number: int, channel: int, chunk: Rect) -> Pixels:
        decode = partial(self._all_channels, number, chunk)
        pixels = self.cache.get((number, chunk), decode) if self.channels > 1 else decode()
        # A colour camera's samples are stored as blue, green and red.
        own = pixels[..., channel * self.samples : (channel + 1) * self.samples]
        return own.take([2, 1, 0], axis=2) if self.samples == 3 else own

    def _all_channels(self, number: int, chunk: Rect) -> Pixels:
        start, count = self._content(number)
        start, count = start + _TIME_STAMP.size, count - _TIME_STAMP.size
        components = self.attributes.componentCount
        if not self.is_packed:
            return self.file.samples(start, self.dtype, self._steps, chunk, components)
        content = zlib.decompressobj().decompress(
            self.file.read(start, count), chunk.height * self._steps[0] + 1
        )
        shape = chunk.height, chunk.width, components
        return np.ndarray(shape, self.dtype, content, 0, self._steps)

    def _content(self, number: int) -> tuple[int, int]:
        """Where a frame's content starts, and its length."""
        offset = self.offsets[number]
        mark, name_bytes, count = _CHUNK_HEADER.unpack(self.file.read(offset, _CHUNK_HEADER.size))
        if mark != _SIGNATURE:
            raise ImageError("it is damaged: a frame is not where the file's index says")
        return offset + _CHUNK_HEADER.size + name_bytes, count

    def time_ms(self, number: int) -> float:
        if number not in self.offsets:
            return math.nan
        stamp = self.file.read(self._content(number)[0], _TIME_STAMP.size)
        return float(_TIME_STAMP.unpack(stamp)[0])


class _LegacyFrames(_Frames):
    """The first version of the format has a JPEG 2000 stream for each channel of each frame."""

    def _offsets(self, chunks: Any) -> dict[int, Any]:
        streams, count = chunks[b"LUNK"], self.channels
        return {n: streams[n * count : (n + 1) * count] for n in range(len(streams) // count)}

    def _channel(self, number: int, channel: int, chunk: Rect) -> Pixels:
        offset = self.offsets[number][channel]
        length = int.from_bytes(self.file.read(offset, 4))
        return np.atleast_3d(imagecodecs.jpeg2k_decode(self.file.read(offset + 8, length - 8)))

    def time_ms(self, number: int) -> float:
        return math.nan


def read(candidate: Candidate) -> Contents | None:
    if not candidate.start.startswith((_SIGNATURE, _LEGACY_SIGNATURE)):
        return None
    from nd2 import ND2File

    file = FileBytes(candidate.path)
    end = file.read(max(file.size - 40, 0), min(file.size, 40))
    if not end.startswith(_INDEX_MARKS):
        raise ImageError("the file is cut off before the index at its end")
    with ND2File(file.path) as nd2:
        if nd2.attributes.compressionType == "lossy":
            raise ImageError(
                "it is an ND2 with lossy compression, which tileloupe does not read; "
                "save it without, or as TIFF"
            )
        frames = (_LegacyFrames if nd2.is_legacy else _Frames)(file, nd2, candidate.decode_limit)
        loops, metadata = nd2.experiment, _metadata(nd2, frames)
    axes = [Axis(_LETTERS.get(loop.type, "I"), loop.count) for loop in loops]
    axes = axes or [Axis("I", len(frames.offsets))]
    numbers = np.arange(math.prod(axis.size for axis in axes)).reshape([size for _, size in axes])
    at = next((at for at, axis in enumerate(axes) if axis.name == _POSITION), None)
    if at is None:
        series = [_series(frames, numbers, axes, metadata)]
    else:
        stage: Any = loops[at].parameters
        names = dict(enumerate(point.name or "" for point in stage.points))
        others = axes[:at] + axes[at + 1 :]
        series = [
            _series(frames, own, others, replace(metadata, name=names.get(position, "")))
            for position, own in enumerate(np.moveaxis(numbers, at, 0))
        ]
    return Contents("ND2", series, frames.cache.clear)


def _series(frames: _Frames, numbers: Any, axes: list[Axis], metadata: Metadata) -> Series:
    """`numbers` has the number of the frame at each place along the axes."""
    planned = numbers.ravel().tolist()
    if (saved := sum(number in frames.offsets for number in planned)) < len(planned):
        caution = f"only {saved} of its {len(planned)} planned frames were saved"
        metadata = replace(metadata, cautions=(*metadata.cautions, caution))
        if axes:  # An experiment that was stopped early ends where it got to.
            begun = [n for n, own in enumerate(numbers) if np.ravel(own)[0] in frames.offsets]
            axes = [axes[0]._replace(size=max(begun, default=0) + 1), *axes[1:]]

    def read_chunk(place: Place, _level: int, chunk: Rect) -> Pixels:
        return frames.read(int(numbers[place[:-1]]), place[-1], chunk)

    layout = PixelFormat.of_type(frames.dtype, frames.samples, has_alpha=False)
    axes = [*axes, Axis(CHANNEL_AXIS, frames.channels)]
    return plane_series(read_chunk, layout, [frames.size], frames.chunk_size, axes, metadata)


def _metadata(nd2: Any, frames: _Frames) -> Metadata:
    cautions: tuple[str, ...] = ()
    try:
        channels = nd2.metadata.channels or []
    except Exception:  # The library trips over some optical settings, which the pixels do not need.
        channels, cautions = [], ("its pixel size and its channels' names could not be read",)
    pixel_size = z_step = time_step = None
    volume = channels[0].volume if channels else None
    if volume and all(volume.axesCalibrated[:2]) and "time" not in volume.axesInterpretation:
        across, down, _ = volume.axesCalibration
        pixel_size = known_pixel_size(across, down, MICROMETRE)
    for at, loop in enumerate(loops := nd2.experiment):
        if loop.type == "ZStackLoop" and loop.count > 1:
            z_step = known_spacing(abs(loop.parameters.stepUm), MICROMETRE)
        elif _LETTERS.get(loop.type) == "T" and loop.count > 1:
            time_step = _time_step(loop, frames, math.prod(each.count for each in loops[at + 1 :]))
    is_rgb = frames.samples == 3
    are_told = len(channels) == frames.channels and (not is_rgb or len(channels) > 1)
    told = [each.channel for each in channels] if are_told else []
    return Metadata(
        channel_names=tuple(each.name for each in told),
        channel_colours=() if is_rgb else tuple(each.color[:3] for each in told),
        is_rgb=is_rgb,
        pixel_size=pixel_size,
        z_step=z_step,
        time_step=time_step,
        cautions=cautions,
        dropped=("the record of the microscope's settings",),
    )


def _time_step(loop: Any, frames: _Frames, frames_between: int) -> Spacing | None:
    """None for an experiment in phases that were planned with different steps."""
    phases = loop.parameters.periods if loop.type == "NETimeLoop" else [loop.parameters]
    if len({phase.periodMs for phase in phases}) != 1:
        return None
    step_ms = phases[0].periodDiff.avg or phases[0].periodMs
    if not step_ms:  # It ran as fast as it could.
        last = loop.count - 1
        step_ms = (frames.time_ms(last * frames_between) - frames.time_ms(0)) / last
    return known_spacing(step_ms / 1000, "s")
