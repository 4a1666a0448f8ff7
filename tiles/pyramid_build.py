"""Giving a large image the levels that its file lacks."""

from collections.abc import Iterator
from contextlib import closing, suppress
from functools import cached_property, partial
from time import monotonic

import numpy as np

from tileloupe.tiles.background import core_count, in_parallel
from tileloupe.tiles.cancelling import Token
from tileloupe.tiles.channel_planes import ChannelPlanes
from tileloupe.tiles.errors import ImageError
from tileloupe.tiles.grid import Rect
from tileloupe.tiles.image import OpenImage
from tileloupe.tiles.pixels import Pixels
from tileloupe.tiles.pyramid import TileAssembler, halve, reduced
from tileloupe.tiles.pyramid_source import PyramidSource
from tileloupe.tiles.pyramid_store import PyramidFile, PyramidInMemory, PyramidStore, size_from
from tileloupe.tiles.sketch import Sketch, rough_pixels, sketch_level
from tileloupe.tiles.source import Source, blocks_of, bounds_of

_BLOCK_SIDE = 1024
_MAX_WORKERS = 6
_SKETCH_INTERVAL_S = 0.5


class PyramidBuild:
    """The making of the levels that a frame's file lacks. An earlier run's are used if cached."""

    def __init__(self, file: OpenImage, source: Source) -> None:
        every = source.planes if isinstance(source, ChannelPlanes) else [source]
        self._sources = [
            each for each in every if isinstance(each, PyramidSource) and each.slow_levels
        ]
        self._file = file
        self.remark = ""
        """Set if the pyramid could not be kept on disk."""

    @property
    def is_needed(self) -> bool:
        return bool(self._sources)

    def run(self, token: Token) -> Iterator[None]:
        """Build it. It yields whenever the source has a better sketch or level to show."""
        try:
            files = {source: self._file_for(source) for source in self._sources}
            for source, file in files.items():
                if file and file.is_complete():
                    source.take_pyramid(file)
            lacking = [source for source in self._sources if source.slow_levels]
            if lacking:
                token.report(0)
            sketches = {source: self._first_sketch(source, token) for source in lacking}
            yield

            def report(number: int, share: float) -> None:
                token.report((number + share) / len(lacking))

            for number, source in enumerate(lacking):
                part = token.child(partial(report, number))
                yield from self._build_somewhere(source, files[source], sketches[source], part)
                yield
        finally:
            # Whatever went wrong, the view must not wait for ever. Its levels then come slowly.
            for source in () if token.is_cancelled else self._sources:
                source.slow_levels = []

    def _first_level(self, source: PyramidSource, room: int) -> int | None:
        fitting = range(source.slow_levels[0], source.levels)
        return next((level for level in fitting if size_from(level, source) <= room), None)

    @cached_property
    def _content_key(self) -> object:
        return self._file.content_key()

    def _file_for(self, source: PyramidSource) -> PyramidFile | None:
        first = self._first_level(source, self._file.limits.disk_cache // len(self._sources))
        frame = source.frame
        identity = self._content_key, self._file.contents.series.index(frame.series), frame.index
        return None if first is None else PyramidFile(first, source, identity)

    def _first_sketch(self, source: PyramidSource, token: Token) -> Pixels:
        token.check()
        bounds, layout = bounds_of(source, sketch_level(source)), source.format
        pixels = np.full((bounds.height, bounds.width, layout.channels), layout.black, layout.dtype)
        with suppress(ImageError):  # An unreadable frame stays black, and the view marks it.
            pixels = rough_pixels(source, source.origin_of(source.slow_levels[0]))
        source.sketch = Sketch(source, pixels.copy())
        return pixels

    def _build_somewhere(
        self, source: PyramidSource, file: PyramidFile | None, sketch: Pixels, token: Token
    ) -> Iterator[None]:
        if file:
            try:
                file.create(self._file.limits.disk_cache)
                yield from self._build(source, file, sketch, token)
                if not source.frame.damage:
                    file.mark_complete()
                source.take_pyramid(file)
            except OSError as error:
                self.remark = f"{file.path.parent} cannot be written ({error.strerror})"
        if source.slow_levels:
            room = self._file.limits.host_cache // (4 * len(self._sources))
            in_memory = PyramidInMemory(self._first_level(source, room) or source.levels - 1)
            yield from self._build(source, in_memory, sketch, token)
            source.take_pyramid(in_memory)

    def _build(
        self, source: PyramidSource, store: PyramidStore, sketch: Pixels, token: Token
    ) -> Iterator[None]:
        first = source.slow_levels[0]
        origin, sketched = source.origin_of(first), sketch_level(source)
        bounds = bounds_of(source, origin)
        assembler = TileAssembler(bounds_of(source), source.format)

        def reduce(block: Rect) -> tuple[Rect, dict[int, Pixels]]:
            pieces = {origin: source.read(*block, origin)}
            for level in range(origin, max(first, sketched)):
                pieces[level + 1] = halve(pieces[level], source.format)
            return block, {level: pieces[level] for level in (first, sketched)}

        done, next_sketch = 0, monotonic() + _SKETCH_INTERVAL_S
        blocks = blocks_of(source, bounds, _BLOCK_SIDE)
        workers = min(max(core_count() // 2, 1), _MAX_WORKERS)
        with closing(in_parallel(reduce, blocks, workers)) as reduced_blocks:
            for block, pieces in reduced_blocks:
                region = reduced(block, first - origin)
                for level, tile, pixels in assembler.add(first, region, pieces[first]):
                    if level >= store.first:
                        store.write(level, tile, pixels)
                place = reduced(block, sketched - origin).slices_in(bounds_of(source, sketched))
                sketch[place], done = pieces[sketched], done + block.area
                if monotonic() > next_sketch:
                    source.sketch = Sketch(source, sketch.copy())
                    next_sketch = monotonic() + _SKETCH_INTERVAL_S
                    yield
                token.report(done / bounds.area)
