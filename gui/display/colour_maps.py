"""The tables of the colour maps on offer, which pyqtgraph brings."""

from functools import cache

import numpy as np

from tileloupe.gui.plot import pg
from tileloupe.gui.session.display import BLUE_TO_RED, GREY, INVERTED_GREY
from tileloupe.tiles.display import OWN_MAP, ColourMap


@cache
def colour_map(name: str) -> ColourMap | None:
    if name == GREY:
        return None
    if name == OWN_MAP.name:
        return OWN_MAP
    if name == INVERTED_GREY:
        return ColourMap(name, np.arange(255, -1, -1, dtype=np.uint8).repeat(3).tobytes())
    found = pg.colormap.get("CET-D1" if name == BLUE_TO_RED else name)
    return ColourMap(name, found.getLookupTable(nPts=256, alpha=False).astype(np.uint8).tobytes())
