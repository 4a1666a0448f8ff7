"""Filters with their values, as immutable steps of a chain."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from tileloupe.kernels.chain.declaration import Filter
from tileloupe.kernels.chain.image_info import ImageInfo
from tileloupe.kernels.chain.parameters import Parameter, SideFile
from tileloupe.kernels.chain.parameters.common import CHANNELS, ENABLED
from tileloupe.kernels.errors import FilterError


def spelling_key(name: str) -> str:
    """A key that is equal for names that differ only in case, spaces, hyphens or underscores."""
    return "".join(name.lower().replace("_", " ").replace("-", " ").split())


def all_parameters(declared: Filter) -> tuple[Parameter, ...]:
    return (*declared.parameters, CHANNELS, ENABLED)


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

    @property
    def is_enabled(self) -> bool:
        return bool(self.values[-1])

    def updated(self, changes: Mapping[str, object]) -> "Step":
        """A copy with these values.

        An unknown name or a wrong value raises FilterError, which lists what is valid.
        """
        settings, seen = self.settings, set()
        by_key = {spelling_key(parameter.name): parameter for parameter in settings}
        with self.named_in_errors():
            for name, given in changes.items():
                parameter = by_key.get(spelling_key(name))
                if parameter is None:
                    valid = ", ".join(each.name for each in settings)
                    raise FilterError(f"there is no parameter {name!r}; the parameters are {valid}")
                if parameter in seen:
                    raise FilterError(f"{parameter.name} is given twice")
                seen.add(parameter)
                settings[parameter] = parameter.check(given)
        return Step(self.filter, tuple(settings.values()))

    def resolved(self, image: ImageInfo) -> dict[str, Any]:
        """The filter's own values in the image's units, with lengths scaled to its level."""
        own = zip(self.filter.parameters, self.values, strict=False)
        with self.named_in_errors():
            values = {parameter.name: parameter.resolve(value, image) for parameter, value in own}
        return values | dict(self.found)

    def changed_channels(self, image: ImageInfo) -> tuple[int, ...]:
        with self.named_in_errors():
            chosen = CHANNELS.resolve(self.values[-2], image)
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

    @contextmanager
    def named_in_errors(self) -> Iterator[None]:
        try:
            yield
        except FilterError as error:
            raise FilterError(f"{self.filter.name}: {error}") from None


Chain = tuple[Step, ...]


def enabled_steps(chain: Chain) -> Chain:
    return tuple(step for step in chain if step.is_enabled)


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
