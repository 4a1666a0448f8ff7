"""GL calls that are kept, so that a frame can be drawn again without working them out."""

from collections.abc import Callable
from typing import Any


class GlRecording:
    """A list of calls. They mean the same for as long as the objects that they name are alive."""

    def __init__(self) -> None:
        self._calls: list[tuple[Callable[..., object], tuple[Any, ...]]] = []

    def call(self, function: Callable[..., object], *arguments: Any) -> None:
        """Make the call, and keep it."""
        function(*arguments)
        self._calls.append((function, arguments))

    def keep(self, function: Callable[..., object], *arguments: Any) -> None:
        """Keep the call for later only."""
        self._calls.append((function, arguments))

    def replay(self) -> None:
        for function, arguments in self._calls:
            function(*arguments)
