"""How a filter is declared. Controls, parsing and test cases all derive from this."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from tileloupe.kernels.parameters import Parameter
from tileloupe.kernels.windows import Window
from tileloupe.tiles.pixels import Pixels


@dataclass(frozen=True)
class Formula:
    """A filter's result at one pixel, for the GPU backends."""

    expression: str
    """GLSL over the pixel `v`, `black`, `white`, the constants and, if there is one, `window`."""
    constants: Mapping[str, float] = field(default_factory=dict)
    """These reach the kernel as arguments, so a new value compiles nothing."""
    window: Window | None = None


@dataclass(frozen=True, eq=False)
class Filter:
    name: str
    summary: str
    parameters: tuple[Parameter, ...]
    formula: Callable[..., Formula]
    """Takes the resolved parameters as keywords."""
    reference: Callable[..., Pixels]
    """Takes float32 samples, their PixelFormat and the same keywords. Shares no GPU arithmetic."""
    changes_alpha: bool = False
