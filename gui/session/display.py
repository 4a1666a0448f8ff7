"""The user's choice of contrast, channels and colours."""

from dataclasses import dataclass
from enum import Enum, auto
from functools import lru_cache
from typing import Any, NamedTuple

from tileloupe.gui.session.cursor import ImageCursor
from tileloupe.kernels.chain.parameters import AxisName, ChannelOrder, Choice, StainSet
from tileloupe.kernels.chain.steps import IS_BOUNDARY, Chain, enabled_steps
from tileloupe.kernels.filters.geometry import moves_the_scene
from tileloupe.tiles.display import OWN_MAP, ColourMap, Display, needs_stretching
from tileloupe.tiles.metadata import Metadata
from tileloupe.tiles.pixels import PixelFormat

GREY, INVERTED_GREY, BLUE_TO_RED = "grey", "inverted grey", "blue to red"
COLOUR_MAP_NAMES = (
    *(GREY, INVERTED_GREY, "viridis", "magma", "inferno", "cividis", "turbo", BLUE_TO_RED),
    OWN_MAP.name,
)
_KINDS_OF_WORK = AxisName, ChannelOrder, Choice, StainSet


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
        return _default(cursor.source.stored_format, cursor.stack.metadata)


def _default(layout: PixelFormat, notes: Metadata) -> DisplayChoice:
    return DisplayChoice(Display.plain(layout, notes), needs_stretching(layout, notes))


class DisplayKind(NamedTuple):
    """What is equal for images that can share a display."""

    layout: PixelFormat
    colours: tuple[Any, ...]
    made_by: tuple[object, ...]
    """The boundaries of a result whose format is not its image's, since each has its own range."""


def display_kind(cursor: ImageCursor) -> DisplayKind:
    notes, layout = cursor.stack.metadata, cursor.source.stored_format
    names = notes.channel_names if notes.is_linear else ()  # They make the layers.
    colours = notes.is_rgb, notes.is_linear, notes.channel_colours, notes.channel_tables, names
    if not cursor.stage or layout == cursor.stage.stages[0].shape.stored_format:
        return DisplayKind(layout, colours, ())
    # By name, so that a Python step keeps its display when its file is saved again.
    boundaries = outline_of(tuple(filter(IS_BOUNDARY, cursor.stage.chain)))
    return DisplayKind(
        layout, colours, tuple((declared.name, *values) for declared, *values in boundaries)
    )


@lru_cache(maxsize=16)
def first_display(kind: DisplayKind) -> DisplayChoice:
    """For a result that the user has not yet chosen one for. It is the same one each time."""
    is_rgb, is_linear, colours, tables, names = kind.colours
    notes = Metadata(
        is_rgb=is_rgb,
        is_linear=is_linear,
        channel_colours=colours,
        channel_tables=tables,
        channel_names=names,
    )
    return _default(kind.layout, notes)


def outline_of(chain: Chain) -> tuple[tuple[Any, ...], ...]:
    """What kind of values a chain gives: its steps, without their numbers and without geometry."""
    return tuple(
        (step.filter, *(v for p, v in step.settings.items() if isinstance(p, _KINDS_OF_WORK)))
        for step in enabled_steps(chain)
        if not moves_the_scene(step)
    )
