"""NIfTI 1 and 2, whose headers nibabel parses. X is i and Y is j, with no reorientation."""

import math
import re
import zlib
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from tileloupe.tiles.errors import ImageError
from tileloupe.tiles.grid import Rect
from tileloupe.tiles.limits import MIB
from tileloupe.tiles.metadata import CHANNEL_AXIS, Axis, Metadata, PixelSize, Spacing
from tileloupe.tiles.pixels import LANES, PixelFormat, Pixels
from tileloupe.tiles.readers.candidate import Candidate
from tileloupe.tiles.readers.inflated import GZIP, InflatedBytes
from tileloupe.tiles.readers.raw import CUT_OFF, FileBytes
from tileloupe.tiles.readers.scaling import Scaling, scaled_format
from tileloupe.tiles.readers.size_limits import MAX_CHANNELS
from tileloupe.tiles.series import Contents, Raster, Series, Size
from tileloupe.tiles.units import MICROMETRE

_SIGNATURE = re.compile(rb"(?:.{344}|....)n([+i])([12])\0", re.DOTALL)
_ANALYZE_STARTS = b"\x5c\x01\0\0", b"\0\0\x01\x5c"
_HEADER_BYTES = {1: 348, 2: 540}
_LENGTHS = {1: "m", 2: "mm", 3: MICROMETRE}
_TIMES = {8: "s", 16: "ms", 24: "\N{MICRO SIGN}s"}
_LENGTH_BITS, _TIME_BITS = 0x07, 0x38
_CIFTI_INTENTS = range(3000, 3100)
_BAND_BYTES = 4 * MIB


@dataclass(frozen=True)
class _Voxels:
    """Where and how a file stores its samples."""

    source: FileBytes | InflatedBytes
    start: int
    size: Size
    stored: np.dtype[Any]
    scaling: Scaling
    layout: PixelFormat

    @property
    def row_bytes(self) -> int:
        return self.size[0] * self.layout.channels * self.stored.itemsize


