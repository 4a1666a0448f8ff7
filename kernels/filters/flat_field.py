"""Correction by a flat frame and a dark frame."""

from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import product

import numpy as np

from tileloupe.kernels.chain.declaration import Filter
from tileloupe.kernels.chain.image_info import Excerpt, ImageInfo
from tileloupe.kernels.chain.parameters import File, SideFile
from tileloupe.kernels.compile.neighbourhoods import Neighbourhood, SideImage, Sweep
from tileloupe.kernels.errors import FilterError
from tileloupe.tiles.grid import Rect
from tileloupe.tiles.pixels import LANES, Channels, PixelFormat, Pixels
from tileloupe.tiles.source import Source, blocks_of, bounds_of

_MEAN_BLOCK_SIZE = 1024


class _CalibrationFrame(Source):
    """A calibration file as float32 with the image's channels, or a constant in its place."""

    def __init__(self, file: SideFile | None, image: ImageInfo, absent: float) -> None:
        self._source, self._absent = file and file.source, absent
        self.name = file.path.name if file else ""
        self.width, self.height = image.width, image.height
        self.levels = file.source.levels if file else 1
        # Black and white pad a tile's spare lanes, which must not look dead.
        self.format = replace(image.format, dtype=np.dtype(np.float32), black=1, white=1)
        if not self._source:
            return
        if (self._source.width, self._source.height) != (image.width, image.height):
            raise FilterError(
                f"{self.name} is {self._source.width}x{self._source.height} and the image is "
                f"{image.width}x{image.height}; they must be the same size"
            )
        channels, wanted = self._source.format.colour_channels, image.format.colour_channels
        if channels not in (1, wanted):
            raise FilterError(f"{self.name} has {channels} channels; it needs {wanted} or 1")

    def read(self, x: int, y: int, width: int, height: int, level: int = 0) -> Pixels:
        return self.read_channels(Rect(x, y, width, height), level, None)

    def read_channels(self, region: Rect, level: int, channels: Channels) -> Pixels:
        wanted = range(self.format.channels) if channels is None else channels
        frame = np.full((region.height, region.width, len(wanted)), self._absent, np.float32)
        if self._source:
            colours = [channel for channel in wanted if channel < self.format.colour_channels]
            own = [0] if self._source.format.colour_channels == 1 else colours
            frame[..., : len(colours)] = self._source.read_channels(region, level, own)
        return frame


@dataclass(frozen=True)
class _Calibration:
    response: "_Response"
    dark: _CalibrationFrame
    means: Pixels


class _Response(_CalibrationFrame):
    """The sensor's response: flat - dark, or 1 where there is no flat."""

    def __init__(self, flat: SideFile | None, dark: _CalibrationFrame, image: ImageInfo) -> None:
        super().__init__(flat, image, absent=1)
        self._dark = dark

    def read_channels(self, region: Rect, level: int, channels: Channels) -> Pixels:
        response = super().read_channels(region, level, channels)
        if self._source:
            with np.errstate(all="ignore"):
                response -= self._dark.read_channels(region, level, channels)
        return response


@lru_cache(maxsize=4)
def _calibration(
    flat: SideFile | None, dark: SideFile | None, pixel_format: PixelFormat, size: tuple[int, int]
) -> _Calibration:
    image = ImageInfo(pixel_format, *size)
    dark_frame = _CalibrationFrame(dark, image, absent=0)
    response = _Response(flat, dark_frame, image)
    if not flat:
        return _Calibration(response, dark_frame, np.ones(pixel_format.channels))
    sums, counts = np.zeros((2, pixel_format.channels))
    blocks = blocks_of(flat.source, bounds_of(response), _MEAN_BLOCK_SIZE)
    for block, group in product(blocks, pixel_format.groups):
        held = replace(pixel_format, group=group).held_channels
        planes = np.moveaxis(response.read_channels(block, 0, held), 2, 0)
        for channel, plane in zip(held, planes, strict=True):
            known = plane[np.isfinite(plane)]
            sums[channel] += known.sum(dtype=np.float64)
            counts[channel] += known.size
    if not (sums > 0).all():
        raise FilterError(f"{response.name} is no brighter than the dark frame; are they swapped?")
    return _Calibration(response, dark_frame, sums / counts)


def _calibration_for(
    flat: SideFile | None, dark: SideFile | None, image: ImageInfo
) -> _Calibration:
    return _calibration(flat, dark, replace(image.format, group=()), (image.width, image.height))


@dataclass(frozen=True)
class _Correction(Neighbourhood):
    flat: SideFile | None
    dark: SideFile | None

    @property
    def halo(self) -> int:
        return 1

    def sweeps(self, image: ImageInfo) -> tuple[Sweep, ...]:
        calibration = _calibration_for(self.flat, self.dark, image)
        means = tuple(float(calibration.means[c or 0]) for c in image.format.lane_channels)
        reads = 0, SideImage(calibration.response), SideImage(calibration.dark)
        return (Sweep("flat_field", (1, 1), reads, means, LANES),)


def _flat_field(v: Pixels, image: Excerpt, flat: SideFile | None, dark: SideFile | None) -> Pixels:
    calibration = _calibration_for(flat, dark, image)
    response = calibration.response.read_channels(image.region, image.level, image.channels)
    dark_frame = calibration.dark.read_channels(image.region, image.level, image.channels)
    is_dead = ~(np.isfinite(response) & np.isfinite(dark_frame) & (response > 0))
    corrected: Pixels = (v - dark_frame) / response * calibration.means[list(image.channels)]
    living = np.where(is_dead | ~np.isfinite(v), np.nan, corrected)
    living = np.pad(living, ((1, 1), (1, 1), (0, 0)), "edge")
    y, x, channel = np.nonzero(is_dead)
    neighbours = [
        living[y + down, x + across, channel] for down, across in product(range(3), repeat=2)
    ]
    ordered = np.sort(neighbours, axis=0)  # NaN sorts last.
    count, each = np.isfinite(ordered).sum(axis=0), np.arange(len(y))
    medians = (ordered[(count - 1) // 2, each] + ordered[count // 2, each]) / 2
    corrected[is_dead] = np.where(count > 0, medians, v[is_dead])
    return corrected


def _unused_frames(flat: SideFile | None, dark: SideFile | None) -> str:
    stacks = [file.path.name for file in (flat, dark) if file and file.stack.positions > 1]
    if not stacks:
        return ""
    return (
        f"flat-field uses only the first frame of {' and '.join(stacks)}; to use all, export "
        f"their mean with project:method=mean, and name that file"
    )


FLAT_FIELD = Filter(
    name="flat-field",
    summary="Even out the sensor and the light: (v - dark) / (flat - dark) * mean(flat - dark)",
    parameters=(
        File("flat", None, "An evenly lit frame; without one, only the dark frame is subtracted"),
        File("dark", None, "A frame taken with no light"),
    ),
    window=_Correction,
    reference=_flat_field,
    caution=_unused_frames,
)
