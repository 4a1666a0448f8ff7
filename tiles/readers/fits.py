"""FITS files of astronomy. astropy reads the headers and decodes compressed tiles."""

import io
import math
import warnings
from collections.abc import Callable
from threading import Lock
from typing import Any

import numpy as np

from tileloupe.tiles.errors import ImageError
from tileloupe.tiles.grid import TILE_SIZE, Rect
from tileloupe.tiles.metadata import Axis, Metadata, PixelSize
from tileloupe.tiles.pixels import Pixels
from tileloupe.tiles.readers.candidate import Candidate
from tileloupe.tiles.readers.gzipped import PlainBytes, plain_bytes, plain_start
from tileloupe.tiles.readers.planes import Place, known_pixel_size, known_spacing, plane_series
from tileloupe.tiles.readers.raw import CUT_OFF, ByteStream, raw_chunk
from tileloupe.tiles.readers.scaling import Scaling, scaled_format
from tileloupe.tiles.series import Contents, Series, Size
from tileloupe.tiles.units import plain_unit

_TYPES = {8: "u1", 16: ">i2", 32: ">i4", 64: ">i8", -32: ">f4", -64: ">f8"}
_TIME_AXES = "TIME", "UTC", "TAI", "TT", "TDB"
_BOTTOM_UP = 4
_BUFFER_BYTES = 2**18
# Warning filters belong to the process, so only one thread may change and restore them.
_OPENING = Lock()
_ReadSamples = Callable[[Place, Rect], Pixels]


def read(candidate: Candidate) -> Contents | None:
    if not plain_start(candidate).startswith(b"SIMPLE  ="):
        return None
    from astropy.io import fits

    file, lock = plain_bytes(candidate), Lock()
    with _OPENING, warnings.catch_warnings(action="ignore"):
        stream = io.BufferedReader(ByteStream(file), _BUFFER_BYTES)
        try:
            units = list(fits.open(stream, memmap=False, do_not_scale_image_data=True))
        except OSError as error:
            raise ImageError("its FITS header is damaged or cut off") from error
        last = units[-1].fileinfo()
        # astropy stops at a header that it cannot read, and only warns.
        if (end := last["datLoc"] + last["datSpan"]) < file.size and b"XTENSION".startswith(
            file.read(end, min(file.size - end, 8))
        ):
            raise ImageError(f"the header of its extension {len(units)} is damaged or cut off")
        series = [
            _series(unit, *_compressed(unit, file, lock))
            if isinstance(unit, fits.CompImageHDU)
            else _series(unit, *_uncompressed(unit, file))
            for unit in units
            if unit.is_image and len(unit.shape) >= 2 and min(unit.shape) > 0
        ]
    if not series:
        if end > file.size:
            raise ImageError(CUT_OFF)
        raise ImageError("it is a FITS file with no image, but only tables, spectra or headers")
    return Contents("FITS", series)


def _uncompressed(unit: Any, file: PlainBytes) -> tuple[_ReadSamples, Size]:
    dtype, first = np.dtype(_TYPES[unit.header["BITPIX"]]), unit.fileinfo()["datLoc"]
    steps = [dtype.itemsize * math.prod(unit.shape[at + 1 :]) for at in range(len(unit.shape))]
    if first + steps[0] * unit.shape[0] > file.size:
        raise ImageError(CUT_OFF)

    def read_samples(place: Place, chunk: Rect) -> Pixels:
        offset = first + sum(index * step for index, step in zip(place, steps, strict=False))
        return file.samples(offset, dtype, (*steps[-2:], dtype.itemsize), chunk, 1)

    return read_samples, raw_chunk(dtype.itemsize)