class _Slice(Raster):
    decodes_whole = True

    def __init__(self, voxels: _Voxels, frame: int, _level: int) -> None:
        self._voxels, self._frame, self.size = voxels, frame, voxels.size
        rows = max(_BAND_BYTES // voxels.row_bytes, 1)
        self.chunk_size = self.size[0], min(rows, self.size[1])

    def decode(self, chunk: Rect) -> Pixels:
        voxels = self._voxels
        offset = voxels.start + (self._frame * self.size[1] + chunk.y) * voxels.row_bytes
        content = voxels.source.array(offset, chunk.height * voxels.row_bytes)
        samples = content.view(voxels.stored).reshape(chunk.height, chunk.width, -1)
        return voxels.scaling.applied(samples, voxels.layout.dtype)


def read(candidate: Candidate) -> Contents | None:
    path = candidate.path
    header_path = _beside(path, "img", "hdr") or path
    start = _start_of(header_path)
    if not (signature := _SIGNATURE.match(start)):
        _refuse_lookalike(header_path, start)
        return None
    is_pair, version = signature[1] == b"i", int(signature[2])
    if len(start) < _HEADER_BYTES[version]:
        raise ImageError(CUT_OFF)
    if not (voxel_path := _beside(header_path, "hdr", "img") if is_pair else header_path):
        raise ImageError("it is a NIfTI header, and the .img file with its pixels is missing")

    from nibabel.nifti1 import Nifti1Header
    from nibabel.nifti2 import Nifti2Header

    # Its checks print, and repair what we do not use.
    parse: Any = Nifti1Header if version == 1 else Nifti2Header
    header = parse(start[: _HEADER_BYTES[version]], check=False)
    # Some writers leave the offset at 0, although the header comes first.
    offset = max(header.get_data_offset(), 0 if is_pair else _HEADER_BYTES[version] + 4)
    others = tuple(each for each in {header_path, voxel_path} if each != path)
    series = _series(header, FileBytes(voxel_path), offset)
    return Contents(f"NIfTI-{version}", [series], other_files=others)


def _beside(path: Path, own: str, wanted: str) -> Path | None:
    """The other file of a pair, if this one has the ending `own`. Either may be packed."""
    if not (name := re.fullmatch(rf"(.*)\.({own})(\.gz)?", path.name, re.IGNORECASE)):
        return None
    ending = wanted.upper() if name[2].isupper() else wanted
    paths = (path.with_name(f"{name[1]}.{ending}{end}") for end in (name[3] or "", "", ".gz"))
    return next((each for each in paths if each.is_file()), None)


def _start_of(path: Path) -> bytes:
    with path.open("rb") as file:
        start = file.read(max(_HEADER_BYTES.values()))
    if not start.startswith(b"\x1f\x8b"):
        return start
    try:
        return InflatedBytes(FileBytes(path), GZIP).read_at_most(0, max(_HEADER_BYTES.values()))
    except zlib.error:
        return b""


def _refuse_lookalike(path: Path, start: bytes) -> None:
    name = path.name.lower().removesuffix(".gz")
    if name.endswith(".nii") and len(start) < _HEADER_BYTES[1]:
        raise ImageError("it is damaged or cut off within its header")
    if name.endswith(".hdr") and start.startswith(_ANALYZE_STARTS):
        raise ImageError("it is Analyze 7.5, which tileloupe does not read; save it as NIfTI")


def _series(header: Any, file: FileBytes, offset: int) -> Series:
    if int(header["intent_code"]) in _CIFTI_INTENTS:
        raise ImageError("it is CIFTI, which holds values on surfaces and no image")
    shape = header.get_data_shape()
    if not 1 <= header["dim"][0] <= 7 or min(shape) < 1:
        raise ImageError("it is damaged: its header gives no usable size")
    width, height, *along = (*map(int, shape), *[1] * (7 - len(shape)))
    stored, channels = _sample_type(header)
    slope, intercept = header.get_slope_inter()
    scaling = Scaling(slope, intercept) if slope and channels == 1 else Scaling()
    layout = scaled_format(stored, [scaling], channels)
    end = offset + width * height * math.prod(along) * channels * stored.itemsize
    voxels = _Voxels(_source(file, end), offset, (width, height), stored, scaling, layout)

    is_spectral = int(header["xyzt_units"]) & _TIME_BITS > max(_TIMES)
    has_channel_planes = channels == 1 and along[2] <= MAX_CHANNELS
    names = "Z", "I" if is_spectral else "T", CHANNEL_AXIS if has_channel_planes else "I", "I", "I"
    axes = tuple(Axis(name, size) for name, size in zip(names, along, strict=True) if size > 1)
    return Series(
        format=layout,
        level_sizes=((width, height),),
        raster=partial(_Slice, voxels),
        axes=axes[::-1],
        metadata=_metadata(header, dict(axes), channels),
    )


def _sample_type(header: Any) -> tuple[np.dtype[Any], int]:
    """With the number of samples in a voxel."""
    label = header.get_value_label("datatype")
    if label in ("RGB", "RGBA"):
        return np.dtype(np.uint8), 3 if label == "RGB" else LANES
    if not re.fullmatch(r"(u?int|float)(8|16|32|64)", label):
        raise ImageError(f"its samples are of type {label.strip('<>')}; save integers or floats")
    return header.get_data_dtype(), 1


def _source(file: FileBytes, end: int) -> FileBytes | InflatedBytes:
    """Raises ImageError if the samples stop before `end`."""
    is_named_raw = file.path.suffix.lower() == ".img"  # Its first samples may be any bytes.
    if is_named_raw or file.read(0, 2) != b"\x1f\x8b":
        if file.size < end:
            raise ImageError(CUT_OFF)
        return file
    source = InflatedBytes(file, GZIP)
    # Where gzip's last field is the expected length, nothing has to be inflated to see it whole.
    if int.from_bytes(file.read(file.size - 4, 4), "little") != end % 2**32:
        source.read(end - 1, 1)
    return source


def _metadata(header: Any, axes: dict[str, int], channels: int) -> Metadata:
    units = int(header["xyzt_units"])
    length, time = _LENGTHS.get(units & _LENGTH_BITS), _TIMES.get(units & _TIME_BITS)
    # Through text, a float32's 0.1 stays 0.1.
    steps = (abs(float(str(each))) for each in header["pixdim"][1:5])
    x, y, z, t = (each if math.isfinite(each) else 0 for each in steps)
    low, high = float(header["cal_min"]), float(header["cal_max"])
    has_range = channels == 1 and 0 < high - low < math.inf
    dropped = []
    if header["qform_code"] or header["sform_code"]:
        dropped.append("the volume's place and orientation in space")
    if not length and not {x, y, z} <= {0, 1}:
        dropped.append("the voxel size, for which the file names no unit,")
    return Metadata(
        is_rgb=channels > 1,
        pixel_size=PixelSize(x, y, length) if length and x and y else None,
        pixel_aspect=x / y if not length and x and y and x != y else None,
        z_step=Spacing(z, length) if length and z and "Z" in axes else None,
        time_step=Spacing(t, time) if time and t and "T" in axes else None,
        display_ranges=((low, high),) * axes.get(CHANNEL_AXIS, 1) if has_range else (),
        dropped=tuple(dropped),
    )
