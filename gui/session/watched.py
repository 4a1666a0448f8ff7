"""A value whose readers hear when their own part of it changes."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

T = TypeVar("T")


@dataclass
class _Watcher:
    part_of: Callable[[Any], object]
    on_change: Callable[[], object]
    last_seen: object


class Watched(Generic[T]):
    """The holder of an immutable value. It is for one thread, the window's."""

    def __init__(self, value: T) -> None:
        self.value = value
        self._watchers: list[_Watcher] = []

    def watch(self, part_of: Callable[[T], object], on_change: Callable[[], object]) -> None:
        """Call `on_change` now, and again whenever `part_of` gives something new.

        Watchers are called in the order in which they came. Every `part_of` runs at each change of
        the value, so prefer an `attrgetter` to a function.
        """
        self._watchers.append(_Watcher(part_of, on_change, part_of(self.value)))
        on_change()

    def set(self, value: T) -> None:
        self.value = value
        for watcher in self._watchers:
            # Of `self.value`, since an earlier watcher may have set a newer one.
            part = watcher.part_of(self.value)
            if part is not watcher.last_seen and part != watcher.last_seen:
                watcher.last_seen = part
                watcher.on_change()
