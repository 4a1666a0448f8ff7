"""The kinds of neighbourhood that a filter can read, and the sweeps that compute each."""

from dataclasses import dataclass
from typing import Protocol

from tileloupe.tiles.pixels import PixelFormat


@dataclass(frozen=True)
class Sweep:
    """One run of a shader's `window_at` over a region."""

    shader: str
    reach: tuple[int, int]
    """How far it reads across and down."""
    reads: tuple[int, ...]
    """0 is the filter's input, and n is the output of the window's nth sweep."""
    table: tuple[float, ...] = ()
    table_capacity: int = 1
    """The longest table of its kind, so that every radius runs on one compiled kernel."""
    defines: tuple[tuple[str, int], ...] = ()


class Window(Protocol):
    @property
    def halo(self) -> int: ...

    def sweeps(self, pixel_format: PixelFormat) -> tuple[Sweep, ...]: ...


@dataclass(frozen=True)
class Average:
    """A separable, symmetric mean that weights colour by alpha and skips missing samples."""

    weights: tuple[float, ...]
    """From the centre outwards; the whole row sums to 1."""

    MAX_RADIUS = 256

    @property
    def halo(self) -> int:
        return len(self.weights) - 1

    def sweeps(self, pixel_format: PixelFormat) -> tuple[Sweep, ...]:
        table = (self.weights, self.MAX_RADIUS + 1)
        across, down = (self.halo, 0), (0, self.halo)
        sums = Sweep("average_rows", across, (0,), *table)
        if not pixel_format.is_float:
            return sums, Sweep("average_columns", down, (1,), *table)
        # Any one sample may be missing, so each lane needs a total weight of its own.
        totals = Sweep("average_rows", across, (0,), *table, defines=(("TOTAL_WEIGHTS", 1),))
        return sums, totals, Sweep("average_columns", down, (1, 2), *table)
