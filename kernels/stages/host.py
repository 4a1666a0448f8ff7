"""The operations in NumPy and SciPy, for the `cpu` and `gl` backends."""

import importlib
from collections.abc import Callable, Iterable
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tileloupe.kernels.cuda import exchange
from tileloupe.kernels.evaluate.evaluator import Evaluator
from tileloupe.kernels.evaluate.job import Job
from tileloupe.kernels.evaluate.squares import filter_group
from tileloupe.kernels.stages.host_reductions import reduced_frames
from tileloupe.kernels.stages.operations import (
    FRACTION_BITS,
    LEAST_COVER,
    Blend,
    Block,
    Mix,
    Operations,
    Taps,
    Warp,
    real_type,
)
from tileloupe.tiles.grid import Rect, split_into_blocks
from tileloupe.tiles.pixels import PixelFormat, Pixels, quantize
from tileloupe.tiles.source import Source

# A warp makes a dozen arrays of this size, which should stay in the cache.
_WARPED_SIDE = 192
_COMBINATIONS: dict[str, Callable[..., Any]] = {
    "add": np.add,
    "subtract": np.subtract,
    "multiply": np.multiply,
    "divide": np.divide,
    "difference": lambda first, second: np.abs(first - second),
    "min": np.minimum,
    "max": np.maximum,
    "mask": lambda first, second: np.where(np.isfinite(second), first, second),
}

Weigh = Callable[[NDArray[Any], bool], NDArray[Any]]
"""Sums the taps of samples with their weights, or if told with the weights' magnitudes."""


class _Excerpt(Source):
    """One region of a job's source. What is read beyond it, to align loads, is not used."""

    def __init__(self, job: Job, pixels: Pixels, region: Rect) -> None:
        self.name, self.format, self.levels = job.source.name, job.source.format, job.level + 1
        self.width, self.height = job.source.width, job.source.height
        self._pixels, self._region = pixels, region

    def read(self, x: int, y: int, width: int, height: int, level: int = 0) -> Pixels:
        wanted = Rect(x, y, width, height)
        if (held := wanted.clipped(self._region)) == wanted:
            return self._pixels[wanted.slices_in(self._region)]
        pixels = np.zeros((height, width, self.format.channels), self.format.dtype)
        pixels[held.slices_in(wanted)] = self._pixels[held.slices_in(self._region)]
        return pixels


