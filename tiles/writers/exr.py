"""EXR in scan lines. OpenImageIO would round integer channels, and alter attributes."""

import struct
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, cast

import numpy as np

from tileloupe.tiles import exr
from tileloupe.tiles.background import in_parallel
from tileloupe.tiles.grid import Rect, divide_up
from tileloupe.tiles.metadata import Attribute, Metadata
from tileloupe.tiles.pixels import PixelFormat, Pixels, quantize
from tileloupe.tiles.writers.base import RowWriter, Target

_CODES_AND_ROWS = {"none": (0, 1), "zip": (3, 16), "piz": (4, 32)}
_LONGEST_NAME = 255
_ZIP_LEVEL = 4
_CHUNK_START = struct.Struct("<2i")


class ExrWriter(RowWriter):
    @staticmethod
    def kept(targets: Sequence[Target], name: str) -> list[Metadata]:
        (target,) = targets
        found = target.metadata
        has_own_names = list(found.channel_names) == channel_names(target)
        return [
            Metadata(
                name=found.name,
                channel_names=found.channel_names if has_own_names else (),
                is_linear=found.is_linear,
                dpi=found.dpi,
                pixel_aspect=found.pixel_aspect,
                texts=found.texts,
                exr_attributes=found.exr_attributes,
            )
        ]

    def __init__(self, path: Path, targets: Sequence[Target], compression: str, name: str) -> None:
        super().__init__(path, targets, compression, name)
        (target,) = targets
        names, layout = channel_names(target), target.format
        types = target.metadata.channel_types or (layout.dtype.name,) * layout.channels
        self._channels = sorted(
            zip(map(exr.word, names), types, range(len(names)), strict=True),
        )
        self._compression, self._area = compression, target.bounds.moved(*target.metadata.origin)
        own = [exr.note_on(names, layout.has_alpha, layout.associated)]
        if layout.is_float and not target.metadata.is_linear:
            own.append(exr.NOT_LINEAR)
        self._header = self._header_for(self._area, compression, *own, *_notes(target.metadata))
        self._offsets: list[int] = []
        self._file = path.open("wb")
        chunks = divide_up(target.height, _CODES_AND_ROWS[compression][1])
        self._file.seek(len(self._header) + 8 * chunks)

    def _header_for(self, area: Rect, compression: str, *notes: Attribute) -> bytes:
        channels = b"".join(
            name + struct.pack("<i4x2i", exr.SAMPLE_TYPES.index(dtype), 1, 1)
            for name, dtype, _ in self._channels
        )
        window = struct.pack("<4i", area.x, area.y, area.right - 1, area.bottom - 1)
        usual = (
            Attribute("displayWindow", "box2i", window),
            _number("pixelAspectRatio", 1),
            Attribute("screenWindowCenter", "v2f", bytes(8)),
            _number("screenWindowWidth", 1),
        )
        of_layout = (
            Attribute("channels", "chlist", channels + b"\0"),
            Attribute("compression", "compression", bytes([_CODES_AND_ROWS[compression][0]])),
            Attribute("dataWindow", "box2i", window),
            Attribute("lineOrder", "lineOrder", b"\0"),
        )
        # A text from another format may have the name of a standard attribute, but not its type.
        types = {each.name: each.type for each in usual}
        fitting = (each for each in notes if types.get(each.name, each.type) == each.type)
        return exr.packed_header({a.name: a for a in (*usual, *fitting, *of_layout)}.values())

    def write_rows(self, top: int, rows: Pixels) -> None:
        planes = [_bytes_of(rows[..., place], dtype) for _, dtype, place in self._channels]
        lines, area = np.hstack(planes), self._area._replace(y=self._area.y + top, height=len(rows))
        for chunk in self._chunks(lines, area, self._compression):
            self._offsets.append(self._file.tell())
            self._file.write(chunk)

    def _chunks(self, lines: Pixels, area: Rect, compression: str) -> list[bytes]:
        if compression == "piz":
            return list(self._piz_chunks(lines, area))
        step = _CODES_AND_ROWS[compression][1]
        parts = [lines[first : first + step] for first in range(0, len(lines), step)]
        contents = in_parallel(_zipped, parts) if compression == "zip" else map(bytes, parts)
        return [
            _CHUNK_START.pack(area.y + step * number, len(content)) + content
            for number, content in enumerate(contents)
        ]

    def _piz_chunks(self, lines: Pixels, area: Rect) -> Iterator[bytes]:
        """OpenImageIO keeps every bit when it copies a file, so each band becomes one."""
        import OpenImageIO as oiio

        header, chunks = self._header_for(area, "none"), self._chunks(lines, area, "none")
        offsets = len(header) + 8 * len(chunks) + len(chunks[0]) * np.arange(len(chunks))
        with TemporaryDirectory() as folder:
            plain, packed = Path(folder, "plain.exr"), Path(folder, "packed.exr")
            plain.write_bytes(b"".join((header, offsets.astype("<u8").tobytes(), *chunks)))
            source = cast(Any, oiio.ImageInput.open(str(plain)))
            output, spec = cast(Any, oiio.ImageOutput.create("openexr")), source.spec(0, 0)
            spec.attribute("compression", "piz")
            is_copied = output.open(str(packed), spec) and output.copy_image(source)
            source.close()
            if not (output.close() and is_copied):
                raise OSError(output.geterror().partition("\n")[0])
            with packed.open("rb") as file:
                exr.read_headers(file)
                count = divide_up(len(lines), _CODES_AND_ROWS["piz"][1])
                file.seek(8 * count, 1)
                for _ in range(count):
                    size = int.from_bytes((start := file.read(_CHUNK_START.size))[4:], "little")
                    if not size or len(content := file.read(size)) < size:
                        raise OSError(f"there is no room in {Path(folder).parent} to compress it")
                    yield start + content

    def finish(self) -> None:
        self._file.seek(0)
        self._file.write(self._header + np.array(self._offsets, "<u8").tobytes())
        self._file.flush()

    def close(self) -> None:
        self._file.close()


