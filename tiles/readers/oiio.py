"""PNG, JPEG, EXR and the other formats of OpenImageIO's that we have tested."""

import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import OpenImageIO as oiio

from tileloupe.tiles import exr
from tileloupe.tiles.errors import ImageError
from tileloupe.tiles.grid import TILE_SIZE, Rect
from tileloupe.tiles.metadata import Metadata
from tileloupe.tiles.pixels import Group, PixelFormat, Pixels, picked
from tileloupe.tiles.readers import jpeg, notes, png, quirks, radiance
from tileloupe.tiles.readers.candidate import Candidate
from tileloupe.tiles.readers.convert import fitting_profile
from tileloupe.tiles.readers.exr import described
from tileloupe.tiles.readers.formats import TIFF_SIGNATURE
from tileloupe.tiles.readers.raw import CUT_OFF, FileBytes
from tileloupe.tiles.readers.size_limits import refuse_decoding
from tileloupe.tiles.series import Contents, Raster, Series, Size, is_turned, pages

_EXR = "openexr"
_SIGNATURES = {
    "png": rb"\x89PNG",
    "jpeg": rb"\xff\xd8",
    "webp": rb"RIFF....WEBP",
    "bmp": rb"BM",
    "pnm": rb"P[1-6fF][\s#]",
    _EXR: rb"v/1\x01",
    "tiff": TIFF_SIGNATURE,
    "dpx": rb"SDPX|XPDS",
    "cineon": rb"\x80\x2a\x5f\xd7|\xd7\x5f\x2a\x80",
    "hdr": rb"#\?[A-Z]",
    "psd": rb"8BPS",
    "dds": rb"DDS \x7c",
    "sgi": rb"\x01\xda[\0\x01][\x01\x02]",
    "ico": rb"\0\0\x01\0[^\0]\0",
    # It has none, but few values are valid for its kinds of palette and picture, and its depth.
    "targa": rb".[\0\x01][\x01-\x03\x09-\x0b].{13}[\x08\x0f\x10\x18\x20]",
}
"""What is read, under OpenImageIO's names. It misreads some of the others, such as FITS."""
_NOT_UTF_8 = re.compile("[\ud800-\udfff]")
_UNTESTED = {
    "IFF": rb"FOR[48M]....(CIMG|ILBM|PBM )",
    "Softimage's PIC": rb"\x53\x80\xf6\x34",
    "Wavefront's RLA": rb".{26}\xff[\xfd\xfe].{552}\0*(rgb|xyz)",
    "Pixar's zfile": rb"\x2f\x08\x67\xab|\xab\x67\x08\x2f",
}
_HAVE_END_MARKS = ("png", "jpeg", "webp")
_KINDS = {_EXR: "EXR", "webp": "WebP", "cineon": "Cineon", "hdr": "Radiance", "targa": "TGA"}
_TYPES = {"half": "float16", "float": "float32", "double": "float64", "uint": "u4", "int": "i4"}


@dataclass(frozen=True)
class _Layout:
    """What a subimage's header says. Those with an equal one are frames of one series."""

    kind: str
    sizes: tuple[Size, ...]
    tile_rows: int
    types: tuple[str, ...]
    names: tuple[str, ...]
    order: Group
    has_alpha: bool
    associated: Group | None
    orientation: int

    @property
    def dtype(self) -> np.dtype[Any]:
        """It holds every channel's samples exactly."""
        return np.result_type(*set(self.types))


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    """For one use. OpenImageIO complains at exit of any input that is still alive."""
    # Our own limit comes first, and can be raised.
    oiio.attribute("limits:imagesize_MB", 0)
    hints = oiio.ImageSpec()
    hints.attribute("oiio:UnassociatedAlpha", 1)
    with ExitStack() as stack:
        name = str(path)
        if _NOT_UTF_8.search(name):  # It takes no such name, but POSIX has one for an open file.
            name = f"/dev/fd/{stack.enter_context(path.open('rb')).fileno()}"
        file = oiio.ImageInput.open(name, hints)
        if file is None:
            raise ImageError(_explain(oiio.geterror()))
        stack.callback(file.geterror)  # An error that nobody fetched is printed at exit too.
        stack.callback(file.close)
        yield file