class HostOperations(Operations):
    """Operations on NumPy arrays. Filters go to an evaluator, which may be OpenGL's."""

    most_samples = 2**22

    def __init__(self, new_evaluator: Callable[[], Evaluator]) -> None:
        self._new_evaluator = new_evaluator

    @cached_property
    def evaluator(self) -> Evaluator:
        return self._new_evaluator()

    def empty(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Block:
        return np.empty(shape, dtype)

    def from_host(self, samples: NDArray[Any]) -> Block:
        return samples

    def to_host(self, block: NDArray[Any]) -> NDArray[Any]:
        return block

    def fill_host(self, out: NDArray[Any], fill: Callable[[Block], None]) -> None:
        fill(out)

    @np.errstate(all="ignore")
    def copy(self, given: Block, out: Block, whole: np.dtype[Any] | None = None) -> None:
        if whole is None:
            out[...] = in_type(given, out.dtype)
        else:
            out[...] = np.where(np.isfinite(given), in_type(given, whole), np.nan)

    def filter(self, job: Job, given: Block, region: Rect, out: Block) -> None:
        for frame, target in zip(given, out, strict=True):
            own = job.successor(_Excerpt(job, frame, region), job.chain)
            target[...] = filter_group(self.evaluator, own, job.view)

    @np.errstate(all="ignore")
    def resample(
        self, given: Block, taps: tuple[Taps, Taps], blend: Blend, layout: PixelFormat, out: Block
    ) -> None:
        rows, columns = taps
        if blend is Blend.PICK:
            self.copy(given.take(rows.indices[:, 0], 1).take(columns.indices[:, 0], 2), out)
            return
        real = real_type(given.dtype)
        down, across = _matrix(rows, given.shape[1], real), _matrix(columns, given.shape[2], real)

        def weigh(samples: NDArray[Any], takes_magnitudes: bool) -> NDArray[Any]:
            for matrix in (abs(down), abs(across)) if takes_magnitudes else (down, across):
                summed = matrix @ samples.reshape(len(samples), -1)
                samples = summed.reshape(-1, *samples.shape[1:]).swapaxes(0, 1)
            return samples

        for frame, target in zip(given, out, strict=True):
            self.copy(_blended(frame.astype(real, copy=False), weigh, blend, layout), target)

    @np.errstate(all="ignore")
    def warp(self, given: Block, warp: Warp, layout: PixelFormat, out: Block) -> None:
        for frame, target in zip(given, out, strict=True):
            # With a border of one pixel, on which all positions beyond the edge are made to fall.
            padded = np.pad(frame.astype(real_type(frame.dtype)), ((1, 1), (1, 1), (0, 0)), "edge")
            if warp.outside:
                border = np.full(layout.channels, warp.outside[0])
                border[layout.colour_channels :] = warp.outside[1]
                padded[[0, -1]] = padded[:, [0, -1]] = border
            for piece in split_into_blocks(warp.wanted, _WARPED_SIDE):
                taps, weights = _bilinear_taps(padded, warp, piece)
                result = _blended(taps, partial(_weighed, weights), Blend.WEIGH, layout)
                self.copy(result, target[piece.slices_in(warp.wanted)])

    @np.errstate(all="ignore")
    def reduce(self, method: str, blocks: Iterable[Block], frames: int, out: Block) -> None:
        self.copy(reduced_frames(method, blocks), out)

    @np.errstate(all="ignore")
    def combine(self, operation: str, first: Block, second: Block, out: Block) -> None:
        real = real_type(first.dtype, second.dtype)
        operands = first.astype(real, copy=False), second.astype(real, copy=False)
        self.copy(_COMBINATIONS[operation](*operands), out)

    @np.errstate(all="ignore")
    def mix(self, given: Block, mix: Mix, out: Block) -> None:
        real = real_type(given.dtype)
        planes = [given[..., channel].astype(real) for channel in range(given.shape[3])]
        if mix.density_range:
            black, white, least = mix.density_range
            shares = [(plane - black) / (white - black) for plane in planes]
            planes = [-np.log10(np.maximum(share, least)) + 0 * share for share in shares]
        for channel, weights in enumerate(mix.weights):
            terms = [weight * plane for weight, plane in zip(weights, planes, strict=True)]
            self.copy(sum(terms, start=real.type(mix.offset)), out[..., channel])

    def call(self, function: Callable[[Any], Any], library: str, frame: Block) -> Block:
        with np.errstate(over="ignore"):
            samples = np.array(frame[0], np.float32, order="C")
        if library == "torch":
            samples = importlib.import_module("torch").from_numpy(samples)
        return on_host(function(samples))[None]


def on_host(array: Any) -> NDArray[Any]:
    """An array of any library, in host memory."""
    if (library := exchange.library_of(array)) == "torch":
        array = array.cpu()
    found: NDArray[Any] = exchange.as_numpy(array.get() if library == "cupy" else array)
    return found.astype(found.dtype.newbyteorder("="), copy=False)


def in_type(values: NDArray[Any], dtype: np.dtype[Any]) -> NDArray[Any]:
    """Rounded and clamped if the type is an integer's. Floats are left for the caller to cast."""
    if dtype.kind == "f" or values.dtype == dtype:
        return values
    limits = np.iinfo(dtype)
    if values.dtype.kind != "f":
        own = np.iinfo(values.dtype)
        return values.clip(max(limits.min, own.min), min(limits.max, own.max))
    values = values.astype(real_type(values.dtype), copy=False)
    if np.isposinf(values.max()) or np.isnan(values.max()):
        values = np.where(np.isfinite(values), values, -np.inf)
    return quantize(values, PixelFormat.of_type(dtype.newbyteorder("="), 1))


def _matrix(taps: Taps, given_length: int, real: np.dtype[Any]) -> Any:
    from scipy import sparse

    results, places = np.nonzero(taps.weights)
    entries = taps.weights[results, places].astype(real), (results, taps.indices[results, places])
    return sparse.csr_array(entries, shape=(len(taps.weights), given_length))


def _bilinear_taps(padded: Pixels, warp: Warp, piece: Rect) -> tuple[NDArray[Any], NDArray[Any]]:
    """The four neighbours of each position, and their weights."""
    columns = np.arange(piece.x, piece.right, dtype=np.float64)
    rows = np.arange(piece.y, piece.bottom, dtype=np.float64)[:, None]
    back, given, one = warp.back, warp.given, 1 << FRACTION_BITS
    indices, shares = [], []
    for places, first, length in (
        (back.xx * columns + (back.xy * rows + back.x0), given.x, given.width),
        (back.yx * columns + (back.yy * rows + back.y0), given.y, given.height),
    ):
        fixed = np.rint(places * one).astype(np.int64) - (first - 1) * one
        fixed = fixed.clip(0, (length + 1) * one)
        # A neighbour with no weight is not read, since it may be missing.
        indices.append((fixed >> FRACTION_BITS, fixed + (one - 1) >> FRACTION_BITS))
        share = (fixed & one - 1).astype(padded.dtype) / one
        shares.append((1 - share, share))
    flat, corners = padded.reshape(-1, padded.shape[2]), [(0, 0), (1, 0), (0, 1), (1, 1)]
    neighbours = np.stack([indices[1][y] * padded.shape[1] + indices[0][x] for x, y in corners])
    return flat.take(neighbours, 0), np.stack([shares[0][x] * shares[1][y] for x, y in corners])


def _weighed(weights: NDArray[Any], taps: NDArray[Any], _takes_magnitudes: bool) -> NDArray[Any]:
    summed: NDArray[Any] = np.einsum("tyx,tyxc->yxc", weights, taps)
    return summed


def _blended(values: NDArray[Any], weigh: Weigh, blend: Blend, layout: PixelFormat) -> NDArray[Any]:
    """Weighted sums by the rules on missing samples and on alpha."""
    known = None
    if blend is Blend.AVERAGE and layout.is_float and not np.isfinite(values).all():
        known = np.isfinite(values)
        values = np.where(known, values, 0)
    plain = weigh(values, False)
    if known is not None:
        plain /= weigh(known.astype(values.dtype), False)
    if not layout.has_straight_alpha or (values[..., -1] == layout.white).all():
        return plain
    cover = values[..., -1:] - layout.black
    if known is not None:
        cover = np.where(known[..., :-1] & known[..., -1:], cover, 0)
    found = weigh(cover, False)
    total = np.maximum(found, LEAST_COVER * weigh(np.abs(cover), True))
    colour = weigh(values[..., :-1] * cover, False) + (total - found) * plain[..., :-1]
    np.divide(colour, total, out=plain[..., :-1], where=total > 0)
    return plain
