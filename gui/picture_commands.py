"""Switching off what acts on the picture while the lab or the start screen hides it."""

from collections.abc import Iterable, Iterator

from PySide6.QtCore import QObject
from PySide6.QtGui import QAction, QActionGroup
from PySide6.QtWidgets import QMenu


class PictureCommands(QObject):
    """Commands in groups, since a disabled group leaves each one's own state as it is."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._loose = QActionGroup(self)
        self._loose.setExclusionPolicy(QActionGroup.ExclusionPolicy.None_)
        self._groups = {self._loose}

    def add(self, actions: Iterable[QAction], but: Iterable[QAction] = ()) -> None:
        """With those of their submenus."""
        for action in set(_within(actions)) - set(_within(but)):
            if group := action.actionGroup():
                self._groups.add(group)
            else:
                self._loose.addAction(action)

    def set_enabled(self, is_enabled: bool) -> None:
        for group in self._groups:
            group.setEnabled(is_enabled)


def _within(actions: Iterable[QAction]) -> Iterator[QAction]:
    for action in actions:
        if menu := QMenu.menuInAction(action):
            yield from _within(menu.actions())
        elif not action.isSeparator():
            yield action
