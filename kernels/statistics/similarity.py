"""How alike two images are: at full resolution, block by block, as scikit-image has it."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import scipy  # It loads ndimage on first use, which is not at the start.

from tileloupe.tiles.background import core_count, in_parallel
from tileloupe.tiles.errors import ImageError
from tileloupe.tiles.grid import Rect
from tileloupe.tiles.image import checked_region
from tileloupe.tiles.metadata import Axis
from tileloupe.tiles.pixels import Pixels
from tileloupe.tiles.source import Source, blocks_of, bounds_of
from tileloupe.tiles.stack import Stack

_WINDOW, _K1, _K2 = 7, 0.01, 0.03
_REACH = _WINDOW // 2
_BLOCK_SIDE, _MAX_WORKERS = 512, 8
_LITTLE_OF_THE_RANGE, _LEAST_RANGE = 0.25, 1e-50


@dataclass(frozen=True)
class Sums:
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

    def __add__(self, other: "Sums") -> "Sums":
        return Sums(
            self.samples + other.samples,
            self.missing_in_one + other.missing_in_one,
            max(self.largest, other.largest),
            self.absolute + other.absolute,
            self.squared + other.squared,
            self.windows + other.windows,
            self.structure + other.structure,
            min(self.lowest, other.lowest),
            max(self.highest, other.highest),
        )


@dataclass(frozen=True)
class Similarity:
    sums: Sums
    black: float
    white: float

    @property
    def mae(self) -> float:
        return self.sums.absolute / max(self.sums.samples, 1)

    @property
    def psnr(self) -> float | None:
        """In decibels. Equal images have none."""
        sums, span = self.sums, self.white - self.black
        return 10 * math.log10(span**2 * sums.samples / sums.squared) if sums.squared else None

    @property
    def ssim(self) -> float | None:
        """None if no window of 7x7 is free of missing samples."""
        return self.sums.structure / self.sums.windows if self.sums.windows else None

    def warnings(self, cure: str) -> Iterator[str]:
        """`cure` says how to set white."""
        sums = self.sums
        share = (sums.highest - sums.lowest) / (self.white - self.black)
        spans = f"the data spans {sums.lowest:g} to {sums.highest:g}"
        if sums.missing_in_one:
            yield f"{sums.missing_in_one:,} samples are missing in just one image, and are left out"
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
    on_progress: Callable[[float], None] = lambda _share: None,
) -> Similarity:
    """All frames and channels together. Raises ImageError for images that are not of one kind."""
    a, b = first.source_at(0), second.source_at(0)
    check_alike(a, b, (first.axes, second.axes))
    area = checked_region(region or bounds_of(a), (a.width, a.height), a.name)
    black = a.stored_format.black
    white = max(a.stored_format.white, b.stored_format.white) if white is None else white
    if not _LEAST_RANGE < white - black < 1 / _LEAST_RANGE:
        raise ImageError(f"white must be a number above black, which is {black:g}")

    def tasks() -> Iterator[tuple[Source, Source, Rect]]:
        for position in range(first.positions):
            pair = first.source_at(position), second.source_at(position)
            banded = min(pair, key=lambda source: source.band_rows or math.inf)
            yield from ((*pair, block) for block in blocks_of(banded, area, _BLOCK_SIDE))

    total, done = Sums(), 0
    for sums, block in in_parallel(
        lambda task: (_block_sums(*task, area, white - black), task[2]),
        tasks(),
        min(core_count(), _MAX_WORKERS),
    ):
        total, done = total + sums, done + block.area
        on_progress(done / (area.area * first.positions))
    if not math.isfinite(total.squared + total.structure):
        raise ImageError(
            f"samples from {total.lowest:g} to {total.highest:g} are too large to compare; if "
            f"some stand for missing ones, give the files that nodata value"
        )
    return Similarity(total, black, white)


def check_alike(a: Source, b: Source, axes: tuple[tuple[Axis, ...], ...]) -> None:
    """Plain pages may stand for a stack of any shape."""
    shapes = [[axis.size for axis in each] for each in axes]
    if min(map(len, shapes)) < 2:
        shapes = [[math.prod(shape)] for shape in shapes]
    if (kinds := (_kind_of(a, shapes[0]), _kind_of(b, shapes[1])))[0] != kinds[1]:
        raise ImageError(
            f"{a.name} is {kinds[0]}, and {b.name} is {kinds[1]}; only images of one size and type "
            f"can be compared, and tileloupe run can crop or convert one"
        )


def _kind_of(source: Source, shape: list[int]) -> str:
    layout = source.stored_format
    frames = f" in {'x'.join(map(str, shape))} frames" * (shape != [1])
    channels = f"{layout.channels} channel{'s' * (layout.channels > 1)}"
    return f"{source.width}x{source.height} with {channels} of {layout.dtype}{frames}"


@np.errstate(over="ignore", invalid="ignore")
def _block_sums(first: Source, second: Source, block: Rect, area: Rect, span: float) -> Sums:
    padded = block.grown(_REACH, _REACH).clipped(area)
    own, centres = block.slices_in(padded), block.clipped(area.grown(-_REACH, -_REACH))
    pair, total = (first.read_stored(padded), second.read_stored(padded)), Sums()
    for channel in range(pair[0].samples.shape[2]):
        (a, a_gaps), (b, b_gaps) = (each.channel(channel) for each in pair)
        gaps = a_gaps | b_gaps
        total += _differences(a[own][~gaps[own]], b[own][~gaps[own]])
        total += Sums(missing_in_one=int(np.count_nonzero((a_gaps ^ b_gaps)[own])))
        if centres.area:
            index = _structure(np.where(gaps, 0, a), np.where(gaps, 0, b), span)
            is_whole = ~scipy.ndimage.maximum_filter(gaps, _WINDOW) if gaps.any() else ~gaps
            counted = index[centres.slices_in(padded)][is_whole[centres.slices_in(padded)]]
            total += Sums(windows=counted.size, structure=float(counted.sum()))
    return total


def _differences(a: Pixels, b: Pixels) -> Sums:
    if not a.size:
        return Sums()
    high, low = np.maximum(a, b), np.minimum(a, b)
    if a.dtype.kind == "f":
        differences = high.astype(np.float64) - low
    else:  # Unsigned, so that the widest integers neither overflow nor lose their last digit.
        differences = (high - low).view(f"u{a.dtype.itemsize}").astype(np.float64)
    sizes = float(differences.max()), float(differences.sum()), float(np.square(differences).sum())
    return Sums(a.size, 0, *sizes, lowest=float(low.min()), highest=float(high.max()))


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
