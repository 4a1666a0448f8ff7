"""What an export is asked to do, and what it reports."""

from dataclasses import dataclass

from tileloupe.tiles.display import Display
from tileloupe.tiles.grid import Rect


@dataclass(frozen=True)
class Options:
    """The settings of an export, other than its chain."""

    backend: str = "auto"
    dtype: str | None = None
    compression: str | None = None
    region: Rect | None = None
    series: int | None = None
    position: int | None = None
    """The one frame to write, with all its channel planes. None writes every frame."""
    as_shown: bool = False
    display: Display | None = None
    """The display that `as_shown` applies. None takes the one that the window would choose."""
    overwrite: bool = False


@dataclass(frozen=True)
class Written:
    """The report on an output that has been written."""

    backend: str
    notes: tuple[str, ...]
    """What the format could not hold, and what was clipped."""
