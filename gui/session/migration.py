"""Bringing a display that release 0.1.0 stored up to how its image is read now.

That release took a palette for RGB, turned min-is-white samples round, and applied no calibration.
"""

import numpy as np
from msgspec.structs import replace

from tileloupe.gui.session.display import GREY, INVERTED_GREY
from tileloupe.gui.session.tables import READING, DisplayTable
from tileloupe.tiles.display import OWN_MAP, Display, Range, colours_in
from tileloupe.tiles.metadata import Coding, Metadata
from tileloupe.tiles.pixels import PixelFormat


def migrated(table: DisplayTable, layout: PixelFormat, metadata: Metadata) -> DisplayTable:
    """One that no longer suits its image is returned as it is, for the caller to refuse."""
    coding = metadata.coding
    if table.reading >= READING or coding is None:
        return table
    plain = Display.plain(layout, metadata)
    if coding.is_indexed:
        return _of_palette(table, plain, coding) if len(table.limits) == 3 else table
    table = replace(table, reading=READING, limits=[_values(each, coding) for each in table.limits])
    if coding.is_inverted == (coding.slope < 0):
        return table
    # The values now run the other way, and the file's own table turns the picture back.
    turned = {GREY: OWN_MAP.name if plain.colour_map else GREY, INVERTED_GREY: GREY}
    colour_map = turned.get(table.colour_map, table.colour_map)
    return replace(table, colour_map=colour_map, tables=_with_tables(plain))


def _of_palette(table: DisplayTable, plain: Display, coding: Coding) -> DisplayTable:
    """The limits were those of the palette's red, green and blue."""
    count = len(plain.ranges)
    low, high = _places_in_palette(table, plain, coding.slope < 0) if count == 1 else (0, 255)
    limits = _values((low * coding.white / 255, high * coding.white / 255), coding)
    return DisplayTable(
        reading=READING,
        automatic=table.automatic,
        composite=list(plain.composite),
        alone=plain.alone,
        colour_map=OWN_MAP.name if plain.colour_map else GREY,
        limits=[limits] * count,
        colours=[f"#{bytes(colour).hex()}" for colour in plain.colours],
        tables=_with_tables(plain),
    )


def _places_in_palette(table: DisplayTable, plain: Display, is_reversed: bool) -> Range:
    """From 0 to 255. Only an even ramp has any that give the same picture; others show whole."""
    own, colours = plain.map_in_use, np.arange(256).repeat(3).reshape(256, 3)
    if own:
        colours = colours_in(own.table)[:: -1 if is_reversed else 1]
    strongest = int(colours.max(axis=0).argmax())
    ramp, (low, high) = colours[:, strongest].astype(float), table.limits[strongest]
    rise = (ramp[-1] - ramp[0]) / 255
    is_even = np.abs(ramp - np.linspace(ramp[0], ramp[-1], 256)).max() <= 1.001
    if not (rise and is_even):
        return 0, 255
    dark = float((low - ramp[0]) / rise)
    return dark, dark + float(np.sign(rise) * (high - low))


def _values(limits: Range, coding: Coding) -> Range:
    samples = (coding.mirror - each if coding.is_inverted else each for each in limits)
    first, second = (
        coding.offset + coding.slope * each * abs(each) ** (coding.power - 1) for each in samples
    )
    return min(first, second), max(first, second)


def _with_tables(plain: Display) -> list[int]:
    return [channel for channel, table in enumerate(plain.tables) if table]
