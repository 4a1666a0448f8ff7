"""Filters with their values, as immutable steps of a chain."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from tileloupe.kernels.declaration import Filter
from tileloupe.kernels.errors import FilterError
from tileloupe.kernels.parameters import Value
from tileloupe.tiles.pixels import PixelFormat


@dataclass(frozen=True)
class Step:
    filter: Filter
    values: tuple[Value, ...]
    """One for each of the filter's parameters, in their order."""

    @classmethod
    def with_defaults(cls, declared: Filter) -> "Step":
        return cls(declared, tuple(parameter.default for parameter in declared.parameters))

    def updated(self, changes: Mapping[str, object]) -> "Step":
        """Raises FilterError, listing what is valid, for an unknown name or a wrong value."""
        names = [parameter.name for parameter in self.filter.parameters]
        values = list(self.values)
        for name, given in changes.items():
            if name not in names:
                valid = f"its parameters are {', '.join(names)}" if names else "it takes none"
                raise FilterError(f"{self.filter.name} has no parameter {name!r}; {valid}")
            index = names.index(name)
            try:
                values[index] = self.filter.parameters[index].check(given)
            except FilterError as error:
                raise FilterError(f"{self.filter.name}: {name} {error}") from None
        return replace(self, values=tuple(values))

    def resolved(self, pixel_format: PixelFormat, level: int) -> dict[str, float]:
        """The values in the image's units, with lengths scaled to a pyramid level."""
        return {
            parameter.name: parameter.resolve(value, pixel_format, level)
            for parameter, value in zip(self.filter.parameters, self.values, strict=True)
        }

    def changed_channels(self, pixel_format: PixelFormat) -> tuple[int, ...]:
        if self.filter.changes_alpha:
            return tuple(range(pixel_format.channels))
        return tuple(range(pixel_format.colour_channels))


Chain = tuple[Step, ...]
