"""Undo and redo, over values that never change."""

from collections.abc import Callable
from typing import Any

from PySide6.QtCore import QObject
from PySide6.QtGui import QUndoCommand, QUndoStack

_MOST_STEPS = 500


class _Change(QUndoCommand):
    def __init__(
        self, text: str, restore: Callable[[Any], None], before: Any, after: Any, gesture: object
    ) -> None:
        super().__init__(text)
        self._restore, self._before, self._after, self._gesture = restore, before, after, gesture
        self._is_made = True

    def id(self) -> int:
        return 1

    def mergeWith(self, other: QUndoCommand) -> bool:
        if not (isinstance(other, _Change) and self._gesture and other._gesture is self._gesture):
            return False
        self._after = other._after
        self.setObsolete(self._after == self._before)
        return True

    def undo(self) -> None:
        self._is_made = False
        self._restore(self._before)

    def redo(self) -> None:
        if not self._is_made:  # Qt also calls this when the change is first noted.
            self._is_made = True
            self._restore(self._after)


class History(QUndoStack):
    def __init__(self, parent: QObject) -> None:
        super().__init__(parent, undoLimit=_MOST_STEPS)

    def note(
        self,
        text: str,
        restore: Callable[[Any], None],
        before: Any,
        after: Any,
        gesture: object = None,
    ) -> None:
        """A change that has been made. Those of one `gesture`, such as a drag, are one step."""
        self.push(_Change(text, restore, before, after, gesture))
