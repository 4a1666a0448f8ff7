"""Every filter, by name. To add one, declare it in a file here and list it below."""

from collections.abc import Mapping
from types import MappingProxyType

from tileloupe.kernels.declaration import Filter
from tileloupe.kernels.filters import sharpen, smooth, tone

FILTERS: Mapping[str, Filter] = MappingProxyType(
    {
        declared.name: declared
        for declared in (
            tone.LEVELS,
            tone.INVERT,
            smooth.GAUSSIAN,
            sharpen.UNSHARP,
        )
    }
)
