"""What an export is asked to do, and what it reports."""

from dataclasses import dataclass

from tileloupe.tiles.display import Display
from tileloupe.tiles.grid import Rect


@dataclass(frozen=True)
class Options:
    backend: str = "auto"
    dtype: str | None = None
    compression: str | None = None
    region: Rect | None = None
    series: int | None = None
    position: int | None = None
    """Only this frame, with all its channel planes."""
    as_shown: bool = False
    display: Display | None = None
    """What `as_shown` goes by. Without it, what the window would choose."""
    overwrite: bool = False


@dataclass(frozen=True)
class Written:
    backend: str
    notes: tuple[str, ...]
    """What the format could not hold, and what was clipped."""
