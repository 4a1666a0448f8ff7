"""PNG, JPEG, still WebP, BMP, PNM, EXR and whatever else OpenImageIO reads."""

from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock
from typing import Any

import numpy as np
import OpenImageIO as oiio

from tileloupe.tiles.errors import ImageError
from tileloupe.tiles.grid import TILE_SIZE, Rect
from tileloupe.tiles.metadata import Metadata
from tileloupe.tiles.pixels import PixelFormat, Pixels
from tileloupe.tiles.readers import jpeg, png, refuse_decoding
from tileloupe.tiles.readers.convert import fitting_profile, straighten_alpha, with_alpha_last
from tileloupe.tiles.readers.raw import CUT_OFF, FileBytes
from tileloupe.tiles.stored import Contents, Raster, Series, Size, pages

_EXR = "openexr"
_HAVE_END_MARKS = ("png", "jpeg", "webp")
_KINDS = {_EXR: "EXR", "webp": "WebP"}
_TYPES = {"half": "float16", "float": "float32", "double": "float64", "uint": "u4", "int": "i4"}


@dataclass(frozen=True)
class _Layout:
    """What a subimage's header says. Those with an equal one are frames of one series."""

    sizes: tuple[Size, ...]
    type: str
    names: tuple[str, ...]
    alpha: int
    orientation: int


class _Decoder:
    """One open file, which decodes for one thread at a time."""

    def __init__(self, path: Path) -> None:
        self._bytes, self._lock, self._owned = FileBytes(path), Lock(), ExitStack()
        # Our own limit comes first, and can be raised.
        oiio.attribute("limits:imagesize_MB", 0)
        hints = oiio.ImageSpec()
        hints.attribute("oiio:UnassociatedAlpha", 1)
        self.input: Any = oiio.ImageInput.open(self._name_for(path), hints)
        if self.input is None:
            self._owned.close()
            raise ImageError(_explain(oiio.geterror()))
        self.kind: str = self.input.format_name()

    def _name_for(self, path: Path) -> str:
        try:
            return str(path).encode().decode()
        except UnicodeEncodeError:  # OpenImageIO takes only names that are valid UTF-8.
            folder = self._owned.enter_context(TemporaryDirectory())
            link = Path(folder, "image" + path.suffix.encode(errors="ignore").decode())
            link.symlink_to(path.absolute())
            return str(link)

    def layout(self, subimage: int) -> _Layout | None:
        specs: list[Any] = []
        while self.input.seek_subimage(subimage, len(specs)):
            specs.append(self.input.spec(subimage, len(specs)))
            if self.kind != _EXR:
                break
        self.input.geterror()  # An error that nobody fetched is printed at exit.
        if not specs:
            return None
        spec = specs[0]
        if spec.deep:
            raise ImageError("it is a deep image; flatten it first")
        return _Layout(
            tuple((each.width, each.height) for each in specs),
            str(spec.format),
            tuple(spec.channelnames),
            spec.alpha_channel if 1 < spec.nchannels > spec.alpha_channel else -1,
            spec.get_int_attribute("Orientation", 1),
        )

    def rows(self, subimage: int, level: int, chunk: Rect) -> Pixels:
        with self._lock, self._bytes.opened():
            spec = self.input.spec(subimage, level)
            channels, top = (0, spec.nchannels, spec.format), spec.y + chunk.y
            if chunk.height == spec.height:
                pixels = self.input.read_image(subimage, level, *channels)
            elif spec.tile_width:
                box = spec.x, spec.x + spec.width, top, top + chunk.height, 0, 1
                pixels = self.input.read_tiles(subimage, level, *box, *channels)
            else:
                rows = top, top + chunk.height, 0
                pixels = self.input.read_scanlines(subimage, level, *rows, *channels)
            complaint = self.input.geterror()
        if pixels is None or (complaint and not jpeg.is_harmless(complaint)):
            raise ImageError(_explain(complaint or "its pixels cannot be decoded"))
        rows_read: Pixels = np.reshape(pixels, (-1, chunk.height, chunk.width, spec.nchannels))[0]
        return rows_read

    def close(self) -> None:
        with self._lock:
            self.input.close()
            self.input.geterror()
            self._owned.close()


