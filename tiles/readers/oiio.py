"""PNG, JPEG, still WebP, BMP, PNM, EXR and whatever else OpenImageIO reads."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import OpenImageIO as oiio

from tileloupe.tiles.errors import ImageError
from tileloupe.tiles.grid import TILE_SIZE, Rect
from tileloupe.tiles.metadata import Metadata
from tileloupe.tiles.pixels import PixelFormat, Pixels
from tileloupe.tiles.readers import jpeg, png, quirks, refuse_decoding
from tileloupe.tiles.readers.convert import fitting_profile, straighten_alpha
from tileloupe.tiles.readers.exr_channels import channel_order
from tileloupe.tiles.readers.raw import CUT_OFF, FileBytes
from tileloupe.tiles.series import Contents, Raster, Series, Size, pages

_EXR = "openexr"
_HAVE_END_MARKS = ("png", "jpeg", "webp")
_KINDS = {_EXR: "EXR", "webp": "WebP"}
_TYPES = {"half": "float16", "float": "float32", "double": "float64", "uint": "u4", "int": "i4"}


@dataclass(frozen=True)
class _Layout:
    """What a subimage's header says. Those with an equal one are frames of one series."""

    kind: str
    sizes: tuple[Size, ...]
    tile_rows: int
    type: str
    names: tuple[str, ...]
    order: tuple[int, ...]
    has_alpha: bool
    orientation: int


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    """For one use. OpenImageIO complains at exit of any input that is still alive."""
    # Our own limit comes first, and can be raised.
    oiio.attribute("limits:imagesize_MB", 0)
    hints = oiio.ImageSpec()
    hints.attribute("oiio:UnassociatedAlpha", 1)
    with ExitStack() as stack:
        if not str(path).isprintable():  # It takes only names that are valid UTF-8.
            folder = stack.enter_context(TemporaryDirectory())
            link = Path(folder, "image" + path.suffix.encode(errors="ignore").decode())
            link.symlink_to(path.absolute())
            path = link
        file = oiio.ImageInput.open(str(path), hints)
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
    return _Layout(
        file.format_name(),
        tuple((each.width, each.height) for each in specs),
        spec.tile_height,
        str(spec.format),
        tuple(spec.channelnames),
        *channel_order(spec),
        spec.get_int_attribute("Orientation", 1),
    )


class _Subimage(Raster):
    def __init__(self, file: FileBytes, layout: _Layout, subimage: int, level: int) -> None:
        self._file, self._layout, self._place = file, layout, (subimage, level)
        self.size = self.chunk_size = layout.sizes[level]
        if layout.kind == _EXR:
            tile_rows = layout.tile_rows or 1
            self.chunk_size = self.size[0], max(TILE_SIZE // tile_rows, 1) * tile_rows

    def decode(self, chunk: Rect) -> Pixels:
        pixels, layout = self._rows(chunk), self._layout
        if list(layout.order) != sorted(layout.order):
            pixels = pixels[..., layout.order]
        return straighten_alpha(pixels) if layout.has_alpha and layout.kind == _EXR else pixels

    def _rows(self, chunk: Rect) -> Pixels:
        with self._file.opened(), _opened(self._file.path) as file:
            spec = file.spec(*self._place)
            channels, top = (0, spec.nchannels, spec.format), spec.y + chunk.y
            if chunk.height == spec.height:
                pixels = file.read_image(*self._place, *channels)
            elif spec.tile_width:
                box = spec.x, spec.x + spec.width, top, top + chunk.height, 0, 1
                pixels = file.read_tiles(*self._place, *box, *channels)
            else:
                pixels = file.read_scanlines(*self._place, top, top + chunk.height, 0, *channels)
            complaint = file.geterror()
        if pixels is None or (complaint and not jpeg.is_harmless(complaint)):
            raise ImageError(_explain(complaint or "its pixels cannot be decoded"))
        rows: Pixels = np.reshape(pixels, (-1, chunk.height, chunk.width, spec.nchannels))[0]
        return rows


def read(path: Path, signature: bytes, decode_limit: int) -> Contents:
    frames = png.checked_frame_count(path) if signature == png.SIGNATURE else 1
    if signature.startswith(jpeg.SIGNATURE) and not jpeg.reaches_its_end(path.read_bytes()):
        raise ImageError(CUT_OFF)
    with _opened(path) as file:
        kind, file_bytes = file.format_name(), FileBytes(path)
        series = [
            _series(file_bytes, file.spec(subimages[0], 0), layout, subimages)
            for layout, subimages in _subimages(file).items()
        ]
    series = [quirks.mended(each, kind, path) for each in series]
    if frames > 1:
        series = [png.animation(path, series[0], frames, decode_limit)]
    elif kind not in _HAVE_END_MARKS:
        _decode_last_chunk(series[-1], decode_limit)
    return Contents(_KINDS.get(kind, kind.upper()), series)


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


def _series(file: FileBytes, spec: Any, layout: _Layout, subimages: list[int]) -> Series:
    names = [layout.names[channel] for channel in layout.order]
    is_rgb = [name.rpartition(".")[2].upper() for name in names[:3]] == ["R", "G", "B"]
    profile = spec.getattribute("ICCProfile")
    profile, dropped = fitting_profile(None if profile is None else bytes(profile), is_rgb)
    dtype = np.dtype(_TYPES.get(layout.type, layout.type))
    is_exr = layout.kind == _EXR
    if is_exr and spec.roi != spec.roi_full:
        dropped += ("the place of its data window",)
    if (
        layout.kind == "png"
        and not profile
        and abs(spec.get_float_attribute("oiio:Gamma", 2.2) - 2.2) > 0.1
    ):
        dropped += ("its gamma",)
    has_own_names = is_exr and "".join(names) not in ("Y", "YA", "RGB", "RGBA")
    return Series(
        format=PixelFormat.of_type(dtype, len(names), layout.has_alpha),
        level_sizes=layout.sizes,
        raster=lambda frame, level: _Subimage(file, layout, subimages[frame], level),
        axes=pages(len(subimages)),
        orientation=layout.orientation,
        metadata=Metadata(
            name=spec.get_string_attribute("name") if is_exr else "",
            channel_names=tuple(names) if has_own_names else (),
            is_rgb=is_rgb,
            is_linear=layout.kind in (_EXR, "hdr") and dtype.kind == "f",
            icc_profile=profile,
            dropped=dropped,
        ),
    )


def _explain(message: str) -> str:
    if "could not find a format reader" in message or not message:
        return "it is not an image in a known format, such as PNG, JPEG or TIFF"
    return f"it is damaged, cut off or not an image ({message.splitlines()[0]})"
