"""Every filter, by name. To add one, declare it in a file here and list it below."""

from collections.abc import Mapping
from types import MappingProxyType

from tileloupe.kernels.chain.declaration import Filter
from tileloupe.kernels.filters import (
    calibrate,
    clahe,
    colour,
    edges,
    find_levels,
    flat_field,
    shape,
    smooth,
    tone,
)

KINDS: Mapping[str, tuple[Filter, ...]] = MappingProxyType(
    {
        "Tone": (
            *(tone.LEVELS, tone.INVERT, tone.THRESHOLD, tone.LINEAR, tone.LOG, tone.CURVES),
            *(colour.WHITE_BALANCE, colour.SATURATION, tone.TONEMAP),
        ),
        "Smooth": (smooth.GAUSSIAN, smooth.BOX, smooth.MEDIAN, smooth.BILATERAL),
        "Sharpen and edges": (edges.UNSHARP, edges.SOBEL, edges.LAPLACIAN, edges.CONVOLVE),
        "Shape": (shape.ERODE, shape.DILATE, shape.OPEN, shape.CLOSE, shape.TOP_HAT),
        "Calibrate": (
            flat_field.FLAT_FIELD,
            calibrate.SUBTRACT_BACKGROUND,
            calibrate.REMOVE_OUTLIERS,
        ),
        "Whole image": (find_levels.AUTO_LEVELS, find_levels.OTSU, clahe.CLAHE),
    }
)
FILTERS: Mapping[str, Filter] = MappingProxyType(
    {declared.name: declared for kind in KINDS.values() for declared in kind}
)


def own_filters(catalog: Mapping[str, Filter]) -> tuple[Filter, ...]:
    return tuple(declared for name, declared in catalog.items() if name not in FILTERS)


def by_kind(catalog: Mapping[str, Filter]) -> dict[str, tuple[Filter, ...]]:
    return {**KINDS, "Your kernels": own_filters(catalog)}
