"""The contract that every writer keeps."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, NamedTuple

import numpy as np

from tileloupe.tiles.grid import Rect
from tileloupe.tiles.metadata import Axis, Metadata
from tileloupe.tiles.missing import Stored
from tileloupe.tiles.pixels import PixelFormat, Pixels


@dataclass(frozen=True)
class Target:
    """One series, as it will be in the file."""

    width: int
    height: int
    format: PixelFormat
    metadata: Metadata
    axes: tuple[Axis, ...] = ()
    channel_axis: int | None = None
    """Where among the axes the channels go, if they are to be planes of their own."""
    has_mask: bool = False

    @property
    def bounds(self) -> Rect:
        return Rect(0, 0, self.width, self.height)

    @property
    def positions(self) -> int:
        return math.prod(axis.size for axis in self.axes)

    @property
    def plain_profile(self) -> bytes | None:
        """The ICC profile, for a format that holds only grey or RGB."""
        suits = self.metadata.is_rgb or self.format.colour_channels == 1
        return self.metadata.icc_profile if suits else None


class Block(NamedTuple):
    """A region of one frame that is handed to a writer."""

    series: int
    position: int
    region: Rect
    """It starts on a tile corner."""


class Writer(ABC):
    """The encoder of one file format, which takes an image block by block."""

    in_rows: ClassVar[bool]
    """Whether blocks must come row by row. Series and positions always come in their order."""

    @staticmethod
    def kept(targets: Sequence[Target], name: str) -> list[Metadata]:
        """What of each target's metadata it will write. The user is told of all the rest."""
        return [Metadata() for _ in targets]

    def __init__(self, path: Path, targets: Sequence[Target], compression: str, name: str) -> None:
        """`name` is what the file at `path` will be called."""
        self.targets = targets

    @abstractmethod
    def encode(self, block: Block, stored: Stored) -> Callable[[], None]:
        """Do the slow part, in any thread. One thread then calls the results, in order."""

    @abstractmethod
    def finish(self) -> None: ...

    @abstractmethod
    def close(self) -> None:
        """Let go of the file, finished or not."""


class RowWriter(Writer):
    """A writer that gathers blocks into bands of whole rows."""

    in_rows = True
    _band: Pixels

    def encode(self, block: Block, stored: Stored) -> Callable[[], None]:
        return lambda: self._add(block.region, stored.samples)

    def _add(self, region: Rect, samples: Pixels) -> None:
        width = self.targets[0].width
        if region.x == 0:
            self._band = np.empty((region.height, width, samples.shape[2]), samples.dtype)
        self._band[:, region.x : region.right] = samples
        if region.right == width:
            self.write_rows(region.y, self._band)

    @abstractmethod
    def write_rows(self, top: int, rows: Pixels) -> None: ...
