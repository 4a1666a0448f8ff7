"""The window's recent files, theme, size and docks, kept in the preferences."""

from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QApplication, QMainWindow, QMenu, QToolBar

from tileloupe.gui.actions import command, fill, one_of
from tileloupe.gui.identity import NAME
from tileloupe.gui.storage import preferences
from tileloupe.gui.storage.preferences import Preferences
from tileloupe.gui.text import menu_text, plain_tooltip
from tileloupe.gui.theme import THEMES, apply_theme
from tileloupe.tiles.errors import TileloupeError

_MOST_RECENT = 12


class WindowState(QObject):
    """The window's remembered layout, theme and switches, and its menu of recent files."""

    picked = Signal(object)
    """Carries a list with the Path of a recent file."""
    failed = Signal(str)

    def __init__(self, window: QMainWindow, switches: Mapping[str, QAction], is_on: bool) -> None:
        """Unless `is_on`, nothing is read or written."""
        super().__init__(window)
        self._window, self.switches, self._is_on = window, switches, is_on
        self.recent_menu = QMenu("Open &recent", window)
        self.recent_menu.aboutToShow.connect(self._list_recent)
        self.themes = {
            name: command(
                self,
                name.capitalize(),
                "",
                f"The {name} colours",
                partial(self._choose_theme, name),
            )
            for name in THEMES
        }
        one_of(self, self.themes.values())

    def restore(self) -> None:
        window = self._window
        try:
            kept = preferences.load() if self._is_on else Preferences()
        except TileloupeError as error:
            self.failed.emit(str(error))
            return
        if QApplication.applicationName() != NAME:  # Another program's colours are its own.
            self.themes["system"].setChecked(True)
        elif kept.theme in THEMES:
            self.themes[kept.theme].setChecked(True)
            apply_theme(kept.theme)
        for name, action in self.switches.items():
            action.setChecked(kept.switches.get(name, action.isChecked()))
        window.restoreGeometry(kept.geometry)
        # The bars come and go with the image, and not with the layout.
        bars = {bar: bar.isHidden() for bar in window.findChildren(QToolBar)}
        window.restoreState(kept.docks)
        for bar, is_hidden in bars.items():
            bar.setHidden(is_hidden)

    def save(self) -> None:
        window = self._window
        self._update(
            geometry=bytes(window.saveGeometry().data()),
            docks=bytes(window.saveState().data()),
            switches={name: each.isChecked() for name, each in self.switches.items()},
        )

    def note_file(self, path: Path) -> None:
        names = dict.fromkeys([str(path.absolute()), *self._recent()])
        self._update(recent=list(names)[:_MOST_RECENT])

    def recent_files(self) -> list[Path]:
        return list(map(Path, self._recent()))

    def _choose_theme(self, theme: str) -> None:
        apply_theme(theme)
        self._update(theme=theme)

    def _recent(self) -> list[str]:
        with suppress(TileloupeError):
            return preferences.load().recent if self._is_on else []
        return []

    def _update(self, **changes: Any) -> None:
        with suppress(TileloupeError):  # It is a convenience, and no reason to interrupt.
            if self._is_on:
                preferences.update(**changes)

    def _list_recent(self) -> None:
        menu = self.recent_menu
        menu.clear()
        files = []
        for path in self.recent_files():
            text = menu_text(f"{path.name}  ({path.parent.name})")
            show = partial(self.picked.emit, [path])
            files.append(command(menu, text, "", plain_tooltip(str(path)), show))
        forget = command(menu, "&Clear", "", "Empty this list", partial(self._update, recent=[]))
        forget.setEnabled(bool(files))
        fill(menu, files, [forget])
