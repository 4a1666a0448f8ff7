"""How alike two images are: by value, at full resolution, block by block, as in scikit-image."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import scipy  # It loads ndimage on first use, which is not at the start.
from numpy.typing import NDArray

from tileloupe.kernels.statistics.data_range import DataRange, data_range_of
from tileloupe.tiles.alpha import straightened
from tileloupe.tiles.background import core_count, in_parallel
from tileloupe.tiles.cancelling import Token
from tileloupe.tiles.errors import ImageError
from tileloupe.tiles.grid import Rect
from tileloupe.tiles.image import checked_region
from tileloupe.tiles.metadata import Axis
from tileloupe.tiles.missing import Gaps, Stored
from tileloupe.tiles.pixels import PixelFormat, Pixels
from tileloupe.tiles.source import Source, blocks_of, bounds_of
from tileloupe.tiles.stack import Stack

_WINDOW, _K1, _K2 = 7, 0.01, 0.03
_REACH = _WINDOW // 2
_BLOCK_SIDE, _MAX_WORKERS = 512, 8
_LITTLE_OF_THE_RANGE = 0.25
# A 64-bit integer that is a multiple of this is exact in float64.
_EXACT_STEP = 2**11
# A float32's exponent and first two bits give each doubling four size classes.
_SIZE_SHIFT, _SIZE_CLASSES = 21, 1024
_OUTLIER_SHARE, _FEW_OUTLIERS, _OUTLIER_FACTOR = 0.001, 32, 2


@dataclass(frozen=True)
class DifferenceSums:
    """The running totals of a comparison, which add up from block to block."""

    samples: int = 0
    """Those that both images have."""
    missing_in_one: int = 0
    largest: float = 0
    absolute: float = 0
    squared: float = 0
    windows: int = 0
    structure: float = 0
    lowest: float = math.inf
    highest: float = -math.inf
    highest_float: float = -math.inf
    """Of the samples that have a float type."""
    largest_at: tuple[int, int] | None = None
    """The (x, y) of a pixel with the largest difference, unless that is 0."""
    sizes: NDArray[np.int64] = field(
        default_factory=lambda: np.zeros(_SIZE_CLASSES, np.int64), compare=False
    )
    """How many differences there are in each size class. The first has those of 0."""

    @property
    def largest_without_outliers(self) -> float:
        """The largest difference, unless a few, such as a hot pixel's, lie far above the rest."""
        from_the_top = np.cumsum(self.sizes[:0:-1])
        differing = int(from_the_top[-1])
        outliers = max(int(_OUTLIER_SHARE * differing), min(_FEW_OUTLIERS, differing // 2))
        size_class = _SIZE_CLASSES - 1 - int(np.searchsorted(from_the_top, outliers, "right"))
        rest = float(np.uint32(size_class << _SIZE_SHIFT).view(np.float32))
        return rest if 0 < _OUTLIER_FACTOR * rest < self.largest else self.largest

    def __add__(self, other: "DifferenceSums") -> "DifferenceSums":
        return DifferenceSums(
            self.samples + other.samples,
            self.missing_in_one + other.missing_in_one,
            max(self.largest, other.largest),
            self.absolute + other.absolute,
            self.squared + other.squared,
            self.windows + other.windows,
            self.structure + other.structure,
            min(self.lowest, other.lowest),
            max(self.highest, other.highest),
            max(self.highest_float, other.highest_float),
            other.largest_at if other.largest > self.largest else self.largest_at,
            self.sizes + other.sizes,
        )


class _ChannelSums(NamedTuple):
    """The sums of the colour channels, and of alpha in the two ways that it can be compared."""

    colour: DifferenceSums = DifferenceSums()
    alpha: DifferenceSums = DifferenceSums()
    opacity: DifferenceSums = DifferenceSums()
    """Empty unless both images have alpha, and opaque is another value in each."""

    def plus(self, other: "_ChannelSums") -> "_ChannelSums":
        return _ChannelSums(*(own + more for own, more in zip(self, other, strict=True)))


@dataclass(frozen=True)
class Similarity:
    """The result of comparing two images: their largest difference, MAE, PSNR and SSIM."""

    sums: DifferenceSums
    range: DataRange
    mixes_types: bool = False
    scales_alpha: bool = False
    """Whether alpha was compared as opacity, and not by value."""

    @property
    def black(self) -> float:
        return self.range.black

    @property
    def white(self) -> float:
        return self.range.white

    @property
    def mae(self) -> float:
        return self.sums.absolute / max(self.sums.samples, 1)

    @property
    def psnr(self) -> float | None:
        """In decibels. Equal images have none."""
        sums, span = self.sums, self.range.span
        return 10 * math.log10(span**2 * sums.samples / sums.squared) if sums.squared else None

    @property
    def ssim(self) -> float | None:
        """None if no window of 7x7 is free of missing samples."""
        return self.sums.structure / self.sums.windows if self.sums.windows else None

    def warnings(self, cure: str) -> Iterator[str]:
        """`cure` says how to set white."""
        sums = self.sums
        share = (sums.highest - sums.lowest) / self.range.span
        spans = f"the data spans {sums.lowest:g} to {sums.highest:g}"
        if sums.missing_in_one:
            yield f"{sums.missing_in_one:,} samples are missing in just one image, and are left out"
        if self.scales_alpha:
            yield "opaque is another value in each type, so alpha is compared as opacity"
        if -math.inf < sums.highest_float <= 1 and sums.highest > 2:
            yield (
                f"the floats reach only {sums.highest_float:g} and the integers {sums.highest:g}; "
                f"values are compared as they are, so scale one image first"
            )
        if not sums.samples:
            yield "the images have no sample in common"
        elif share < _LITTLE_OF_THE_RANGE and sums.largest:
            yield f"{spans}, only {share:.1%} of the range, so PSNR and SSIM look too good; {cure}"
        elif sums.lowest < self.black or sums.highest > self.white:
            yield f"{spans}, beyond the range that PSNR and SSIM go by; {cure}"


def compare(
    first: Stack,
    second: Stack,
    region: Rect | None = None,
    white: float | None = None,
    token: Token | None = None,
) -> Similarity:
    """All frames and channels together. Raises ImageError for images of different shapes."""
    a, b = first.source_at(0), second.source_at(0)
    check_alike(a, b, (first.axes, second.axes))
    area = checked_region(region or bounds_of(a), (a.width, a.height), a.name)
    data_range = data_range_of(a.stored_format, b.stored_format, white)

    def tasks() -> Iterator[tuple[Source, Source, Rect]]:
        for position in range(first.positions):
            pair = first.source_at(position), second.source_at(position)
            banded = min(pair, key=lambda source: source.band_rows or math.inf)
            yield from ((*pair, block) for block in blocks_of(banded, area, _BLOCK_SIDE))

    parts, done, token = _ChannelSums(), 0, token or Token()
    for more, block in in_parallel(
        lambda task: (_block_sums(*task, area, data_range), task[2]),
        tasks(),
        min(core_count(), _MAX_WORKERS),
    ):
        parts, done = parts.plus(more), done + block.area
        token.report(done / (area.area * first.positions))
    # A change of type may scale alpha, as our export does, or keep its values, as `astype` does.
    scales_alpha = parts.opacity.samples > 0 and parts.opacity.squared < parts.alpha.squared
    total = parts.colour + (parts.opacity if scales_alpha else parts.alpha)
    if not math.isfinite(total.squared + total.structure):
        raise ImageError(
            f"samples from {total.lowest:g} to {total.highest:g} are too large to compare; if "
            f"some stand for missing ones, give the files that nodata value"
        )
    mixes_types = a.stored_format.dtype != b.stored_format.dtype
    return Similarity(total, data_range, mixes_types, scales_alpha)


def check_alike(a: Source, b: Source, axes: tuple[tuple[Axis, ...], ...]) -> None:
    """Raise ImageError unless the shapes match. Plain pages may stand for a stack of any shape."""
    shapes = [[axis.size for axis in each] for each in axes]
    if min(map(len, shapes)) < 2:
        shapes = [[math.prod(shape)] for shape in shapes]
    if (kinds := (_kind_of(a, shapes[0]), _kind_of(b, shapes[1])))[0] != kinds[1]:
        raise ImageError(
            f"{a.name} is {kinds[0]}, and {b.name} is {kinds[1]}; only images with the same size, "
            f"channels and frames can be compared, and tileloupe run can crop one"
        )


def _kind_of(source: Source, shape: list[int]) -> str:
    count = source.stored_format.channels
    channels = "1 channel" if count == 1 else f"{count} channels"
    frames = "" if shape == [1] else f" in {'x'.join(map(str, shape))} frames"
    return f"{source.width}x{source.height} with {channels}{frames}"


@np.errstate(over="ignore", invalid="ignore")
def _block_sums(
    first: Source, second: Source, block: Rect, area: Rect, data_range: DataRange
) -> _ChannelSums:
    padded = block.grown(_REACH, _REACH).clipped(area)
    own, centres = block.slices_in(padded), block.clipped(area.grown(-_REACH, -_REACH))

    def sums_of(a: Pixels, a_gaps: Gaps, b: Pixels, b_gaps: Gaps) -> DifferenceSums:
        gaps = a_gaps | b_gaps
        sums = _differences(a[own], b[own], ~gaps[own], block)
        sums += DifferenceSums(missing_in_one=int(np.count_nonzero((a_gaps ^ b_gaps)[own])))
        if centres.area:
            index = _structure(np.where(gaps, 0, a), np.where(gaps, 0, b), data_range.span)
            is_whole = ~scipy.ndimage.maximum_filter(gaps, _WINDOW) if gaps.any() else ~gaps
            counted = index[centres.slices_in(padded)][is_whole[centres.slices_in(padded)]]
            sums += DifferenceSums(windows=counted.size, structure=float(counted.sum()))
        return sums

    pair = first.read_stored(padded), second.read_stored(padded)
    layouts = first.stored_format, second.stored_format
    if layouts[0].associated != layouts[1].associated:
        pair = _straight(pair[0], layouts[0]), _straight(pair[1], layouts[1])
    sums = [sums_of(*pair[0].channel(c), *pair[1].channel(c)) for c in range(layouts[0].channels)]
    if not _opaque_differs(*layouts):
        return _ChannelSums(sum(sums, DifferenceSums()))
    (a, a_gaps), (b, b_gaps) = (each.channel(-1) for each in pair)
    a, b = _opacity(a, layouts[0], data_range), _opacity(b, layouts[1], data_range)
    # Scaling has made floats of both, which says nothing about the images' own.
    opacity = replace(sums_of(a, a_gaps, b, b_gaps), highest_float=-math.inf)
    return _ChannelSums(sum(sums[:-1], DifferenceSums()), sums[-1], opacity)


def _straight(stored: Stored, layout: PixelFormat) -> Stored:
    return stored._replace(samples=straightened(stored.samples, layout))


def _opaque_differs(a: PixelFormat, b: PixelFormat) -> bool:
    return a.has_alpha and b.has_alpha and a.dtype != b.dtype and a.white != b.white


def _opacity(alpha: Pixels, layout: PixelFormat, data_range: DataRange) -> Pixels:
    """Alpha from the range's black to its white."""
    scale = data_range.span / (layout.white - layout.black)
    return (alpha.astype(np.float64) - layout.black) * scale + data_range.black


def _differences(a: Pixels, b: Pixels, is_known: Gaps, block: Rect) -> DifferenceSums:
    a, b = a[is_known], b[is_known]
    if not a.size:
        return DifferenceSums()
    (a_coarse, a_rest), (b_coarse, b_rest) = _exact_parts(a), _exact_parts(b)
    differences = np.abs((a_coarse - b_coarse) + (a_rest - b_rest))
    highests = [float(each.max()) for each in (a, b)]
    of_floats = (h for h, each in zip(highests, (a, b), strict=True) if each.dtype.kind == "f")
    place = int(differences.argmax())
    largest = float(differences[place])
    y, x = divmod(place if is_known.all() else int(np.flatnonzero(is_known)[place]), block.width)
    size_classes = differences.astype(np.float32).view(np.uint32) >> _SIZE_SHIFT
    return DifferenceSums(
        samples=a.size,
        largest=largest,
        largest_at=(block.x + x, block.y + y) if largest else None,
        sizes=np.bincount(size_classes.ravel(), minlength=_SIZE_CLASSES),
        absolute=float(differences.sum()),
        squared=float(np.square(differences).sum()),
        lowest=min(float(a.min()), float(b.min())),
        highest=max(highests),
        highest_float=max(of_floats, default=-math.inf),
    )


def _exact_parts(samples: Pixels) -> tuple[Pixels, Pixels | float]:
    """Two float64 terms that add up to the samples, so that 64-bit integers keep every digit."""
    if samples.dtype.kind == "f" or samples.dtype.itemsize < 8:
        return samples.astype(np.float64), 0.0
    rest = np.fmod(samples, samples.dtype.type(_EXACT_STEP))
    return (samples - rest).astype(np.float64), rest.astype(np.float64)


def _structure(a: Pixels, b: Pixels, span: float) -> Pixels:
    """The index of Wang and others, with even windows and sample variances."""
    x, y = a.astype(np.float64), b.astype(np.float64)
    mean_x, mean_y, mean_xy, mean_squares = (
        scipy.ndimage.uniform_filter(each, _WINDOW) for each in (x, y, x * y, x * x + y * y)
    )
    unbiased, c1, c2 = _WINDOW**2 / (_WINDOW**2 - 1), (_K1 * span) ** 2, (_K2 * span) ** 2
    product, squares = mean_x * mean_y, mean_x**2 + mean_y**2
    covariance, variances = unbiased * (mean_xy - product), unbiased * (mean_squares - squares)
    index: Pixels = (2 * product + c1) * (2 * covariance + c2) / ((squares + c1) * (variances + c2))
    return index
