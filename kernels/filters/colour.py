"""Filters on red, green and blue together."""

import numpy as np

from tileloupe.kernels.chain.declaration import Filter, Formula, Scope
from tileloupe.kernels.chain.image_info import Excerpt, ImageInfo
from tileloupe.kernels.chain.parameters import Number
from tileloupe.tiles.pixels import Pixels

REC_709_LUMA = (0.2126, 0.7152, 0.0722)


# Never v - black, which float32 cannot hold for a signed 32-bit type.
def _white_balance(v: Pixels, image: Excerpt, red: float, green: float, blue: float) -> Pixels:
    gains = np.array([red, green, blue, 1], np.float32)[np.minimum(image.channels, 3)]
    balanced: Pixels = v * gains + image.black * (1 - gains)
    return balanced


def _white_balance_formula(image: ImageInfo, **gains: float) -> Formula:
    names: dict[int | None, str] = {0: "red", 1: "green", 2: "blue"}
    lanes = ", ".join(names.get(channel, "1.0") for channel in image.format.lane_channels)
    return Formula(f"v * vec4({lanes}) + black * (1.0 - vec4({lanes}))", gains)


WHITE_BALANCE = Filter(
    name="white-balance",
    summary="Scale each of red, green and blue: black + (v - black) * gain",
    parameters=tuple(
        Number(name, 1, f"The gain for {name}", 0, 100, usual=(0, 3))
        for name in ("red", "green", "blue")
    ),
    formula=_white_balance_formula,
    reference=_white_balance,
    scope=Scope.RGB,
    most_cover=None,
)


def _saturation(v: Pixels, image: ImageInfo, amount: float) -> Pixels:
    luma: Pixels = (v[..., :3] * REC_709_LUMA).sum(axis=2, keepdims=True)
    saturated: Pixels = luma + amount * (v - luma)
    return saturated


SATURATION = Filter(
    name="saturation",
    summary="More or less colour: luma + amount * (v - luma), with the luma of Rec. 709",
    parameters=(Number("amount", 1.5, "0 is grey and 1 changes nothing", 0, 10, usual=(0, 3)),),
    formula=lambda image, amount: Formula(
        "amount * v + (1.0 - amount) * (0.2126 * v.x + 0.7152 * v.y + 0.0722 * v.z)",
        {"amount": amount},
        mixes_lanes=True,
    ),
    reference=_saturation,
    scope=Scope.RGB,
    most_cover=None,
)
