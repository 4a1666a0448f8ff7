"""Giving a large image the levels that its file lacks."""

from collections.abc import Iterator
from contextlib import closing, suppress
from functools import partial
from time import monotonic

import numpy as np

from tileloupe.tiles.background import core_count, in_parallel
from tileloupe.tiles.cancelling import Token
from tileloupe.tiles.channel_planes import ChannelPlanes
from tileloupe.tiles.errors import ImageError
from tileloupe.tiles.grid import Rect
from tileloupe.tiles.image import ImageFile
from tileloupe.tiles.pixels import Pixels
from tileloupe.tiles.plane import Plane
from tileloupe.tiles.pyramid import TileAssembler, halve, reduced
from tileloupe.tiles.pyramid_store import PyramidFile, PyramidInMemory, PyramidStore, size_from
from tileloupe.tiles.sketch import Sketch, rough_pixels, sketch_level
from tileloupe.tiles.source import Source, blocks_of, bounds_of

_BLOCK_SIDE = 1024
_MAX_WORKERS = 6
_SKETCH_INTERVAL_S = 0.5


class PyramidBuild:
    """The making of the levels that a frame's file lacks. An earlier run's are used if cached."""

    def __init__(self, file: ImageFile, source: Source) -> None:
        every = source.planes if isinstance(source, ChannelPlanes) else [source]
        self._planes = [each for each in every if isinstance(each, Plane) and each.slow_levels]
        self._file = file
        self.remark = ""
        """Set if the pyramid could not be kept on disk."""

    @property
    def is_needed(self) -> bool:
        return bool(self._planes)

    def run(self, token: Token) -> Iterator[None]:
        """Build it. It yields whenever the source has a better sketch or level to show."""
        try:
            files = {plane: self._file_for(plane) for plane in self._planes}
            for plane, file in files.items():
                if file and file.is_complete():
                    plane.take_pyramid(file)
            lacking = [plane for plane in self._planes if plane.slow_levels]
            if lacking:
                token.report(0)
            sketches = {plane: self._first_sketch(plane, token) for plane in lacking}
            yield

            def report(number: int, share: float) -> None:
                token.report((number + share) / len(lacking))

            for number, plane in enumerate(lacking):
                part = token.child(partial(report, number))
                yield from self._build_somewhere(plane, files[plane], sketches[plane], part)
                yield
        finally:
            # Whatever went wrong, the view must not wait for ever. Its levels then come slowly.
            for plane in () if token.is_cancelled else self._planes:
                plane.slow_levels = []

    def _first_level(self, plane: Plane, room: int) -> int | None:
        fitting = range(plane.slow_levels[0], plane.levels)
        return next((level for level in fitting if size_from(level, plane) <= room), None)

    def _file_for(self, plane: Plane) -> PyramidFile | None:
        first = self._first_level(plane, self._file.limits.disk_cache // len(self._planes))
        frame = plane.frame
        identity = self._file.identity, self._file.contents.series.index(frame.series), frame.index
        return None if first is None else PyramidFile(first, plane, identity)

    def _first_sketch(self, plane: Plane, token: Token) -> Pixels:
        token.check()
        bounds, layout = bounds_of(plane, sketch_level(plane)), plane.format
        pixels = np.full((bounds.height, bounds.width, layout.channels), layout.black, layout.dtype)
        with suppress(ImageError):  # A missing plane stays black, and the view marks it.
            pixels = rough_pixels(plane, plane.origin_of(plane.slow_levels[0]))
        plane.sketch = Sketch(plane, pixels.copy())
        return pixels

    def _build_somewhere(
        self, plane: Plane, file: PyramidFile | None, sketch: Pixels, token: Token
    ) -> Iterator[None]:
        if file:
            try:
                file.create(self._file.limits.disk_cache)
                yield from self._build(plane, file, sketch, token)
                if not plane.frame.damage:
                    file.mark_complete()
                plane.take_pyramid(file)
            except OSError as error:
                self.remark = f"{file.path.parent} cannot be written ({error.strerror})"
        if plane.slow_levels:
            room = self._file.limits.host_cache // (4 * len(self._planes))
            in_memory = PyramidInMemory(self._first_level(plane, room) or plane.levels - 1)
            yield from self._build(plane, in_memory, sketch, token)
            plane.take_pyramid(in_memory)

    def _build(
        self, plane: Plane, store: PyramidStore, sketch: Pixels, token: Token
    ) -> Iterator[None]:
        first = plane.slow_levels[0]
        origin, sketched = plane.origin_of(first), sketch_level(plane)
        bounds, assembler = bounds_of(plane, origin), TileAssembler(bounds_of(plane), plane.format)

        def reduce(block: Rect) -> tuple[Rect, dict[int, Pixels]]:
            pieces = {origin: plane.read(*block, origin)}
            for level in range(origin, max(first, sketched)):
                pieces[level + 1] = halve(pieces[level], plane.format)
            return block, {level: pieces[level] for level in (first, sketched)}

        done, next_sketch = 0, monotonic() + _SKETCH_INTERVAL_S
        blocks = blocks_of(plane, bounds, _BLOCK_SIDE)
        workers = min(max(core_count() // 2, 1), _MAX_WORKERS)
        with closing(in_parallel(reduce, blocks, workers)) as reduced_blocks:
            for block, pieces in reduced_blocks:
                region = reduced(block, first - origin)
                for level, tile, pixels in assembler.add(first, region, pieces[first]):
                    if level >= store.first:
                        store.write(level, tile, pixels)
                place = reduced(block, sketched - origin).slices_in(bounds_of(plane, sketched))
                sketch[place], done = pieces[sketched], done + block.area
                if monotonic() > next_sketch:
                    plane.sketch = Sketch(plane, sketch.copy())
                    next_sketch = monotonic() + _SKETCH_INTERVAL_S
                    yield
                token.report(done / bounds.area)
