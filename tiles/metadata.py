"""What a file says about its pixels."""

from dataclasses import dataclass
from typing import Any, NamedTuple

CHANNEL_AXIS = "C"


class Axis(NamedTuple):
    name: str
    """Z, T or C where the file says so, and I for plain pages."""
    size: int


class PixelSize(NamedTuple):
    x: float
    y: float
    unit: str

    def __str__(self) -> str:
        return f"{self.x:.6g} x {self.y:.6g} {self.unit}"


class Spacing(NamedTuple):
    """The distance from one frame to the next along an axis."""

    size: float
    unit: str


class Tag(NamedTuple):
    """A TIFF tag that is carried over as it is."""

    code: int
    type: int
    value: Any


@dataclass(frozen=True)
class Metadata:
    name: str = ""
    """The series' own."""
    channel_names: tuple[str, ...] = ()
    channel_notes: tuple[tuple[str, tuple[str, ...]], ...] = ()
    """OME's colours and wavelengths: an attribute's name, and its value for each channel."""
    is_rgb: bool = False
    """Whether the first three channels are red, green and blue."""
    is_linear: bool = False
    """Whether samples are amounts of light, which a screen must encode."""
    pixel_size: PixelSize | None = None
    z_step: Spacing | None = None
    time_step: Spacing | None = None
    nodata: float | None = None
    icc_profile: bytes | None = None
    geo_tags: tuple[Tag, ...] = ()
    dropped: tuple[str, ...] = ()
    """What the file has that no longer fits its pixels, once they are converted."""