def _bytes_of(plane: Pixels, dtype: str) -> Pixels:
    samples = quantize(plane, PixelFormat.of_type(dtype, 1))
    return np.ascontiguousarray(samples, samples.dtype.newbyteorder("<")).view(np.uint8)


def _zipped(lines: Pixels) -> bytes:
    """Even bytes before odd ones, each as its difference from the last. Kept only if smaller."""
    plain = lines.ravel()
    apart = np.concatenate([plain[::2], plain[1::2]])
    apart[1:] = np.diff(apart) + np.uint8(128)
    packed = zlib.compress(apart.data, _ZIP_LEVEL)
    return packed if len(packed) < plain.size else plain.tobytes()


def _number(name: str, value: float) -> Attribute:
    return Attribute(name, "float", struct.pack("<f", value))


def _notes(metadata: Metadata) -> Iterator[Attribute]:
    for name, text in (*metadata.texts, ("name", metadata.name)):
        if text and name not in ("type", "version", "tiles", "chunkCount"):
            yield Attribute(name, "string", text.encode(errors="surrogateescape"))
    if dpi := metadata.dpi:
        yield from (_number("xDensity", dpi[0]), _number("pixelAspectRatio", dpi[1] / dpi[0]))
    elif metadata.pixel_aspect:
        yield _number("pixelAspectRatio", metadata.pixel_aspect)
    yield from metadata.exr_attributes


def channel_names(target: Target) -> list[str]:
    layout, own = target.format, target.metadata.channel_names
    count = layout.colour_channels
    are_distinct = len(set(own)) == len(own) == layout.channels
    if are_distinct and all(0 < len(name.encode()) <= _LONGEST_NAME for name in own):
        return list(own)
    # The format sorts channels by name, so numbers are padded.
    names = [f"channel{number:0{len(str(count))}}" for number in range(count)]
    if count == 1 or target.metadata.is_rgb:
        names[:3] = "Y" if count == 1 else "RGB"
    return [*names, "A"] if layout.has_alpha else names
