"""What the GL objects that hold pixels or vertices have in common."""

from abc import ABC, abstractmethod


class GlObject(ABC):
    """A texture, renderbuffer or buffer that this program has made and must delete."""

    name: int
    """GL's number for it, or 0 once it is closed."""
    _is_abandoned = False

    def abandon(self) -> None:
        """Make `close` leave the object in GL, where it lasts as long as the context."""
        self._is_abandoned = True

    def close(self) -> None:
        if self.name and not self._is_abandoned:
            self._delete()
        self.name = 0

    @abstractmethod
    def _delete(self) -> None: ...