def _layout(file: Any, subimage: int) -> _Layout | None:
    specs: list[Any] = []
    while (not specs or file.format_name() == _EXR) and file.seek_subimage(subimage, len(specs)):
        specs.append(file.spec(subimage, len(specs)))
    if not specs:
        return None
    spec = specs[0]
    if spec.deep:
        raise ImageError("it is a deep image; flatten it first")
    types = spec.channelformats or [spec.format] * spec.nchannels
    return _Layout(
        file.format_name(),
        tuple((each.width, each.height) for each in specs),
        spec.tile_height,
        tuple(np.dtype(_TYPES.get(str(each), str(each))).name for each in types),
        tuple(spec.channelnames),
        *_layers(spec, file.format_name()),
        spec.get_int_attribute("Orientation", 1),
    )


def _layers(spec: Any, kind: str) -> exr.Layers:
    if kind == _EXR:
        return exr.layers_of(spec.channelnames, spec.get_string_attribute(exr.NOTE))
    order = sorted(range(spec.nchannels), key=lambda channel: channel == spec.alpha_channel)
    return exr.Layers(tuple(order), len(order) > 1 and spec.alpha_channel in order, None)


class _Subimage(Raster):
    def __init__(self, file: FileBytes, layout: _Layout, subimage: int, level: int) -> None:
        self._file, self._layout, self._place = file, layout, (subimage, level)
        self.size = self.chunk_size = layout.sizes[level]
        if layout.kind == _EXR:
            tile_rows = layout.tile_rows or 1
            self.chunk_size = self.size[0], max(TILE_SIZE // tile_rows, 1) * tile_rows

    def decode(self, chunk: Rect) -> Pixels:
        layout = self._layout
        with self._file.opened(), _opened(self._file.path) as file:
            pixels = self._rows(file, chunk, range(len(layout.names)))
            if "uint32" in layout.types and layout.dtype.kind == "f":  # It scaled them to 1.
                pixels = pixels.astype(layout.dtype)
                for channel in np.flatnonzero(np.equal(layout.types, "uint32")).tolist():
                    alone = self._rows(file, chunk, range(channel, channel + 1), "uint")
                    pixels[..., channel] = alone[..., 0]
        return picked(pixels, layout.order)

    def _rows(self, file: Any, chunk: Rect, channels: range, as_type: str | None = None) -> Pixels:
        spec = file.spec(*self._place)
        is_mixed = len(set(self._layout.types)) > 1
        wanted = channels.start, channels.stop, as_type or ("float" if is_mixed else spec.format)
        top = spec.y + chunk.y
        if chunk.height == spec.height:
            pixels = file.read_image(*self._place, *wanted)
        elif spec.tile_width:
            box = spec.x, spec.x + spec.width, top, top + chunk.height, 0, 1
            pixels = file.read_tiles(*self._place, *box, *wanted)
        else:
            pixels = file.read_scanlines(*self._place, top, top + chunk.height, 0, *wanted)
        complaint = file.geterror()
        if pixels is None or (complaint and not jpeg.is_harmless(complaint)):
            raise ImageError(_explain(complaint or "its pixels cannot be decoded"))
        rows: Pixels = np.reshape(pixels, (-1, chunk.height, chunk.width, len(channels)))[0]
        return rows


def read(candidate: Candidate) -> Contents | None:
    """None for a file that begins like none of its formats."""
    if not _kinds_like(candidate.start, _SIGNATURES):
        for name in _kinds_like(candidate.start, _UNTESTED):
            raise _unread(name)
        return None
    contents = _read(candidate.path, candidate.start[:8], candidate.decode_limit)
    if re.match(TIFF_SIGNATURE, candidate.start):
        from tileloupe.tiles.readers import tiff

        return tiff.described(candidate.path, contents)
    return contents


def _kinds_like(start: bytes, signatures: dict[str, bytes]) -> list[str]:
    return [kind for kind, pattern in signatures.items() if re.match(pattern, start, re.DOTALL)]


def _unread(name: str) -> ImageError:
    return ImageError(f"it is {name}, which tileloupe does not read; save it as TIFF")


def _read(path: Path, signature: bytes, decode_limit: int) -> Contents:
    chunks = png.checked_chunks(path) if signature == png.SIGNATURE else []
    if signature.startswith(jpeg.SIGNATURE) and not jpeg.reaches_its_end(path.read_bytes()):
        raise ImageError(CUT_OFF)
    with _opened(path) as file:
        kind, file_bytes, series = file.format_name(), FileBytes(path), []
        if kind not in _SIGNATURES:  # It tries all its formats, whatever the file begins with.
            raise _unread(kind.upper())
        describe = _describer(kind, path, file, chunks)
        for layout, subimages in _subimages(file).items():
            with_headers = subimages if kind == _EXR else subimages[:1]
            found = [describe(_metadata(file.spec(n, 0), layout), n) for n in with_headers]
            series.append(_series(file_bytes, layout, subimages, found))
    series = [quirks.mended(each, kind, path) for each in series]
    if (frames := png.frame_count(chunks)) > 1:
        series = [png.animation(path, series[0], frames, decode_limit)]
    elif kind not in _HAVE_END_MARKS:
        _decode_last_chunk(series[-1], decode_limit)
    return Contents(_KINDS.get(kind, kind.upper()), series)


def _describer(
    kind: str, path: Path, file: Any, chunks: list[png.Chunk]
) -> Callable[[Metadata, int], Metadata]:
    """It completes a subimage's metadata. OpenImageIO passes over what it does not know."""
    if kind == _EXR:
        with path.open("rb") as stream:
            headers = exr.read_headers(stream)
        return lambda found, subimage: described(found, headers[subimage])
    if kind == "png":
        return lambda found, _: png.described(found, chunks)
    if kind == "jpeg":
        return lambda found, _: jpeg.described(found, path)
    if kind == "hdr":
        spec = file.spec(0, 0)
        return lambda found, _: radiance.with_primaries(notes.with_attributes(found, spec), path)
    if kind == "pnm":
        return lambda found, _: notes.with_pnm_comments(found, path)
    if kind == "webp":
        from PIL.WebPImagePlugin import WebPImageFile

        with WebPImageFile(str(path)) as picture:
            return lambda found, _: notes.with_info(found, picture)
    return lambda found, subimage: notes.with_attributes(found, file.spec(subimage, 0))


def _decode_last_chunk(series: Series, limit: int) -> None:
    """These formats have no end mark, so only their last pixels show that they are whole."""
    raster = series.raster(series.frames - 1, len(series.level_sizes) - 1)
    (width, height), (across, down) = raster.size, raster.chunk_size
    refuse_decoding(across * down * series.format.pixel_bytes, limit)
    raster.decode(raster.chunks_in(Rect(width - 1, height - 1, 1, 1))[0])


def _subimages(file: Any) -> dict[_Layout, list[int]]:
    grouped: dict[_Layout, list[int]] = {}
    subimage = 0
    while layout := _layout(file, subimage):
        grouped.setdefault(layout, []).append(subimage)
        subimage += 1
        if layout.kind in _HAVE_END_MARKS:  # They hold one, and asking for more upsets WebP.
            break
    return grouped


def _metadata(spec: Any, layout: _Layout) -> Metadata:
    names = [layout.names[channel] for channel in layout.order]
    is_rgb = [name.rpartition(".")[2].upper() for name in names[:3]] == ["R", "G", "B"]
    profile = spec.getattribute("ICCProfile")
    profile, dropped = fitting_profile(None if profile is None else bytes(profile), is_rgb)
    is_exr = layout.kind == _EXR
    has_own_names = is_exr and "".join(names) not in ("Y", "YA", "RGB", "RGBA")
    return Metadata(
        channel_names=tuple(names) if has_own_names else (),
        is_rgb=is_rgb,
        is_linear=layout.kind in (_EXR, "hdr") and layout.dtype.kind == "f",
        icc_profile=profile,
        channel_types=tuple(layout.types[channel] for channel in layout.order) if is_exr else (),
        dropped=dropped,
    )


def _series(
    file: FileBytes, layout: _Layout, subimages: list[int], found: list[Metadata]
) -> Series:
    found = list(map(notes.turned, found)) if is_turned(layout.orientation) else found
    plain = PixelFormat.of_type(layout.dtype, len(layout.names), layout.has_alpha)
    return Series(
        format=replace(plain, associated=layout.associated),
        level_sizes=layout.sizes,
        raster=lambda frame, level: _Subimage(file, layout, subimages[frame], level),
        axes=pages(len(subimages)),
        orientation=layout.orientation,
        metadata=found[0],
        frame_metadata=tuple(found) if found[1:] else (),
    )


def _explain(message: str) -> str:
    if "could not find a format reader" in message or not message:
        return "it is not an image in a known format, such as PNG, JPEG or TIFF"
    return f"it is damaged, cut off or not an image ({message.splitlines()[0]})"
