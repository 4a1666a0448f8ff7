"""Samples that mean light, as a format with other rules for alpha or for encoding holds them."""

from collections import Counter
from collections.abc import Callable

import numpy as np

from tileloupe.tiles.alpha import covered
from tileloupe.tiles.display import srgb_encoded
from tileloupe.tiles.pixels import PixelFormat, Pixels
from tileloupe.tiles.writers.fitting import Fitted

RAISED = "pixels give more light than their alpha covers, so their alpha is raised"
HIDDEN = "pixels give light at alpha 0, which this file's straight alpha will hide"
CLEARED = "clear pixels lose their hidden colour, which EXR would show as light"


@np.errstate(all="ignore")
def converted(
    plane_of: Callable[[int], Pixels], given: PixelFormat, fitted: Fitted, tally: Counter[str]
) -> dict[int, Pixels]:
    """New planes, still on the given scale, for the channels that need them."""
    layout, planes = fitted.target.format, dict[int, Pixels]()
    floats, last = np.result_type(given.dtype, np.float32), given.channels - 1
    if layout.has_alpha and (own := _reassociated(given, layout)):
        colour = np.dstack([plane_of(channel) for channel in own]).astype(floats)
        alpha = (plane_of(last)[..., None].astype(floats) - given.black) / (
            given.white - given.black
        )
        is_lit_and_clear = (colour != given.black).any(axis=2) & (alpha[..., 0] == 0)
        if layout.associated:
            tally[CLEARED] += int(np.count_nonzero(is_lit_and_clear))
            colour = given.black + (colour - given.black) * alpha
        elif fitted.rescales:
            colour, raised = covered(colour, alpha)
            tally[RAISED] += int(np.count_nonzero(raised - alpha > 0.5 / layout.white))
            planes[last] = raised[..., 0] * given.white
        else:
            tally[HIDDEN] += int(np.count_nonzero(is_lit_and_clear))
            np.divide(colour, alpha, out=colour, where=alpha > 0)
        planes |= {channel: colour[..., place] for place, channel in enumerate(own)}
    if fitted.encodes:
        for channel in fitted.channels[: layout.colour_channels]:
            if channel is not None:
                planes[channel] = srgb_encoded(
                    planes.get(channel, plane_of(channel)).astype(floats)
                )
    return planes


def _reassociated(given: PixelFormat, layout: PixelFormat) -> tuple[int, ...]:
    """The channels whose alpha is associated in only one of the two."""
    return (
        () if given.associated == layout.associated else given.associated or layout.associated or ()
    )
