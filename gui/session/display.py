"""The user's choice of contrast, channels and colours."""

from dataclasses import dataclass
from enum import Enum, auto

from tileloupe.gui.session.cursor import ImageCursor
from tileloupe.tiles.display import OWN_MAP, ColourMap, Display, needs_stretching

GREY, INVERTED_GREY, BLUE_TO_RED = "grey", "inverted grey", "blue to red"
COLOUR_MAP_NAMES = (
    *(GREY, INVERTED_GREY, "viridis", "magma", "inferno", "cividis", "turbo", BLUE_TO_RED),
    OWN_MAP.name,
)


def name_of(colour_map: ColourMap | None) -> str:
    return colour_map.name if colour_map else GREY


class Fit(Enum):
    """What automatic contrast is to be found from."""

    IMAGE = auto()
    VIEW = auto()
    NOTHING = auto()
    """The ranges count as fitted already."""


@dataclass(frozen=True, eq=False)
class DisplayChoice:
    """A display, and whether its ranges are only a start for automatic contrast.

    The ranges that are then found are the canvas's status, and never enter the session. Choices
    are compared by identity, so that asking for the same fit again makes it again.
    """

    display: Display
    is_automatic: bool = False
    fit: Fit = Fit.IMAGE

    @classmethod
    def default_for(cls, cursor: ImageCursor) -> "DisplayChoice":
        layout = cursor.source.stored_format
        return cls(Display.plain(layout, cursor.stack.metadata), needs_stretching(layout))


def display_kind(cursor: ImageCursor) -> object:
    """Equal for images that can share a display."""
    notes = cursor.stack.metadata
    colours = notes.is_rgb, notes.is_linear, notes.channel_colours, notes.channel_tables
    return cursor.source.format, colours
