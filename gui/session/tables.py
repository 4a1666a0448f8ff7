"""The tables that a workspace file has beyond a recipe's, as they are written."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, field

from tileloupe.gui.session.regions import MOST_REGIONS
from tileloupe.kernels.statistics.region_table import RegionTable
from tileloupe.tiles.display import MOST_STOPS

SIZES = 1e-30, 1e30
"""The least and the greatest pixel size."""

_Count = Annotated[int, Meta(ge=0)]
_Number = Annotated[float, Meta(ge=-1e308, le=1e308)]
_Positive = Annotated[float, Meta(ge=SIZES[0], le=SIZES[1])]

READING = 2
"""Goes up when some file's samples come to be read as other values."""


class _Table(Struct, forbid_unknown_fields=True, omit_defaults=True, kw_only=True):
    pass


class FileTable(_Table, kw_only=True):
    """A file's name, relative to the workspace."""

    path: str
    absolute: str = ""
    """For a file outside the workspace's folder, which does not move with it."""


class ImageTable(FileTable, kw_only=True):
    """An [[image]] table."""

    series: _Count = 0
    frame: _Count = 0
    stack: list[str] = field(default_factory=list)
    """The files that follow it in a stack, relative to its own folder."""


class ViewTable(_Table, kw_only=True):
    """The [view] table."""

    zoom: _Positive = 1
    centre: tuple[_Number, _Number] | None = None
    pixel_size: tuple[_Positive, _Positive] | None = None
    unit: str = "px"


class DisplayTable(_Table, kw_only=True):
    """The [display] table."""

    reading: _Count = 1
    """Which values the limits are in. Release 0.1.0 wrote none."""
    automatic: bool = False
    composite: list[_Count]
    alone: _Count | None = None
    colour_map: str = "grey"
    limits: list[tuple[_Number, _Number]]
    colours: list[Annotated[str, Meta(pattern="^#[0-9a-fA-F]{6}$")]]
    tables: list[_Count] = field(default_factory=list)
    """The channels that are shown through the image's own look-up table."""
    profile: bool | None = None
    """Whether the image's profile or primaries are applied. Without it they are, except in a
    workspace of release 0.1.0, which applied neither."""
    exposure: Annotated[float, Meta(ge=-MOST_STOPS, le=MOST_STOPS)] | None = None


class CompareTable(_Table, kw_only=True):
    """The [compare] table."""

    path: str = ""
    absolute: str = ""
    filters_both: bool = False
    layout: Literal["wipe", "side by side", "flicker", "difference"] = "wipe"
    wipe: Annotated[float, Meta(ge=0, le=1)] = 0.5
    amplification: _Positive | None = None
    white: _Number | None = None
    filter: list[dict[str, Any]] = field(default_factory=list)


class Tables(_Table, kw_only=True):
    """All of a workspace file but its version and its chain."""

    kernel: list[FileTable] = field(default_factory=list)
    image: list[ImageTable] = field(default_factory=list)
    """The first is on show, and Page Down goes through the others."""
    view: ViewTable | None = None
    display: DisplayTable | None = None
    region: Annotated[list[RegionTable], Meta(max_length=MOST_REGIONS)] = field(
        default_factory=list
    )
    compare: CompareTable | None = None
    session: dict[str, Any] = field(default_factory=dict)
    """Each other field of the session that differs from its default, under its own name."""
