"""Channels' colours and look-up tables, from the forms that TIFFs hold them in."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from tifffile import PHOTOMETRIC, TiffPage

from tileloupe.tiles.metadata import Colour
from tileloupe.tiles.pixels import Pixels

COLOUR_MAP = 320
GREY: Pixels = np.arange(256, dtype=np.uint8).repeat(3).reshape(256, 3)


def unpacked(rgb: int) -> Colour:
    """From an integer's lowest three bytes."""
    return rgb >> 16 & 255, rgb >> 8 & 255, rgb & 255


def colour_of(parts: Iterable[Any]) -> Colour:
    """Raises ValueError for anything but three numbers from 0 to 255."""
    red, green, blue = bytes(int(part) for part in parts)
    return red, green, blue


def palette_of(page: TiffPage) -> Pixels:
    """The ColorMap, as a row of 8-bit colours for each index."""
    colormap: Any = page.colormap
    # Some writers store 8-bit colours where the format asks for 16.
    palette: Pixels = (colormap >> 8 if colormap.max() > 255 else colormap).T.astype(np.uint8)
    return palette


def table_of(page: TiffPage) -> Pixels:
    """The 256 colours that a page of intensities is shown in, from its lowest sample up."""
    # ImageJ marks an inverted ColorMap as min-is-white too, and does not invert it again.
    if np.ndim(page.tags.valueof(COLOUR_MAP)) == 2:
        palette = palette_of(page)
        return palette[np.linspace(0, len(palette) - 1, 256).round().astype(np.intp)]
    return GREY[::-1] if page.photometric == PHOTOMETRIC.MINISWHITE else GREY


def shown_through(tables: Iterable[Pixels]) -> dict[str, Any]:
    """The fields of `Metadata` for channels with these tables of 256 colours."""
    colours, kept = [], []
    for table in tables:
        if table.shape != GREY.shape:
            raise ValueError("a look-up table has 256 colours")
        # Programs round their ramps in different ways.
        is_ramp = np.abs(table - GREY / 255 * table[-1]).max() <= 1.001
        colours.append(colour_of(table[-1] if is_ramp else table[table.sum(axis=1).argmax()]))
        kept.append(b"" if is_ramp else table.tobytes())
    return {"channel_colours": tuple(colours), "channel_tables": tuple(kept) if any(kept) else ()}