class _Subimage(Raster):
    def __init__(self, decoder: _Decoder, layout: _Layout, subimage: int, level: int) -> None:
        self._decoder, self._layout, self._place = decoder, layout, (subimage, level)
        self.size = self.chunk_size = layout.sizes[level]
        if decoder.kind == _EXR:
            tile_rows = decoder.input.spec(subimage, level).tile_height or 1
            self.chunk_size = self.size[0], max(TILE_SIZE // tile_rows, 1) * tile_rows

    def decode(self, chunk: Rect) -> Pixels:
        layout = self._layout
        pixels = self._decoder.rows(*self._place, chunk)
        if layout.alpha < 0:
            return pixels
        pixels = with_alpha_last(pixels, layout.alpha)
        return straighten_alpha(pixels) if self._decoder.kind == _EXR else pixels


def read(path: Path, signature: bytes, decode_limit: int) -> Contents:
    frames = png.checked_frame_count(path) if signature == png.SIGNATURE else 1
    if signature.startswith(jpeg.SIGNATURE) and not jpeg.reaches_its_end(path.read_bytes()):
        raise ImageError(CUT_OFF)
    decoder = _Decoder(path)
    try:
        series = [_series(decoder, *each) for each in _subimages(decoder).items()]
        if frames > 1:
            series = [png.animation(path, series[0], frames, decode_limit)]
        elif decoder.kind not in _HAVE_END_MARKS:
            _decode_last_chunk(series[-1], decode_limit)
    except BaseException:
        decoder.close()
        raise
    return Contents(_KINDS.get(decoder.kind, decoder.kind.upper()), series, decoder.close)


def _decode_last_chunk(series: Series, limit: int) -> None:
    """These formats have no end mark, so only their last pixels show that they are whole."""
    raster = series.raster(series.frames - 1, len(series.level_sizes) - 1)
    (width, height), (across, down) = raster.size, raster.chunk_size
    refuse_decoding(across * down * series.format.pixel_bytes, limit)
    raster.decode(raster.chunks_in(Rect(width - 1, height - 1, 1, 1))[0])


def _subimages(decoder: _Decoder) -> dict[_Layout, list[int]]:
    grouped: dict[_Layout, list[int]] = {}
    subimage = 0
    while layout := decoder.layout(subimage):
        grouped.setdefault(layout, []).append(subimage)
        subimage += 1
        if decoder.kind in _HAVE_END_MARKS:  # They hold one, and asking for more upsets WebP.
            break
    return grouped


def _series(decoder: _Decoder, layout: _Layout, subimages: list[int]) -> Series:
    spec, names = decoder.input.spec(subimages[0], 0), list(layout.names)
    if layout.alpha >= 0:
        names.append(names.pop(layout.alpha))
    is_rgb = [name.rpartition(".")[2].upper() for name in names[:3]] == ["R", "G", "B"]
    profile = spec.getattribute("ICCProfile")
    profile, dropped = fitting_profile(None if profile is None else bytes(profile), is_rgb)
    samples = np.empty((0, 0, len(names)), _TYPES.get(layout.type, layout.type))
    is_exr = decoder.kind == _EXR
    has_own_names = is_exr and "".join(names) not in ("Y", "YA", "RGB", "RGBA")
    return Series(
        format=PixelFormat.of(samples, layout.alpha >= 0),
        level_sizes=layout.sizes,
        raster=lambda frame, level: _Subimage(decoder, layout, subimages[frame], level),
        axes=pages(len(subimages)),
        orientation=layout.orientation,
        metadata=Metadata(
            name=spec.get_string_attribute("name") if is_exr else "",
            channel_names=tuple(names) if has_own_names else (),
            is_rgb=is_rgb,
            is_linear=decoder.kind in (_EXR, "hdr") and samples.dtype.kind == "f",
            icc_profile=profile,
            dropped=dropped,
        ),
    )


def _explain(message: str) -> str:
    if "could not find a format reader" in message or not message:
        return "it is not an image in a known format, such as PNG, JPEG or TIFF"
    return f"it is damaged, cut off or not an image ({message.splitlines()[0]})"
