"""Opening what is on the clipboard: copied files, their names, or an image."""

from pathlib import Path

import numpy as np
from PySide6.QtCore import QMimeData, QObject, QUrl, Signal
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QApplication

from tileloupe.gui.actions import command
from tileloupe.tiles.paths import exists
from tileloupe.tiles.source import ArraySource

_Format = QImage.Format
_NOTHING = "There is no image and no file on the clipboard"


class Paster(QObject):
    """The command that opens the clipboard's content."""

    files_pasted = Signal(object)
    """Carries a list of Paths."""
    image_pasted = Signal(object)
    """Carries the Source."""
    refused = Signal(str)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        tip = "Open the image or the files on the clipboard"
        self.action = command(self, "&Paste", "Ctrl+V", tip, self._paste)

    def _paste(self) -> None:
        clipboard = QApplication.clipboard()
        data = clipboard.mimeData()
        # Files come first, since a file manager may add a small picture of one.
        if data and (paths := local_files(data)):
            self.files_pasted.emit(paths)
        elif not (image := clipboard.image()).isNull():
            self.image_pasted.emit(_source_of(image))
        elif paths := _named_in(clipboard.text()):
            self.files_pasted.emit(paths)
        else:
            self.refused.emit(_NOTHING)


def local_files(data: QMimeData) -> list[Path]:
    return [Path(url.toLocalFile()) for url in data.urls() if url.isLocalFile()]


def _named_in(text: str) -> list[Path]:
    """The files of a text that has a whole path on each line, and nothing else."""
    names = [name for line in text.splitlines() if (name := line.strip().strip("\"'"))]
    paths = [Path(QUrl(name).toLocalFile() if name.startswith("file:") else name) for name in names]
    return paths if all(path.is_absolute() and exists(path) for path in paths) else []


def _source_of(image: QImage) -> ArraySource:
    """Grey stays grey, and 16 bits stay 16."""
    has_alpha, is_deep = image.hasAlphaChannel(), image.depth() > 32
    if image.format() == _Format.Format_Grayscale16:
        target, dtype, lanes = image.format(), "uint16", 1
    elif image.depth() <= 8 and not has_alpha and image.isGrayscale():
        target, dtype, lanes = _Format.Format_Grayscale8, "uint8", 1
    elif is_deep:
        target, dtype, lanes = _Format.Format_RGBA64, "uint16", 4
    else:
        target, dtype, lanes = _Format.Format_RGBA8888, "uint8", 4
    image = image.convertToFormat(target)
    height, width = image.height(), image.width()
    rows = np.frombuffer(image.constBits(), dtype).reshape(height, -1)  # They may be padded.
    pixels = rows[:, : width * lanes].reshape(height, width, lanes)[..., : 4 if has_alpha else 3]
    return ArraySource(pixels.copy(), "Pasted image", has_alpha=has_alpha)
