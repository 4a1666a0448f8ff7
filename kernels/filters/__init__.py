"""Every filter, by name. To add one, declare it in a file here and list it below."""

from collections.abc import Mapping
from importlib import import_module
from types import MappingProxyType

from tileloupe.kernels.chain.declaration import Filter


def _declared(module: str, *names: str) -> tuple[Filter, ...]:
    return tuple(getattr(import_module(f"{__name__}.{module}"), name) for name in names)


KINDS: Mapping[str, tuple[Filter, ...]] = MappingProxyType(
    {
        "Tone": (
            *_declared("tone", "LEVELS", "INVERT", "THRESHOLD", "LINEAR", "LOG", "CURVES"),
            *_declared("colour", "WHITE_BALANCE", "SATURATION"),
            *_declared("tone", "TONEMAP"),
        ),
        "Smooth": _declared("smooth", "GAUSSIAN", "BOX", "MEDIAN", "BILATERAL"),
        "Sharpen and edges": _declared("edges", "UNSHARP", "SOBEL", "LAPLACIAN", "CONVOLVE"),
        "Shape": _declared("shape", "ERODE", "DILATE", "OPEN", "CLOSE", "TOP_HAT", "SPECKS"),
        "Calibrate": (
            *_declared("flat_field", "FLAT_FIELD"),
            *_declared("calibrate", "SUBTRACT_BACKGROUND", "REMOVE_OUTLIERS", "LOCAL_THRESHOLD"),
        ),
        "Whole image": (
            *_declared("find_levels", "AUTO_LEVELS", "OTSU", "LI", "TRIANGLE", "NOISE_THRESHOLD"),
            *_declared("clahe", "CLAHE"),
        ),
        "Geometry": _declared("geometry", "CROP", "FLIP", "ROTATE", "RESIZE", "BIN"),
        "Stacks": _declared("along_axis", "PROJECT", "SMOOTH_FRAMES"),
        "Second image": _declared("other_image", "COMBINE", "ALIGN"),
        "Channels and type": _declared("channels", "GREY", "SELECT", "STAINS", "CONVERT"),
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
