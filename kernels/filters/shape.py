"""Grey morphology with a square."""

from functools import partial

import numpy as np

from tileloupe.kernels.chain.declaration import Filter, Formula
from tileloupe.kernels.chain.image_info import ImageInfo
from tileloupe.kernels.chain.parameters.numbers import radius_parameter
from tileloupe.kernels.compile.neighbourhoods import Extremes
from tileloupe.kernels.filters.references import ndimage, square
from tileloupe.tiles.pixels import Pixels

_MAX_RADIUS = 64
_ERODE, _DILATE = False, True


def _morph(v: Pixels, image: ImageInfo, radius: int, greatest: tuple[bool, ...]) -> Pixels:
    present = np.isfinite(v)
    for dilates in greatest:
        apply = ndimage().grey_dilation if dilates else ndimage().grey_erosion
        never_chosen = -np.inf if dilates else np.inf
        v = apply(np.where(present, v, never_chosen), size=square(radius), mode="nearest")
    return v


def _morphology(name: str, summary: str, *greatest: bool) -> Filter:
    return Filter(
        name=name,
        summary=summary,
        parameters=(radius_parameter(2, _MAX_RADIUS),),
        window=partial(Extremes, greatest=greatest),
        reference=partial(_morph, greatest=greatest),
    )


ERODE = _morphology("erode", "Shrink what is bright: the least of a square", _ERODE)
DILATE = _morphology("dilate", "Grow what is bright: the greatest of a square", _DILATE)
OPEN = _morphology("open", "Remove bright specks: erode, then dilate", _ERODE, _DILATE)
CLOSE = _morphology("close", "Fill dark gaps: dilate, then erode", _DILATE, _ERODE)

TOP_HAT = Filter(
    name="top-hat",
    summary="Keep only small bright things: v - open(v)",
    parameters=(radius_parameter(8, _MAX_RADIUS),),
    window=OPEN.window,
    formula=lambda image, radius: Formula("v - window"),
    reference=lambda v, image, radius: v - _morph(v, image, radius, (_ERODE, _DILATE)),
)

OPEN_THEN_CLOSE = _ERODE, _DILATE, _DILATE, _ERODE

SPECKS = Filter(
    name="specks",
    summary="Keep only small things, bright and dark: v - close(open(v))",
    parameters=(radius_parameter(8, _MAX_RADIUS),),
    window=partial(Extremes, greatest=OPEN_THEN_CLOSE),
    formula=lambda image, radius: Formula("v - window"),
    reference=lambda v, image, radius: v - _morph(v, image, radius, OPEN_THEN_CLOSE),
)