def _compressed(unit: Any, file: PlainBytes, lock: Lock) -> tuple[_ReadSamples, Size]:
    stored, block_bytes = unit.fileinfo(), 2880
    if stored["datLoc"] + stored["datSpan"] - block_bytes >= file.size:
        raise ImageError(CUT_OFF)

    def read_samples(place: Place, chunk: Rect) -> Pixels:
        with lock:  # The units of a file share one position in it.
            samples = unit.section[*place, chunk.y : chunk.bottom, chunk.x : chunk.right]
        return np.atleast_3d(samples)

    down, across = (int(side) * math.ceil(TILE_SIZE / side) for side in unit.tile_shape[-2:])
    return read_samples, (across, down)


def _series(unit: Any, read_samples: _ReadSamples, chunk_size: Size) -> Series:
    header, (*depths, height, width) = unit.header, unit.shape
    stored = np.dtype(_TYPES[header["BITPIX"]])
    scaling = Scaling(_number(header, "BSCALE", 1), _number(header, "BZERO", 0))
    layout = scaled_format(stored, [scaling])
    dtype = layout.dtype
    blank = _number(header, "BLANK", math.nan)
    has_blank = stored.kind != "f" and np.iinfo(stored).min <= blank <= np.iinfo(stored).max

    def read_chunk(place: Place, _level: int, chunk: Rect) -> Pixels:
        samples = read_samples(place, chunk)
        values = scaling.applied(samples, dtype)
        if has_blank and dtype.kind == "f":
            values[samples == blank] = np.nan
        return values

    numbers = range(len(unit.shape), 2, -1)
    time = next((n for n in numbers if _text(header, f"CTYPE{n}") in _TIME_AXES), None)
    axes = [Axis("T" if n == time else "I", size) for n, size in zip(numbers, depths, strict=True)]
    time_unit = plain_unit(_text(header, f"CUNIT{time}") or "s")
    has_nodata = has_blank and dtype.kind != "f"
    metadata = Metadata(
        name=f"{_text(header, 'EXTNAME')} {_text(header, 'EXTVER')}".strip(),
        pixel_size=_pixel_size(header),
        time_step=known_spacing(_number(header, f"CDELT{time}", 0), time_unit) if time else None,
        nodata=int(blank) * int(scaling.slope) + int(scaling.intercept) if has_nodata else None,
        value_unit=_text(header, "BUNIT"),
        dropped=("the FITS header",),
    )
    sizes = [(width, height)]
    return plane_series(read_chunk, layout, sizes, chunk_size, axes, metadata, _BOTTOM_UP)


def _pixel_size(header: Any) -> PixelSize | None:
    """From the world coordinates, if both axes have the same unit."""
    units = set()
    for axis in (1, 2):
        kind = _text(header, f"CTYPE{axis}")[:4].rstrip("-")
        is_celestial = kind in ("RA", "DEC") or kind.endswith(("LON", "LAT", "LN", "LT"))
        unit = plain_unit(_text(header, f"CUNIT{axis}")) or ("deg" if is_celestial else "")
        units.add("deg" if unit.lower().startswith("deg") else unit)
    if len(units) > 1 or units & {"", "pixel", "pix"}:
        return None

    def step(world: int, pixel: int) -> float:
        if "CD1_1" in header or "CD1_2" in header:
            return _number(header, f"CD{world}_{pixel}", 0)
        turn = _number(header, f"PC{world}_{pixel}", world == pixel)
        return turn * _number(header, f"CDELT{world}", 0 if "PC1_1" not in header else 1)

    across, down = (math.hypot(step(1, pixel), step(2, pixel)) for pixel in (1, 2))
    return known_pixel_size(across, down, units.pop())


def _number(header: Any, key: str, default: float) -> float:
    value = _value(header, key)
    return value if isinstance(value, int | float) else default


def _text(header: Any, key: str) -> str:
    value = _value(header, key)
    return "" if value is None else str(value).strip()


def _value(header: Any, key: str) -> Any:
    """None for a card that is absent or malformed, as cameras' programs often write them."""
    from astropy.io.fits import VerifyError

    try:
        return header.get(key)
    except VerifyError:
        return None
