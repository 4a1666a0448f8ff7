"""The kinds of neighbourhood that a filter can read, and the sweeps that compute each."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property

from tileloupe.kernels.chain.image_info import ImageInfo
from tileloupe.tiles.source import Source


@dataclass(frozen=True)
class SideImage:
    """A float32 image, with the main image's channels, that a sweep reads beside its input."""

    source: Source
    is_table: bool = False
    """A table is held whole. Any other side image has the main one's size, and follows the view."""


@dataclass(frozen=True)
class Sweep:
    """One run of a shader's `window_at` over a region."""

    shader: str
    """The name of a file in shaders/; empty where the code comes from elsewhere."""
    reach: tuple[int, int]
    """How far it reads across and down."""
    reads: tuple[int | SideImage, ...] = (0,)
    """0 is the filter's input, and n is the output of the window's nth sweep."""
    table: tuple[float, ...] = ()
    table_capacity: int = 1
    """The longest table of its kind, so that every radius runs on one compiled kernel."""
    defines: tuple[tuple[str, int], ...] = ()
    code: str = ""
    keeps_range: bool = False
    """Whether its result always lies between its least and its greatest input."""

    @cached_property
    def structure(self) -> "Sweep":
        """The sweep without what reaches its kernel as arguments."""
        return replace(self, reach=(0, 0), reads=(), table=())


class Neighbourhood(ABC):
    """The pixels around each pixel that a filter reads, and the sweeps that combine them."""

    @property
    @abstractmethod
    def halo(self) -> int: ...

    @property
    def taps(self) -> float:
        """Roughly how many pixels its sweeps read for each result."""
        return (2 * self.halo + 1) ** 2

    @abstractmethod
    def sweeps(self, image: ImageInfo) -> tuple[Sweep, ...]: ...


@dataclass(frozen=True)
class Average(Neighbourhood):
    """A separable, symmetric mean that weights colour by alpha and skips missing samples."""

    weights: tuple[float, ...]
    """From the centre outwards; the whole row sums to 1."""

    MAX_RADIUS = 256

    @property
    def halo(self) -> int:
        return len(self.weights) - 1

    @property
    def taps(self) -> float:
        return 4 * self.halo + 2

    def sweeps(self, image: ImageInfo) -> tuple[Sweep, ...]:
        table = (self.weights, self.MAX_RADIUS + 1)
        across, down = (self.halo, 0), (0, self.halo)
        sums = Sweep("average_rows", across, (0,), *table)
        if not image.format.is_float:
            return sums, Sweep("average_columns", down, (1,), *table)
        # Any one sample may be missing, so each lane needs a total weight of its own.
        totals = Sweep("average_rows", across, (0,), *table, defines=(("TOTAL_WEIGHTS", 1),))
        return sums, totals, Sweep("average_columns", down, (1, 2), *table)


@dataclass(frozen=True)
class Extremes(Neighbourhood):
    """The least or greatest of a square, once or several times over. It skips missing samples."""

    radius: int
    greatest: tuple[bool, ...]

    @property
    def halo(self) -> int:
        return self.radius * len(self.greatest)

    @property
    def taps(self) -> float:
        return 4 * self.halo + 2

    def sweeps(self, image: ImageInfo) -> tuple[Sweep, ...]:
        sweeps: list[Sweep] = []
        for greatest in self.greatest:
            for down, reach in enumerate([(self.radius, 0), (0, self.radius)]):
                defines = ("GREATEST", greatest), ("DOWN", down)
                sweeps.append(Sweep("extreme", reach, (len(sweeps),), defines=defines))
        return tuple(sweeps)


@dataclass(frozen=True)
class Median(Neighbourhood):
    """The median of a square."""

    radius: int

    @property
    def halo(self) -> int:
        return self.radius

    @property
    def taps(self) -> float:
        return 10 * super().taps

    def sweeps(self, image: ImageInfo) -> tuple[Sweep, ...]:
        return (Sweep("median", (self.radius, self.radius)),)


@dataclass(frozen=True)
class Stencil(Neighbourhood):
    """A neighbourhood that takes one sweep, whatever the image."""

    sweep: Sweep

    @property
    def halo(self) -> int:
        return max(self.sweep.reach)

    def sweeps(self, image: ImageInfo) -> tuple[Sweep, ...]:
        return (self.sweep,)
