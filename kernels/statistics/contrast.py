"""The samples that automatic contrast spans, for the window and for exports alike."""

import math
from collections.abc import Iterable
from contextlib import closing

import numpy as np

from tileloupe.kernels.chain.steps import Chain
from tileloupe.kernels.evaluate.evaluator import Evaluator
from tileloupe.kernels.evaluate.filtered import FilteredSource
from tileloupe.kernels.evaluate.job import Job
from tileloupe.kernels.evaluate.squares import LARGEST_SIDE
from tileloupe.tiles.background import core_count, in_parallel
from tileloupe.tiles.cancelling import Token
from tileloupe.tiles.display import Display, Range
from tileloupe.tiles.grid import Rect, lattice_of_tiles, tiles_touching
from tileloupe.tiles.pixels import Pixels
from tileloupe.tiles.source import Source, blocks_of, bounds_of

# The share of samples at each end that may be lost to black or white.
_CLIPPED_SHARE = 0.001
_CLIPPED_SHARE_OF_LIGHT = 0.02
_MOST_TILES, _LEAST_TILES = 1024, 256
_COST_OF_A_QUICK_CHAIN = 16
_MAX_WORKERS = 4


class Tails:
    """The darkest and the brightest of a stream of samples, which give its outer quantiles."""

    def __init__(self, display: Display, most_samples: int) -> None:
        self._share = _CLIPPED_SHARE_OF_LIGHT if display.is_linear else _CLIPPED_SHARE
        self._room = math.ceil(self._share * most_samples) + 1
        self._count = 0
        self._dark: Pixels | None = None
        self._bright: Pixels | None = None

    def add(self, known: Pixels) -> None:
        self._count += known.size
        dark = bright = known
        if self._dark is not None and self._bright is not None:
            if len(self._dark) == self._room:
                dark, bright = known[known < self._dark.max()], known[known > self._bright.min()]
            dark, bright = np.append(self._dark, dark), np.append(self._bright, bright)
        if len(dark) > self._room:
            dark = np.partition(dark, self._room)[: self._room].copy()
        if len(bright) > self._room:
            bright = np.partition(bright, -self._room)[-self._room :].copy()
        self._dark, self._bright = dark, bright

    @property
    def extent(self) -> Range | None:
        if self._dark is None or self._bright is None or not self._count:
            return None
        rank = round(self._share * (self._count - 1))
        dark, bright = np.sort(self._dark), np.sort(self._bright)[::-1]
        # A few bright dots on an even ground are all there is to see.
        rank = rank if dark[rank] < bright[rank] else 0
        return float(dark[rank]), float(bright[rank])


def extents_of(
    source: Source,
    chain: Chain,
    display: Display,
    token: Token,
    region: Rect | None = None,
    evaluator: Evaluator | None = None,
) -> dict[int, Range]:
    """Of the measured chain's result, for each channel on show that has any sample.

    A very large region is judged by a lattice of its tiles, except in a channel that is flat there.
    """
    region = region or bounds_of(source)
    slowness = max(Job.whole(source, chain).plan.cost / _COST_OF_A_QUICK_CHAIN, 1)
    affordable = max(int(_MOST_TILES / slowness), _LEAST_TILES)
    varied: dict[int, Range] = {}
    if tiles_touching(region).area > affordable:
        result = FilteredSource(source, chain, evaluator)
        tiles = lattice_of_tiles(region, affordable)
        found = _scan(result, tiles, display, display.channels, token)
        varied = {channel: (low, high) for channel, (low, high) in found.items() if low < high}
    if not (rest := tuple(channel for channel in display.channels if channel not in varied)):
        return varied
    result = FilteredSource(source, chain, evaluator, LARGEST_SIDE)
    return varied | _scan(result, blocks_of(source, region, LARGEST_SIDE), display, rest, token)


def _scan(
    source: Source,
    blocks: Iterable[Rect],
    display: Display,
    channels: tuple[int, ...],
    token: Token,
) -> dict[int, Range]:
    blocks = list(blocks)
    tails = [Tails(display, sum(block.area for block in blocks)) for _ in channels]

    def known_samples(block: Rect) -> list[Pixels]:
        stored = source.read_stored(block, channels)
        return [samples[~gaps] for samples, gaps in map(stored.channel, range(len(channels)))]

    with closing(in_parallel(known_samples, blocks, min(core_count(), _MAX_WORKERS))) as read:
        for planes in read:
            token.check()
            for each, known in zip(tails, planes, strict=True):
                each.add(known)
    return {c: extent for c, each in zip(channels, tails, strict=True) if (extent := each.extent)}
