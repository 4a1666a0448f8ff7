"""The coming frames of a stack, read in a worker so that each takes only one upload."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import partial
from threading import Lock
from typing import NamedTuple

import numpy as np

from tileloupe.kernels.evaluate.job import Job
from tileloupe.kernels.evaluate.resident import tiles_read
from tileloupe.tiles.background import in_parallel
from tileloupe.tiles.cancelling import Token
from tileloupe.tiles.grid import Rect, pixels_of, split_into_tiles
from tileloupe.tiles.limits import MIB
from tileloupe.tiles.pixels import LANES, Group, Pixels
from tileloupe.tiles.source import Source

# More would hold the window for too long in one upload. Larger views come tile by tile.
_MOST_BYTES = 64 * MIB


class Part(NamedTuple):
    """All the source tiles that a view reads at one level."""

    level: int
    group: Group
    region: Rect

    @classmethod
    def read_by(cls, job: Job) -> "Part":
        tiles = tiles_read(job, job.view, job.plan.halo)
        return cls(job.level, job.group, pixels_of(tiles, job.bounds))


class ReadAhead:
    """The pixels of the next few frames, each in one array. Any thread may use it."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._wanted: set[tuple[Source, Part]] = set()
        self._held: dict[tuple[Source, Part], Pixels] = {}

    def pixels_for(self, job: Job) -> tuple[Rect, Pixels] | None:
        """What the job's view reads, as RGBA or with all its channels, if that has been read."""
        if not self._held:
            return None
        part = Part.read_by(job)
        pixels = self._held.get((job.source, part))
        return None if pixels is None else (part.region, pixels)

    def awaits(self, source: Source) -> bool:
        """Whether that frame is wanted, and has not been read yet."""
        with self._lock:
            return any(key[0] is source for key in self._wanted - self._held.keys())

    def want(self, sources: Sequence[Source], job: Job) -> None:
        """Keep what `job` would read from each of these frames, and drop all else."""
        part = Part.read_by(job)
        with self._lock:
            self._wanted = {(source, part) for source in sources}
            self._held = {key: each for key, each in self._held.items() if key in self._wanted}

    def clear(self) -> None:
        with self._lock:
            self._wanted, self._held = set(), {}

    def read(
        self, sources: Sequence[Source], jobs: Sequence[Job], as_samples: bool, token: Token
    ) -> Iterator[None]:
        """Read what the jobs would from each frame, and yield after each.

        Whatever is not wanted here only fills the file's cache.
        """
        part = Part.read_by(jobs[-1])
        lacking = [source for source in sources if (source, part) not in self._held]
        read = partial(self._read_frame, jobs, as_samples, token)
        with closing(in_parallel(read, lacking)) as frames:
            yield from frames

    def _read_frame(
        self, jobs: Sequence[Job], as_samples: bool, token: Token, source: Source
    ) -> None:
        # A level that waits for a pyramid would mean reading a whole frame.
        for job in (job for job in reversed(jobs) if source.stand_in(job.level) is source):
            token.check()
            if (key := (source, Part.read_by(job))) in self._wanted:
                pixels = _pixels_of(source, key[1].region, job, as_samples)
                with self._lock:
                    if key in self._wanted:
                        self._held[key] = pixels
                continue
            for tile in split_into_tiles(job.view):
                token.check()
                source.read_channels(tile, job.level, job.image.format.held_channels)


def bytes_held(job: Job, as_samples: bool) -> int:
    """The memory that one frame takes here, or 0 if it is too large to be held."""
    layout = job.source.format
    lanes = layout.channels if _stays_samples(job, as_samples) else LANES
    size = Part.read_by(job).region.area * lanes * layout.tile_dtype.itemsize
    return size if size <= _MOST_BYTES else 0


def _stays_samples(job: Job, as_samples: bool) -> bool:
    return as_samples and job.source.format.channels < LANES


def _pixels_of(source: Source, region: Rect, job: Job, as_samples: bool) -> Pixels:
    if _stays_samples(job, as_samples):
        with np.errstate(over="ignore"):
            return np.ascontiguousarray(source.read(*region, job.level), source.format.tile_dtype)
    return source.read_rgba(region, job.level, job.image.format)
