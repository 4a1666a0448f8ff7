"""How a filter is declared. Controls, parsing, recipes, the docs and tests all derive from this."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import ClassVar

from tileloupe.kernels.chain.parameters import Parameter
from tileloupe.kernels.compile.neighbourhoods import Neighbourhood
from tileloupe.tiles.pixels import PixelFormat, Pixels

AFFINE_COVER = 2.0**-40
"""A filter that never clips needs no bound on straight colour, so its cover stays alpha itself."""


@dataclass(frozen=True)
class Formula:
    """A filter's result at one pixel, for the GPU backends."""

    expression: str
    """GLSL over the pixel `v`, `black`, `white`, the constants and, if there is one, `window`."""
    constants: Mapping[str, float] = field(default_factory=dict)
    """These reach the kernel as arguments, so a new value compiles nothing."""
    mixes_lanes: bool = False
    largest_term: float = 0
    """The largest constant that the expression adds. It limits the result's float32 precision."""
    saturates: bool = False
    """Whether whole ranges of samples are meant to give just black or just white."""


class Scope(Enum):
    """The channels that a filter changes when it is not told which."""

    COLOUR = auto()
    WITH_ALPHA = auto()
    RGB = auto()
    """The first three and no others; none of an image that has fewer."""

    def channels(
        self, pixel_format: PixelFormat, chosen: tuple[int, ...] | None
    ) -> tuple[int, ...]:
        if self is Scope.RGB:
            rgb = range(3 if pixel_format.colour_channels >= 3 else 0)
            return tuple(channel for channel in rgb if chosen is None or channel in chosen)
        with_alpha = self is Scope.WITH_ALPHA and pixel_format.has_alpha
        return chosen or tuple(range(pixel_format.colour_channels + with_alpha))


@dataclass(frozen=True, eq=False, kw_only=True)
class Filter:
    """The declaration of a filter: its name, its parameters, and how each backend computes it.

    Each function takes the resolved parameters as keywords, after the arguments named here.
    """

    is_boundary: ClassVar[bool] = False
    """Whether it is a step that no kernel can fuse; see stages/stage.py."""

    name: str
    summary: str
    parameters: tuple[Parameter, ...] = ()
    window: Callable[..., Neighbourhood] | None = None
    """The neighbourhood to read, which sets the halo."""
    formula: Callable[..., Formula] = lambda _image, **_values: Formula("window")
    """The GPU's expression for one pixel. It takes an ImageInfo."""
    reference: Callable[..., Pixels] | None
    """The filter in NumPy, which shares no arithmetic with the GPU backends. It takes float32
    samples and their Excerpt."""
    scope: Scope = Scope.COLOUR
    most_cover: float | None = 1
    """How far light may raise an associated alpha; see filters/cover.py. With None, the filter is
    given the stored samples."""
    measure: Callable[..., Mapping[str, object]] | None = None
    """Takes the Samples of the filter's whole input, and returns the values named in `finds`."""
    finds: tuple[str, ...] = ()
    """The values that `measure` gives. One that is also a parameter is measured only while it is
    None, and can be frozen."""
    caution: Callable[..., str] | None = None
    """What the user must know of the values as they are given, unresolved. It may be empty."""
