"""The window that says why a file named at the launch could not be opened."""

import signal
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog, QMessageBox

from tileloupe.gui.application import application
from tileloupe.gui.files.opener import FILE_TYPES
from tileloupe.gui.identity import NAME
from tileloupe.tiles.paths import is_folder

_UNSEEN_PLATFORMS = "offscreen", "minimal"


def explain_failed_launch(reason: str, path: Path) -> list[Path]:
    """Returns once the user has closed it, with any files that they have picked instead."""
    if application().platformName() in _UNSEEN_PLATFORMS:
        return []
    box = QMessageBox(QMessageBox.Icon.Critical, NAME, "")
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setText(reason[:1].upper() + reason[1:])
    box.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    another = box.addButton("&Open another…", QMessageBox.ButtonRole.AcceptRole)
    box.setDefaultButton(another)
    box.setEscapeButton(box.addButton(QMessageBox.StandardButton.Close))
    folder = next(each for each in (path.absolute(), *path.absolute().parents) if is_folder(each))
    # Python would see Ctrl+C only at the next event, and an idle window has none.
    handler = signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        names: list[str] = []
        while not names:
            box.exec()
            if box.clickedButton() is not another:
                break
            names, _ = QFileDialog.getOpenFileNames(None, "Open images", str(folder), FILE_TYPES)
        return list(map(Path, names))
    finally:
        signal.signal(signal.SIGINT, handler)
        box.deleteLater()
