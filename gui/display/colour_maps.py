"""The colour maps on offer. pyqtgraph brings their tables."""

from functools import cache

import numpy as np

from tileloupe.gui.plot import pg
from tileloupe.tiles.display import OWN_MAP, ColourMap

GREY, _INVERTED = "grey", "inverted grey"
_FILES = {name: name for name in ("viridis", "magma", "inferno", "cividis", "turbo")}
_FILES["blue to red"] = "CET-D1"
NAMES = (GREY, _INVERTED, *_FILES, OWN_MAP.name)


@cache
def colour_map(name: str) -> ColourMap | None:
    if name == GREY:
        return None
    if name == OWN_MAP.name:
        return OWN_MAP
    if name == _INVERTED:
        return ColourMap(name, np.arange(255, -1, -1, dtype=np.uint8).repeat(3).tobytes())
    table = pg.colormap.get(_FILES[name]).getLookupTable(nPts=256, alpha=False)
    return ColourMap(name, table.astype(np.uint8).tobytes())


def name_of(chosen: ColourMap | None) -> str:
    return chosen.name if chosen else GREY
