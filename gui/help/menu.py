"""The commands of the Help menu."""

import platform
from collections.abc import Callable
from functools import partial

import numpy as np
from PySide6.QtCore import QObject, QSize, Qt, qVersion
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QDialog, QMainWindow, QMessageBox

from tileloupe.gui.actions import command
from tileloupe.gui.identity import ICON, NAME, PURPOSE
from tileloupe.gui.pipeline.status import Status
from tileloupe.gui.session.watched import Watched
from tileloupe.tiles.version import VERSION


class HelpCommands(QObject):
    """The commands that open the help's dialogs. Each has one at a time, and none blocks."""

    def __init__(self, status: Watched[Status], window: QMainWindow) -> None:
        super().__init__(window)
        self._status, self._window = status, window
        self.dialogs: dict[str, QDialog] = {}
        """Those that are open."""
        self.guide, self.shortcuts, self.about = (
            command(self, text, keys, tip, partial(self._show, name, make))
            for name, make, text, keys, tip in (
                ("guide", self._guide, "&Guide", "Shift+F1", "Read the manual"),
                ("shortcuts", self._shortcuts, "&Shortcuts", "? Ctrl+/", "List every key"),
                ("about", self._about, f"&About {NAME}", "", "The version, and what it runs on"),
            )
        )

    def _show(self, name: str, make: Callable[[], QDialog]) -> None:
        if not (dialog := self.dialogs.get(name)):
            dialog = self.dialogs[name] = make()
            dialog.finished.connect(lambda: self.dialogs.pop(name, None))
            dialog.finished.connect(dialog.deleteLater)
        dialog.show()
        dialog.raise_()
        dialog.activateWindow()

    def _guide(self) -> QDialog:
        # Only now, since Qt's classes for text are slow to load.
        from tileloupe.gui.help.guide import GuideDialog

        return GuideDialog(self._window)

    def _shortcuts(self) -> QDialog:
        from tileloupe.gui.help.shortcuts import ShortcutsDialog

        return ShortcutsDialog(self._window)

    def _about(self) -> QDialog:
        strategy = self._status.value.strategy
        parts = f"Python {platform.python_version()}, Qt {qVersion()}, NumPy {np.__version__}"
        box = QMessageBox(self._window)
        box.setWindowTitle(f"About {NAME}")
        box.setModal(False)
        box.setIconPixmap(QIcon(str(ICON)).pixmap(QSize(72, 72)))
        box.setTextFormat(Qt.TextFormat.PlainText)
        box.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        renderer = f"\nOpenGL on {strategy.renderer}" if strategy else ""
        box.setText(f"{NAME} {VERSION}\n\n{PURPOSE}\n\n{parts}{renderer}")
        box.addButton(QMessageBox.StandardButton.Close)
        return box
