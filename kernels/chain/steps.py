"""Filters with their values, as immutable steps of a chain."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import compress, count
from operator import attrgetter
from pathlib import Path
from typing import Any

from tileloupe.kernels.chain.declaration import Filter
from tileloupe.kernels.chain.image_info import ImageInfo
from tileloupe.kernels.chain.parameters import Parameter, SideFile
from tileloupe.kernels.chain.parameters.common import CHANNELS, ENABLED
from tileloupe.kernels.errors import FilterError


@lru_cache(maxsize=256)
def spelling_key(name: str) -> str:
    """A key that is equal for names that differ only in case, spaces, hyphens or underscores."""
    return "".join(name.lower().replace("_", " ").replace("-", " ").split())


def all_parameters(declared: Filter) -> tuple[Parameter, ...]:
    if declared.is_boundary:
        return (*declared.parameters, ENABLED)
    return (*declared.parameters, CHANNELS, ENABLED)


@lru_cache(maxsize=64)
def _places_by_key(declared: Filter) -> dict[str, int]:
    return {spelling_key(each.name): place for place, each in enumerate(all_parameters(declared))}


@dataclass(frozen=True)
class Step:
    """One filter with a value for each of its parameters. A chain is a tuple of steps."""

    filter: Filter
    values: tuple[Any, ...]
    """One for each of `all_parameters`, in their order."""
    found: tuple[tuple[str, Any], ...] = ()
    """What measuring the step's whole input has given."""

    @classmethod
    def with_defaults(cls, declared: Filter) -> "Step":
        return cls(declared, tuple(parameter.default for parameter in all_parameters(declared)))

    @property
    def settings(self) -> dict[Parameter, Any]:
        return dict(zip(all_parameters(self.filter), self.values, strict=True))

    @cached_property
    def is_enabled(self) -> bool:
        return bool(self.values[-1])

    @cached_property
    def is_boundary(self) -> bool:
        """A disabled step is none."""
        return self.filter.is_boundary and self.is_enabled

    @property
    def caution(self) -> str:
        """The card, the commands and Python's warnings show it, unless it is empty."""
        if not (self.filter.caution and self.is_enabled):
            return ""
        own = zip(self.filter.parameters, self.values, strict=False)
        return self.filter.caution(**{parameter.name: value for parameter, value in own})

    def updated(self, changes: Mapping[str, object]) -> "Step":
        """A copy with these values.

        An unknown name or a wrong value raises FilterError, which lists what is valid.
        """
        parameters, places = all_parameters(self.filter), _places_by_key(self.filter)
        values, seen = list(self.values), set()
        try:
            for name, given in changes.items():
                place = places.get(spelling_key(name))
                if place is None:
                    valid = ", ".join(each.name for each in parameters)
                    raise FilterError(f"there is no parameter {name!r}; the parameters are {valid}")
                if place in seen:
                    raise FilterError(f"{parameters[place].name} is given twice")
                seen.add(place)
                values[place] = parameters[place].check(given)
        except FilterError as error:
            raise self.named_in(error) from None
        return Step(self.filter, tuple(values))

    def resolved(self, image: ImageInfo) -> dict[str, Any]:
        """The filter's own values in the image's units, with lengths scaled to its level."""
        own = zip(self.filter.parameters, self.values, strict=False)
        try:
            values = {parameter.name: parameter.resolve(value, image) for parameter, value in own}
        except FilterError as error:
            raise self.named_in(error) from None
        return values | dict(self.found)

    def changed_channels(self, image: ImageInfo) -> tuple[int, ...]:
        try:
            chosen = CHANNELS.resolve(self.values[-2], image)
        except FilterError as error:
            raise self.named_in(error) from None
        return self.filter.scope.channels(image.format, chosen)

    def channels_following_alpha(self, image: ImageInfo) -> tuple[int, ...]:
        """Those whose stored samples must change with an associated alpha, to keep their colour."""
        layout, changed = image.format, self.changed_channels(image)
        if not layout.associated or layout.channels - 1 not in changed:
            return ()
        is_on_stored = self.filter.most_cover is None
        return tuple(c for c in layout.associated if not (is_on_stored and c in changed))

    @property
    def unknowns(self) -> list[str]:
        """The values that only measuring the whole image can give."""
        if not self.filter.finds:
            return []
        known = {parameter.name: value for parameter, value in self.settings.items()}
        known.update(self.found)
        return [name for name in self.filter.finds if known.get(name) is None]

    def with_found(self, found: Mapping[str, object]) -> "Step":
        return replace(self, found=tuple((name, found[name]) for name in self.unknowns))

    def frozen(self) -> "Step":
        """Keep the levels that were found as the step's own, so that other images get them too."""
        names = [parameter.name for parameter in self.filter.parameters]
        return self.updated({name: value for name, value in self.found if name in names})

    def named_in(self, error: FilterError) -> FilterError:
        """The error, with the filter's name before it."""
        return FilterError(f"{self.filter.name}: {error}")

    @contextmanager
    def named_in_errors(self) -> Iterator[None]:
        try:
            yield
        except FilterError as error:
            raise self.named_in(error) from None


Chain = tuple[Step, ...]
IS_BOUNDARY = attrgetter("is_boundary")


def enabled_steps(chain: Chain) -> Chain:
    return tuple(filter(attrgetter("is_enabled"), chain))


def with_findings(chain: Chain, measured: Chain) -> Chain:
    """The chain, with its enabled steps replaced by their measured forms."""
    found = iter(measured)
    return tuple(next(found) if step.is_enabled else step for step in chain)


def split_at_last_boundary(chain: Chain) -> tuple[Chain, Chain]:
    """The steps up to the last enabled boundary, and the filters after it."""
    ends = list(compress(count(1), map(IS_BOUNDARY, chain)))
    return (chain[: ends[-1]], chain[ends[-1] :]) if ends else ((), chain)


def changed_channels(chain: Chain, image: ImageInfo) -> list[int]:
    """The channels that the chain changes.

    The others must bypass float32, which might round them.
    """
    changed: set[int] = set()
    for step in enabled_steps(chain):
        changed.update(step.changed_channels(image), step.channels_following_alpha(image))
    return sorted(changed)


def side_files(chain: Chain) -> list[Path]:
    """The image files that the chain reads beside its input, such as a flat frame."""
    return [value.path for step in chain for value in step.values if isinstance(value, SideFile)]


def cautions_of(chain: Chain) -> list[str]:
    return [caution for step in chain if (caution := step.caution)]
