"""What a file says about its pixels."""

from dataclasses import dataclass
from typing import Any, NamedTuple

CHANNEL_AXIS = "C"

Colour = tuple[int, int, int]


class Axis(NamedTuple):
    """One dimension along which a series has several frames."""

    name: str
    """Z, T, C or another of the file's own letters, and I for plain pages."""
    size: int


class PixelSize(NamedTuple):
    """The width and height of one pixel in the world."""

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


class Attribute(NamedTuple):
    """An EXR attribute that is carried over as it is."""

    name: str
    type: str
    value: bytes


class Coding(NamedTuple):
    """How a TIFF stores intensities, where its baseline tags alone would give other samples."""

    white: float
    """The greatest stored sample."""
    mirror: float
    """The sum of the least and the greatest."""
    is_indexed: bool
    is_inverted: bool
    offset: float = 0
    slope: float = 1
    power: int = 1
    """A value is offset + slope * sample ** power."""


@dataclass(frozen=True)
class Metadata:
    """Everything that a file says about a series, other than its pixels.

    An export reports each field that its writer does not say it keeps.
    """

    name: str = ""
    """The name of the series."""
    channel_names: tuple[str, ...] = ()
    channel_notes: tuple[tuple[str, tuple[str, ...]], ...] = ()
    """OME's dyes and wavelengths: an attribute's name, and its value for each channel."""
    channel_colours: tuple[Colour, ...] = ()
    """The colour of each channel at its brightest."""
    channel_tables: tuple[bytes, ...] = ()
    """For each channel, a look-up table of 256 colours of three bytes. It is empty for a channel
    that simply runs from black to its colour."""
    display_ranges: tuple[tuple[float, float], ...] = ()
    """For each channel, the values that the file would have shown as black and as brightest."""
    plane_names: tuple[str, ...] = ()
    plane_colours: tuple[Colour, ...] = ()
    """A stack has these in place of the channels', where each of a file's channels is RGB."""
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
    value_unit: str = ""
    """What calibrated samples are measured in."""
    calibration: str = ""
    """The name of a curve that the file says its samples follow, and that is not applied."""
    coding: Coding | None = None
    dpi: tuple[float, float] | None = None
    """Across and down, for print. It is never a pixel size."""
    pixel_aspect: float | None = None
    """A pixel's width over its height, where it is not square and has no size or dpi."""
    exif: bytes | None = None
    """As a small TIFF structure, with no orientation and no thumbnail."""
    xmp: bytes | None = None
    texts: tuple[tuple[str, str], ...] = ()
    """Under PNG's keywords, such as Title, Author, Description, Copyright and Comment."""
    png_chunks: tuple[tuple[bytes, bytes], ...] = ()
    """Those that say what its colours mean: each one's kind and content."""
    exr_attributes: tuple[Attribute, ...] = ()
    origin: tuple[int, int] = (0, 0)
    """The corner of an EXR's data window."""
    channel_types: tuple[str, ...] = ()
    """As an EXR stores each channel. The image's own type holds them all."""
    cautions: tuple[str, ...] = ()
    """What the user must know before relying on it, such as that its slices lie unevenly."""
    dropped: tuple[str, ...] = ()
    """Whatever else the file has. No export carries it, so each reports it."""
