"""Every filter, by name. To add one, declare it in a file here and list it below."""

from collections.abc import Mapping
from types import MappingProxyType

from tileloupe.kernels.chain.declaration import Filter
from tileloupe.kernels.filters import (
    along_axis,
    calibrate,
    channels,
    clahe,
    colour,
    edges,
    find_levels,
    flat_field,
    geometry,
    other_image,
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
        "Shape": (shape.ERODE, shape.DILATE, shape.OPEN, shape.CLOSE, shape.TOP_HAT, shape.SPECKS),
        "Calibrate": (
            flat_field.FLAT_FIELD,
            calibrate.SUBTRACT_BACKGROUND,
            calibrate.REMOVE_OUTLIERS,
            calibrate.LOCAL_THRESHOLD,
        ),
        "Whole image": (
            find_levels.AUTO_LEVELS,
            find_levels.OTSU,
            find_levels.LI,
            find_levels.TRIANGLE,
            find_levels.NOISE_THRESHOLD,
            clahe.CLAHE,
        ),
        "Geometry": (geometry.CROP, geometry.FLIP, geometry.ROTATE, geometry.RESIZE, geometry.BIN),
        "Stacks": (along_axis.PROJECT, along_axis.SMOOTH_FRAMES),
        "Second image": (other_image.COMBINE, other_image.ALIGN),
        "Channels and type": (channels.GREY, channels.SELECT, channels.STAINS, channels.CONVERT),
    }
)
FILTERS: Mapping[str, Filter] = MappingProxyType(
    {declared.name: declared for kind in KINDS.values() for declared in kind}
)


def own_filters(catalog: Mapping[str, Filter]) -> tuple[Filter, ...]:
    return tuple(
        declared for name, declared in catalog.items() if FILTERS.get(name) is not declared
    )


def by_kind(catalog: Mapping[str, Filter]) -> dict[str, tuple[Filter, ...]]:
    """Without any built-in step whose name a user's kernel has taken."""
    built_in = {
        kind: tuple(each for each in members if catalog.get(each.name) is each)
        for kind, members in KINDS.items()
    }
    return {**built_in, "Your kernels": own_filters(catalog)}
